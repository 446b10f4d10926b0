package claudecode

import (
	"os"
	"path/filepath"

	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hostfile"
)

// Settings implements codingagent.Host.
func (Agent) Settings(place codingagent.Place) (codingagent.Settings, error) {
	s := codingagent.Settings{ReadServers: readServers, Permissions: map[string][]string{}}
	for _, tool := range codingagent.MailTools() {
		s.Permissions["permissions/allow"] = append(s.Permissions["permissions/allow"], "mcp__"+codingagent.ServerName+"__"+tool)
	}
	if place.Scope == codingagent.Project {
		s.HooksFile = filepath.Join(place.Root, ".claude", "settings.local.json")
		s.ServersFile = filepath.Join(place.Root, ".mcp.json")
		s.Permissions["enabledMcpjsonServers"] = []string{codingagent.ServerName}
		return s, nil
	}
	dir, err := userFolder()
	s.HooksFile = filepath.Join(dir, "settings.json")
	if os.Getenv(folderVariable) == "" {
		dir = filepath.Dir(dir)
	}
	s.ServersFile = filepath.Join(dir, ".claude.json")
	return s, err
}

// serverList is .mcp.json or .claude.json.
type serverList struct{ *hostfile.Document }

func readServers(path string) (codingagent.ServerList, error) {
	d, err := hostfile.ReadDocument(path)
	return serverList{d}, err
}

// serversKey is the object of servers in .mcp.json and .claude.json.
const serversKey = "mcpServers"

func (d serverList) Has() bool { return d.Find(serversKey, codingagent.ServerName) != nil }

func (d serverList) LooksOurs() bool {
	args := hostfile.Elements(d.Find(serversKey, codingagent.ServerName, "args"))
	return len(args) > 0 && hostfile.IsString("mcp")(args[len(args)-1]) && d.Find(serversKey, codingagent.ServerName, "alwaysLoad") != nil
}

func (d serverList) Survey(theirs map[string]bool) { d.NoteExisting(theirs, serversKey) }

func (d serverList) Put(command []string, theirs map[string]bool) {
	if command == nil {
		d.Drop(serversKey, codingagent.ServerName)
		d.Prune(theirs, serversKey)
		return
	}
	server := struct {
		Type       string   `json:"type"`
		Command    string   `json:"command"`
		Args       []string `json:"args"`
		AlwaysLoad bool     `json:"alwaysLoad"` // or the tools that a notice names hide behind a search
	}{"stdio", command[0], command[1:], true}
	d.Ensure(server, serversKey, codingagent.ServerName).Value = d.Encode(server, 2).Value
}
