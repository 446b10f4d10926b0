package opencode

import (
	"encoding/json"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hookjson"
)

// toolPrefix is what OpenCode puts before the names of our tools.
const toolPrefix = codingagent.ServerName + "_"

// input is what the plugin writes to a hook.
type input struct {
	Name      string `json:"name"`
	Session   string `json:"session"`
	Chat      string `json:"chat"`
	Dir       string `json:"directory"`
	Terminal  bool   `json:"terminal"`
	Subagent  bool   `json:"subagent"`
	Text      string `json:"text"`
	Failed    bool   `json:"failed"`
	Prolonged bool   `json:"prolonged"`
	Rules     []rule `json:"rules"`
	Tool      string `json:"tool"`
	Args      struct {
		File  string `json:"filePath"`
		Patch string `json:"patchText"`
	} `json:"args"`
}

// A rule is one of the permissions of the session's agent. Of those that match a call, the last one counts.
type rule struct {
	Tool    string `json:"permission"`
	Pattern string `json:"pattern"`
	Action  string `json:"action"`
}

// ReadEvent implements codingagent.Host.
func (Agent) ReadEvent(stdin io.Reader) (codingagent.Event, error) {
	var in input
	if err := hookjson.Decode(stdin, &in); err != nil {
		return codingagent.Event{}, err
	}
	if in.Name == "" || !api.ValidID(in.Session) || in.Chat != "" && !api.ValidID(in.Chat) {
		return codingagent.Event{}, errors.New("the input is not our plugin's JSON; this command is for the host to run")
	}
	e := codingagent.Event{
		Host: name, Session: in.Session, Context: in.Chat, Dir: in.Dir, Subagent: in.Subagent, AtTerminal: in.Terminal,
		Files: in.files(), Failed: in.Failed, Prolonged: in.Prolonged,
		Woken:   in.Text == codingagent.WakeLine,
		OurTool: strings.HasPrefix(in.Tool, toolPrefix),
		Bypass:  new(runsAnyCommand(in.Rules) || approvesByItself()),
	}
	e.Kind = in.kind(len(e.Files) > 0)
	return e, nil
}

func (in input) kind(edit bool) codingagent.Kind {
	switch {
	case in.Name == "before" && edit:
		return codingagent.BeforeEdit
	case in.Name == "after" && edit:
		return codingagent.AfterEdit
	}
	return map[string]codingagent.Kind{
		"start": codingagent.Start, "prompt": codingagent.Prompt, "after": codingagent.AfterTool,
		"asking": codingagent.Asking, "idle": codingagent.Stop, "halt": codingagent.Halt,
	}[in.Name]
}

// files returns those that the tool writes.
func (in input) files() (files []string) {
	switch in.Tool {
	case "edit", "write":
		files = []string{in.Args.File}
	case "apply_patch":
		header := regexp.MustCompile(`(?m)^\s*\*\*\* (?:Add File|Delete File|Update File|Move to):(.*)`)
		for _, found := range header.FindAllStringSubmatch(in.Args.Patch, -1) {
			files = append(files, strings.TrimSpace(found[1]))
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return file == "" })
}

// runsAnyCommand reports whether a command that no rule names runs without a question, as it does by default.
// That is what other hosts call bypassing the permissions.
func runsAnyCommand(rules []rule) bool {
	for _, r := range slices.Backward(rules) {
		if matches, _ := path.Match(r.Tool, "bash"); matches && r.Pattern == "*" {
			return r.Action == "allow"
		}
	}
	return true
}

// approvesByItself reports whether the hook's OpenCode was started so as to answer its own questions.
func approvesByItself() bool {
	host, _ := hostsession.HostProcess()
	return slices.ContainsFunc(proc.Args(host.PID), func(arg string) bool {
		flag, value, _ := strings.Cut(arg, "=")
		return value != "false" && slices.Contains([]string{"--auto", "--yolo", "--dangerously-skip-permissions"}, flag)
	})
}

// WriteReply implements codingagent.Host.
func (Agent) WriteReply(stdout io.Writer, _ codingagent.Event, r codingagent.Reply) error {
	return json.NewEncoder(stdout).Encode(r)
}

// Audience implements codingagent.Host.
func (Agent) Audience(e codingagent.Event) codingagent.Audience {
	if e.AtTerminal {
		return codingagent.Terminal
	}
	return codingagent.Script
}

// Controls implements codingagent.Host. The plugin tells of every turn's end, and keeps a hook waiting for a wake.
func (Agent) Controls(codingagent.Session) codingagent.Controls { return codingagent.Controls{} }
