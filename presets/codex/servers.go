package codex

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hostfile"
)

const (
	ourTable  = "[mcp_servers." + codingagent.ServerName
	ourRemark = "# Written by `agentchat hooks add codex`; `agentchat hooks remove codex` takes it out."
)

// serverList is a config.toml. No library keeps its comments, so it is changed as text, and parsed again to check the change.
type serverList struct {
	*hostfile.File
	parsed map[string]any // passed on unread
}

func readServers(path string) (codingagent.ServerList, error) {
	f, err := hostfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	c := &serverList{File: f}
	c.After = c.Before
	if err := toml.Unmarshal(c.Before, &c.parsed); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			return nil, f.Unreadable(fmt.Sprintf("is not valid TOML at line %d", line))
		}
		return nil, f.Unreadable("is not valid TOML")
	}
	return c, nil
}

func (c *serverList) Has() bool {
	servers, _ := c.parsed["mcp_servers"].(map[string]any)
	return servers[codingagent.ServerName] != nil
}

// LooksOurs does not go by the remark, which a program that rewrites the file may drop.
func (c *serverList) LooksOurs() bool {
	servers, _ := c.parsed["mcp_servers"].(map[string]any)
	server, _ := servers[codingagent.ServerName].(map[string]any)
	passed, _ := server["env_vars"].([]any)
	return slices.Contains(passed, "AGENTCHAT_RUN_ID")
}

func (c *serverList) Survey(theirs map[string]bool) {
	if c.Existed {
		theirs[c.Name()] = true
	}
}

// Put puts one line break before our table, which goes again with it.
func (c *serverList) Put(command []string, _ map[string]bool) {
	var table string
	if command != nil {
		// A JSON string or list of strings is also TOML's.
		program, _ := json.Marshal(command[0])
		args, _ := json.Marshal(command[1:])
		lines := []string{
			ourRemark, ourTable + "]", "command = " + string(program), "args = " + string(args),
			`env_vars = ["AGENTCHAT_HOME", "AGENTCHAT_RUN_ID", "AGENTCHAT_SESSION", "DBUS_SESSION_BUS_ADDRESS"]`,
		}
		for _, tool := range codingagent.MailTools() {
			lines = append(lines, "tools."+tool+`.approval_mode = "approve"`)
		}
		if table = strings.Join(lines, c.Newline) + c.Newline; bytes.Contains(c.Before, []byte(table)) {
			return
		}
	}
	text := withoutOurTables(string(c.Before), c.Newline)
	if text != "" && table != "" {
		text += c.Newline
	}
	c.After = []byte(text + table)
}

// withoutOurTables drops our table and any that Codex has added under it. Comments after one belong to what follows.
func withoutOurTables(text, newline string) string {
	var kept []byte
	inside := false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "[") {
			inside = strings.HasPrefix(trimmed, ourTable+"]") || strings.HasPrefix(trimmed, ourTable+".")
		}
		switch {
		case trimmed == ourRemark:
			kept = bytes.TrimSuffix(kept, []byte(newline))
		case !inside || trimmed == "" || trimmed[0] == '#':
			if len(kept) > 0 && kept[len(kept)-1] != '\n' {
				kept = append(kept, newline...)
			}
			kept = append(kept, line...)
		}
	}
	return string(kept)
}

func (c *serverList) Render(theirs map[string]bool) (*hostfile.File, error) {
	var changed map[string]any
	if toml.Unmarshal(c.After, &changed) != nil || !maps.Equal(withoutOurServer(c.parsed), withoutOurServer(changed)) {
		return nil, fmt.Errorf("%s lists its MCP servers in a form that cannot be changed safely, "+
			"so nothing was changed; give each a table like %s]", c.Path, ourTable)
	}
	c.Gone = len(bytes.TrimSpace(c.After)) == 0 && !theirs[c.Name()]
	return c.File, nil
}

// withoutOurServer flattens the servers into the other settings, so that an empty table of them counts as none.
func withoutOurServer(config map[string]any) map[string]string {
	flat := map[string]string{}
	for key, value := range config {
		servers, isTable := value.(map[string]any)
		if key != "mcp_servers" || !isTable {
			flat[key] = fmt.Sprint(value)
			continue
		}
		for name, server := range servers {
			if name != codingagent.ServerName {
				flat[key+"."+name] = fmt.Sprint(server)
			}
		}
	}
	return flat
}
