package claudecode

import (
	"slices"

	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hostfile"
)

// serverList is an object of servers in .claude.json or .mcp.json.
type serverList struct {
	*hostfile.Document
	path []string
}

// serversUnder returns the reader of the list that lies under these names.
func serversUnder(names ...string) func(string) (codingagent.ServerList, error) {
	return func(file string) (codingagent.ServerList, error) {
		d, err := hostfile.ReadDocument(file)
		return serverList{d, append(names, "mcpServers")}, err
	}
}

// ours returns the path of our server, or of one of its fields.
func (d serverList) ours(field ...string) []string {
	return slices.Concat(d.path, []string{codingagent.ServerName}, field)
}

func (d serverList) Has() bool { return d.Find(d.ours()...) != nil }

func (d serverList) LooksOurs() bool {
	args := hostfile.Elements(d.Find(d.ours("args")...))
	return len(args) > 0 && hostfile.IsString("mcp")(args[len(args)-1]) && d.Find(d.ours("alwaysLoad")...) != nil
}

func (d serverList) Survey(theirs map[string]bool) { d.NoteExisting(theirs, d.path...) }

func (d serverList) Put(command []string, theirs map[string]bool) {
	if command == nil {
		d.Drop(d.ours()...)
		d.Prune(theirs, d.path...)
		return
	}
	server := serverFor(command)
	d.Ensure(server, d.ours()...).Value = d.Encode(server, len(d.ours())).Value
}

type stdioServer struct {
	Type       string   `json:"type"`
	Command    string   `json:"command"`
	Args       []string `json:"args"`
	AlwaysLoad bool     `json:"alwaysLoad"` // or the tools that a notice names hide behind a search
}

func serverFor(command []string) stdioServer {
	return stdioServer{"stdio", command[0], command[1:], true}
}
