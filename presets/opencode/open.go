package opencode

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/acp"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// openedVariable tells a plugin from `hooks add` that the session has one of its own.
const openedVariable = "AGENTCHAT_OPENCODE_OPENED"

// opened is what the plugin has to know of a session that Open has prepared.
type opened struct {
	// Chat is the one that is resumed.
	Chat string `json:"chat,omitempty"`
	// Asks has commands wait for permission unless the user has a rule for them, so that mail may wake the session.
	Asks bool `json:"asks"`
}

// Open implements codingagent.Opener.
func (Agent) Open(o codingagent.Opening) (codingagent.Invocation, error) {
	if err := o.Refuse("--pure", "--mini"); err != nil {
		return codingagent.Invocation{}, err
	}
	var args []string
	session := opened{Asks: !slices.Contains(o.Hook, "--wake-bypass")}
	switch chosen := o.Given("--continue", "-c", "--session", "-s") != ""; {
	case chosen && o.Fork:
		return codingagent.Invocation{}, codingagent.ErrTwoContexts
	case o.Fork:
		args = []string{"--session=" + o.Context, "--fork"}
	case !chosen && o.Context != "":
		args, session.Chat = []string{"--session=" + o.Context}, o.Context
	}

	config, err := acp.ParseSettings(contentVariable, []byte(os.Getenv(contentVariable)))
	if err != nil {
		return codingagent.Invocation{}, err
	}
	file := filepath.Join(o.Scratch, codingagent.ServerName+".js")
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/")}
	var plugins []any // each is a name, or a name with options
	_ = json.Unmarshal(config.Get("plugin"), &plugins)
	config.Set("plugin", append(plugins, address.String()))

	invocation := codingagent.Invocation{
		Args: append(args, o.Args...),
		Env:  []string{contentVariable + "=" + config.String(), openedVariable + "=1"},
	}
	if pure := cmp.Or(strings.ToLower(os.Getenv("OPENCODE_PURE")), "0"); pure != "0" && pure != "false" {
		invocation.Obstacle = "OPENCODE_PURE switches plugins off; unset it"
	}
	return invocation, safefile.Write(file, plugin(pluginSettings{Hook: o.Hook, Server: o.Bridge, Opened: &session}))
}
