package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// claudeServers is the object of servers in .mcp.json and .claude.json.
const claudeServers = "mcpServers"

func (d *document) hasServer() bool { return d.find(claudeServers, serverName) != nil }

func (d *document) serverLooksOurs() bool {
	args := elements(d.find(claudeServers, serverName, "args"))
	return len(args) > 0 && isString("mcp")(args[len(args)-1]) && d.find(claudeServers, serverName, "alwaysLoad") != nil
}

func (d *document) survey(theirs map[string]bool) { d.noteExisting(theirs, claudeServers) }

func (d *document) putServer(command []string, theirs map[string]bool) {
	if command == nil {
		d.drop(claudeServers, serverName)
		d.prune(theirs, claudeServers)
		return
	}
	server := struct {
		Type       string   `json:"type"`
		Command    string   `json:"command"`
		Args       []string `json:"args"`
		AlwaysLoad bool     `json:"alwaysLoad"` // or the tools that a notice names hide behind a search
	}{"stdio", command[0], command[1:], true}
	d.ensure(server, claudeServers, serverName).Value = d.encode(server, 2).Value
}

const (
	codexTable  = "[mcp_servers." + serverName
	codexRemark = "# Written by `agentchat hooks add codex`; `agentchat hooks remove codex` takes it out."
)

// codexConfig is a config.toml. No library keeps its comments, so it is changed as text, and parsed again to check the change.
type codexConfig struct {
	*file
	parsed map[string]any // passed on unread
}

func readCodexConfig(path string) (*codexConfig, error) {
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	c := &codexConfig{file: f}
	c.after = c.before
	if err := toml.Unmarshal(c.before, &c.parsed); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			return nil, f.unreadable(fmt.Sprintf("is not valid TOML at line %d", line))
		}
		return nil, f.unreadable("is not valid TOML")
	}
	return c, nil
}

func (c *codexConfig) hasServer() bool {
	servers, _ := c.parsed["mcp_servers"].(map[string]any)
	return servers[serverName] != nil
}

// serverLooksOurs does not go by the remark, which a program that rewrites the file may drop.
func (c *codexConfig) serverLooksOurs() bool {
	servers, _ := c.parsed["mcp_servers"].(map[string]any)
	server, _ := servers[serverName].(map[string]any)
	passed, _ := server["env_vars"].([]any)
	return slices.Contains(passed, "AGENTCHAT_RUN_ID")
}

func (c *codexConfig) survey(theirs map[string]bool) {
	if c.existed {
		theirs[c.name()] = true
	}
}

// putServer puts one line break before our table, which goes again with it.
func (c *codexConfig) putServer(command []string, _ map[string]bool) {
	var table string
	if command != nil {
		// A JSON string or list of strings is also TOML's.
		program, _ := json.Marshal(command[0])
		args, _ := json.Marshal(command[1:])
		lines := []string{
			codexRemark, codexTable + "]", "command = " + string(program), "args = " + string(args),
			`env_vars = ["AGENTCHAT_HOME", "AGENTCHAT_RUN_ID", "AGENTCHAT_SESSION", "DBUS_SESSION_BUS_ADDRESS"]`,
		}
		for _, tool := range mailTools() {
			lines = append(lines, "tools."+tool+`.approval_mode = "approve"`)
		}
		if table = strings.Join(lines, c.newline) + c.newline; bytes.Contains(c.before, []byte(table)) {
			return
		}
	}
	text := withoutOurTables(string(c.before), c.newline)
	if text != "" && table != "" {
		text += c.newline
	}
	c.after = []byte(text + table)
}

// withoutOurTables drops our table and any that Codex has added under it. Comments after one belong to what follows.
func withoutOurTables(text, newline string) string {
	var kept []byte
	inside := false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "[") {
			inside = strings.HasPrefix(trimmed, codexTable+"]") || strings.HasPrefix(trimmed, codexTable+".")
		}
		switch {
		case trimmed == codexRemark:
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

func (c *codexConfig) render(theirs map[string]bool) (*file, error) {
	var changed map[string]any
	if toml.Unmarshal(c.after, &changed) != nil || !maps.Equal(withoutOurServer(c.parsed), withoutOurServer(changed)) {
		return nil, fmt.Errorf("%s lists its MCP servers in a form that cannot be changed safely, so nothing was changed; give each a table like %s]", c.path, codexTable)
	}
	c.gone = len(bytes.TrimSpace(c.after)) == 0 && !theirs[c.name()]
	return c.file, nil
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
			if name != serverName {
				flat[key+"."+name] = fmt.Sprint(server)
			}
		}
	}
	return flat
}
