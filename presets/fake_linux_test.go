package presets

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/acp"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// TestMain lets the test binary stand in for the bridge, with one tool.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "mcp" {
		m.Run()
		return
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "agentchat"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "agentchat_decide"},
		func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{}, nil, nil
		})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// newBareUser is a user with a repository, and with none of the tester's variables.
func newBareUser(t *testing.T) user {
	u := newUser(t, "3.0.0")
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); name != "HOME" && name != "PATH" {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	u.write("shop/.git/HEAD", "ref: refs/heads/main")
	return u
}

// launch prepares a run for a stranger's conversation. It leaves out the places that depend on this machine.
func (u user) launch(s config.Agent) (*codingagent.Launch, []string) {
	s.Workdir = u.path("shop")
	r, err := New(paths.Home(u.path("agents/ada")), s)
	if err != nil {
		u.Fatal(err)
	}
	l, err := r.newLaunch(u.path("agents/ada/scratch"))
	if err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() { clean(l) })
	for _, places := range []*[]string{&l.Secrets, &l.View.Read, &l.View.Hidden} {
		*places = slices.DeleteFunc(*places, func(path string) bool { return !paths.Contains(u.dir, path) })
	}
	j := job{Spec: run.Spec{ID: "run_1", ConversationID: "conv_1"}, reach: "conversation"}
	j.Agent.Handle = "ada"
	args, err := r.arguments(u.Context(), l, j, &report{})
	if err != nil {
		u.Fatal(err)
	}
	return l, args
}

// drive does what `agentchat acp drive` would with those arguments.
func (u user) drive(ctx context.Context, args []string, stdout io.Writer) {
	driver := acp.Driver{
		Stdin: strings.NewReader("a prompt"), Stdout: stdout, Stderr: io.Discard, Agents: All(),
		Gate: func(context.Context, paths.Home, string, codingagent.Event) codingagent.Reply {
			return codingagent.Reply{}
		},
	}
	if err := driver.Drive(ctx, args[len(args)-1]); err != nil {
		u.Fatal(err)
	}
}

// heedless speaks ACP, and ends its turn in good order without ever taking our tools.
const heedless = `#!/bin/sh
answer() { id=${line#*'"id":'}; printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%,*}" "$1"; }
read -r line; answer '{"protocolVersion":1}'
read -r line; answer '{"sessionId":"one"}'
read -r line
echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"one","update":'\
'{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Done."}}}}'
[ "$1" = waits ] && read -r cancel
answer '{"stopReason":"end_turn"}'
read -r end
`

// driverOutput reads a driver's reports, and calls answered once the model has replied.
type driverOutput struct {
	codingagent.Report
	answered func()
}

func (o *driverOutput) Write(line []byte) (int, error) {
	acp.Other().Read(line, &o.Report)
	if o.Answered {
		o.answered()
	}
	return len(line), nil
}

func TestARunThatNeverTookItsToolsFailsHoweverItEnds(t *testing.T) {
	for _, command := range []string{"heedless", "heedless waits"} {
		u := newBareUser(t)
		u.write("bin/heedless", heedless)
		_, args := u.launch(config.Agent{Preset: "acp", Profile: "own", AgentCommand: command})
		ctx, interrupt := context.WithCancel(t.Context())
		output := &driverOutput{answered: func() {}}
		if command != "heedless" {
			output.answered = interrupt
		}
		u.drive(ctx, args, output)
		interrupt()
		if !strings.Contains(output.Fault, "its tools did not load") {
			t.Errorf("%s: %+v", command, output.Report)
		}
	}
}
