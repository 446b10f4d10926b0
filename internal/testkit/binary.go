package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

var built struct {
	once sync.Once
	dir  string
	err  error
}

// Main runs a package's tests and then removes the binary. A package that calls Binary needs it as its TestMain.
func Main(m *testing.M) {
	m.Run()
	if built.dir != "" {
		_ = os.RemoveAll(built.dir)
	}
}

// Binary returns the path of the real agentchat, built as it ships, once for all of a package's tests.
func Binary(t testing.TB) string {
	t.Helper()
	built.once.Do(func() {
		if built.dir, built.err = os.MkdirTemp("", "agentchat-test-"); built.err != nil {
			return
		}
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", built.dir, "github.com/agentchat-go/agentchat/cmd/agentchat")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			built.err = fmt.Errorf("%w\n%s", err, output)
		}
	})
	if built.err != nil {
		t.Fatalf("cannot build agentchat: %v", built.err)
	}
	if runtime.GOOS == "windows" {
		return filepath.Join(built.dir, "agentchat.exe")
	}
	return filepath.Join(built.dir, "agentchat")
}
