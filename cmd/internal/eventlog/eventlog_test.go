package eventlog

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestAnEventIsOneLine(t *testing.T) {
	var text strings.Builder
	New(&text).Printf("a %s", "b\n2026-01-01 00:00:00 \x1b[2Jforged")
	if entry := Parse(strings.TrimSuffix(text.String(), "\n")); entry.At.IsZero() || entry.Text != "a b 2026-01-01 00:00:00 forged" {
		t.Errorf("got %+v", entry)
	}
}

func TestTheLogRotatesAndCanBeFollowedAcrossThat(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "listener.log")
	file := File(path)
	defer file.Close()
	fmt.Fprint(file, strings.Repeat("x", 5<<20-20), "\nbefore\n")

	var seen testkit.Buffer
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- Tail(ctx, path, 1, true, func(line string) error { _, err := fmt.Fprintln(&seen, line); return err })
	}()
	testkit.Eventually(t, "the last line", func() bool { return seen.String() == "before\n" })
	fmt.Fprint(file, "this no longer fits\n")
	testkit.Eventually(t, "the new file's line", func() bool { return seen.String() == "before\nthis no longer fits\n" })
	stop()
	if entries, _ := os.ReadDir(dir); <-done != nil || len(entries) != 2 {
		t.Errorf("files: %v", entries)
	}
}
