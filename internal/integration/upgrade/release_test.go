//go:build integration && upgrade && linux

// Package upgrade checks that what the first release made carries on with this build.
// It builds that release from git's history, which a clone may lack, so only `make upgrade` runs it.
package upgrade

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

const releaseCommit = "2803d10"

// release holds the release's files in source/, and its agentchat and receiver in bin/.
// Its examples look for a program in source/bin/, find none, and so use the one on PATH.
var release string

const buildRelease = `mkdir "$1/source"; git -C ../../.. archive -o "$1/source.tar" ` + releaseCommit + `
cd "$1/source"; tar -xf ../source.tar
CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o ../bin/ ./cmd/agentchat ./examples/receiver`

func TestMain(m *testing.M) {
	var err error
	if release, err = os.MkdirTemp("", "agentchat-release-"); err != nil {
		log.Fatal(err)
	}
	if output, err := exec.Command("sh", "-ec", buildRelease, "sh", release).CombinedOutput(); err != nil {
		_ = os.RemoveAll(release)
		log.Fatalf("cannot build %s: %v\n%shint: a shallow clone needs `git fetch --unshallow`", releaseCommit, err, output)
	}
	defer os.RemoveAll(release)
	testkit.Main(m)
}

func released(path string) string { return filepath.Join(release, path) }

func want(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Fatalf("no match for %s in:\n%s", pattern, text)
	}
}
