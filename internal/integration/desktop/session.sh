#!/bin/sh
# Runs systemd --user for uid 4242 with the home $1, in namespaces and a cgroup of its own, until
# stdin closes. It adds no account to the machine. When ready it prints the pid to nsenter by.
set -eu
home=$1

if [ $# = 1 ]; then
	cgroup=$(findmnt -nt cgroup2 -o TARGET | head -1)$(sed -n 's/^0:://p' /proc/self/cgroup)/agentchat-test.$$
	mkdir "$cgroup"
	trap 'find "$cgroup" -depth -type d -exec rmdir {} +' EXIT
	sh -c 'echo $$ >"$0/cgroup.procs"; exec unshare -mpfC --mount-proc --kill-child "$@" $$' "$cgroup" sh "$0" "$home"
	exit
fi

mount -t tmpfs -o mode=755 tmpfs /run
mount -t cgroup2 none /sys/fs/cgroup
mkdir -p /run/systemd/system /run/user/4242
chmod 700 /run/user/4242
{ cat /etc/passwd; echo "tester:x:4242:4242::$home:/bin/sh"; } >/run/passwd
mount --bind /run/passwd /etc/passwd
chown -R 4242:4242 /run/user/4242 "$home" /sys/fs/cgroup

as_user() {
	setpriv --reuid 4242 --regid 4242 --clear-groups \
		env -i HOME="$home" USER=tester PATH=/usr/bin:/bin XDG_RUNTIME_DIR=/run/user/4242 "$@"
}
# shellcheck disable=SC2086 # The list is split on purpose.
as_user env $MANAGER_ENV /lib/systemd/systemd --user >&2 &
as_user timeout 60 sh -c 'until systemctl --user is-active -q default.target 2>/dev/null; do sleep 0.1; done'
echo "$2"
cat >/dev/null
