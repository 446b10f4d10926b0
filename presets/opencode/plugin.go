package opencode

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/agentchat-go/agentchat/presets/codingagent"
)

//go:embed plugin.js
var pluginSource []byte

// settingsLead starts the one line of the plugin that is ours to fill in.
const settingsLead = "\nconst settings = "

type pluginSettings struct {
	Hook      []string `json:"hook"`
	Server    []string `json:"server"`
	Allowed   []string `json:"allowed"`
	WakeLine  string   `json:"wakeLine"`
	TimeoutMS int      `json:"timeoutMS"`
	// Opened is set for a session that `agentchat open` starts.
	Opened *opened `json:"opened,omitempty"`
}

// PluginFile implements codingagent.PluginHost.
func (Agent) PluginFile(scope codingagent.Scope, place codingagent.Place) string {
	folder := filepath.Join(place.Root, ".opencode")
	if scope == codingagent.User {
		folder = configFolder(&codingagent.Launch{Env: os.Environ()})
	}
	return filepath.Join(folder, "plugins", codingagent.ServerName+".js")
}

// Plugin implements codingagent.PluginHost.
func (Agent) Plugin(hook, server []string) []byte {
	return plugin(pluginSettings{Hook: hook, Server: server})
}

func plugin(settings pluginSettings) []byte {
	settings.WakeLine, settings.TimeoutMS = codingagent.WakeLine, codingagent.HookTimeout*1000
	for _, tool := range codingagent.MailTools() {
		settings.Allowed = append(settings.Allowed, toolPrefix+tool)
	}
	text, _ := json.Marshal(settings)
	return bytes.Replace(pluginSource, []byte(settingsLead+"SETTINGS"), append([]byte(settingsLead), text...), 1)
}

// PluginCommands implements codingagent.PluginHost.
func (Agent) PluginCommands(text []byte) (hook, server []string) {
	var settings pluginSettings
	_, rest, _ := bytes.Cut(text, []byte(settingsLead))
	_ = json.NewDecoder(bytes.NewReader(rest)).Decode(&settings) // any other file has none
	return settings.Hook, settings.Server
}

// WakeAdvice implements codingagent.PluginHost.
func (Agent) WakeAdvice() string {
	return `mail wakes a session only if it asks before it runs a command, which OpenCode does not by default; ` +
		`put "permission": {"bash": "ask"} in opencode.json, or add --wake-bypass`
}
