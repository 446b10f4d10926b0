//go:build integration && linux

package desktop

import (
	"os/exec"
	"testing"
)

const keyringScript = `
mkfifo "$HOME/password"
gnome-keyring-daemon --foreground --unlock --components=secrets <"$HOME/password" >/dev/null &
printf test >"$HOME/password"
until dbus-send --session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.NameHasOwner \
	string:org.freedesktop.secrets | grep -q true; do
	kill -0 $! || exit 1
	sleep 0.05
done
echo "DBUS_SESSION_BUS_ADDRESS=$DBUS_SESSION_BUS_ADDRESS"
cat >/dev/null
kill $!
wait`

// SecretService starts an unlocked, empty GNOME keyring on a bus of its own. It returns the
// NAME=value entry that points a program at it.
func SecretService(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.Command("dbus-run-session", "--", "sh", "-c", keyringScript)
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "XDG_RUNTIME_DIR=" + dir}
	return hold(t, cmd)
}
