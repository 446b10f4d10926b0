package presets

import (
	"os"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/run"
)

// The sample is what the first release kept after a run of Codex.
func TestTheFirstReleasesContextIsResumed(t *testing.T) {
	home := paths.Home(t.TempDir())
	if err := os.CopyFS(home.File("presets", "contexts"), os.DirFS("testdata/released/contexts")); err != nil {
		t.Fatal(err)
	}
	r, err := New(home, config.Agent{Preset: "codex", Resume: true, Workdir: "/usr/share/misc"})
	if err != nil {
		t.Fatal(err)
	}
	client, err := api.New(api.Config{Base: "http://127.0.0.1:7717"})
	if err != nil {
		t.Fatal(err)
	}
	ada := agent.Agent{Client: client, Handle: "ada"}
	past, err := r.recall(job{Spec: run.Spec{Agent: ada}})
	if err != nil || past.Context != "019a2c06-7d1e-7b52-9f3a-5c0e8d41b7a2" || past.Usage.InputTokens != 1000 {
		t.Errorf("%+v, %v", past, err)
	}
}
