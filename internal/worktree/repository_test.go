package worktree

import (
	"os"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestCheckNamesWhatIsInTheWay(t *testing.T) {
	dir := t.TempDir()
	testkit.Git(t, dir, "init", "--initial-branch=agentchat")
	c, err := checkout.Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	r, err := Open(t.Context(), c, Options{Path: os.Getenv("PATH"), Scratch: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for _, step := range []struct{ want, remedy string }{
		{"no commit", "commit --allow-empty --message First"},
		{"your branch agentchat", "branch -m agentchat main"},
	} {
		if err := r.Check(t.Context()); err == nil || !strings.Contains(err.Error(), step.want) {
			t.Errorf("got %v, want %q", err, step.want)
		}
		testkit.Git(t, dir, strings.Fields(step.remedy)...)
	}
	if err := r.Check(t.Context()); err != nil {
		t.Error(err)
	}
}
