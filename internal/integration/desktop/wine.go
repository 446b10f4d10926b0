//go:build integration && linux

package desktop

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Windows is a fresh Wine prefix. Making one takes about 15 s, so share it among subtests.
type Windows struct {
	Profile string // %USERPROFILE%

	prefix  string
	overlay string
}

// Wine makes a prefix in which Go programs run. Its processes end with the test.
func Wine(t testing.TB) *Windows {
	t.Helper()
	dir := t.TempDir()
	w := &Windows{prefix: filepath.Join(dir, "prefix"), overlay: filepath.Join(dir, "overlay.json")}
	write := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	if err := os.Mkdir(w.prefix, 0o700); err != nil {
		t.Fatal(err)
	}
	// Wine's own daemons inherit the first command's output, so these two get no pipes.
	t.Cleanup(func() {
		_ = w.tool("wineserver", "--kill").Run()
		_ = w.tool("wineserver", "--wait").Run()
	})
	for _, cmd := range []*exec.Cmd{w.tool("wineserver", "--persistent=120"), w.Command("wineboot", "--init")} {
		if err := cmd.Run(); err != nil {
			t.Fatalf("%s: %v (run .ci/tools/desktop.sh)", cmd, err)
		}
	}

	// Go needs a library that Wine 8 lacks; its one function exists there under another name.
	exports := write("prng.def", []byte("LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n"))
	Output(t, exec.Command("ld", "-m", "i386pep", "--shared", "-e", "0", "-o", w.HostPath(`C:\windows\system32\bcryptprimitives.dll`), exports))

	// os.RemoveAll needs a call that Wine 8 lacks, unless Go's own fallback is switched on.
	source := filepath.Join(Output(t, exec.Command("go", "env", "GOROOT")), "src/internal/syscall/windows/at_windows.go")
	code, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	const flag = "var TestDeleteatFallback bool"
	patched := write("at_windows.txt", bytes.Replace(code, []byte(flag), []byte(flag+" = true"), 1))
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{source: patched}})
	if err != nil {
		t.Fatal(err)
	}
	write("overlay.json", overlay)
	w.Profile = w.Output(t, "cmd", "/c", "echo %USERPROFILE%")
	return w
}

// Build compiles a main package for Windows, and returns the program's path on this machine.
func (w *Windows) Build(t testing.TB, pkg string) string {
	t.Helper()
	return w.compile(t, pkg, "build")
}

// BuildTest is Build for a package's tests.
func (w *Windows) BuildTest(t testing.TB, pkg string) string {
	t.Helper()
	return w.compile(t, pkg, "test", "-c")
}

func (w *Windows) compile(t testing.TB, pkg string, verb ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), path.Base(pkg)+".exe")
	cmd := exec.Command("go", append(verb, "-overlay", w.overlay, "-o", program, pkg)...)
	cmd.Env = append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	Output(t, cmd)
	return program
}

// Command returns a command that runs a Windows program.
func (w *Windows) Command(program string, args ...string) *exec.Cmd {
	return w.tool("wine", append([]string{program}, args...)...)
}

// Output runs a Windows program as [Output] does. It collects the output in a file, since a pipe
// would be held open by whatever the program leaves running.
func (w *Windows) Output(t testing.TB, program string, args ...string) string {
	t.Helper()
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	cmd := w.Command(program, args...)
	cmd.Stdout, cmd.Stderr = file, file
	runErr := cmd.Run()
	out, err := os.ReadFile(file.Name())
	if runErr != nil || err != nil {
		t.Fatalf("%s: %v, %v\n%s", cmd, runErr, err, out)
	}
	return strings.TrimSpace(string(out))
}

// HostPath returns where a path on drive C: is on this machine.
func (w *Windows) HostPath(windowsPath string) string {
	return filepath.Join(w.prefix, "drive_c", strings.ReplaceAll(strings.TrimPrefix(windowsPath, "C:"), `\`, "/"))
}

func (w *Windows) tool(name string, args ...string) *exec.Cmd {
	// Debian's wrappers in /usr/bin only add a warning about 32-bit programs.
	cmd := exec.Command("/usr/lib/wine/"+name+"64", args...)
	cmd.Env = []string{
		"PATH=/usr/bin:/bin", "HOME=" + filepath.Dir(w.prefix), "USER=tester", "LANG=C.UTF-8",
		"WINEPREFIX=" + w.prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=",
		"WINESERVER=/usr/lib/wine/wineserver64",
	}
	cmd.WaitDelay = time.Second
	return cmd
}
