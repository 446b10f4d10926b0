// Package receipt lets the MCP bridge and the edit gate tell the listener whether a run had them. A coding agent
// may carry on without either and still exit 0.
package receipt

import (
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

type receipt struct {
	Run   string `json:"run"`
	Fault string `json:"fault,omitempty"`
}

func path(home paths.Home) string { return home.File("presets", "run", "tools.json") }

// Leave records that the run's host took its tools, or the fault that kept it from having any.
func Leave(home paths.Home, run string, fault error) error {
	r := receipt{Run: run}
	if fault != nil {
		r.Fault = fault.Error()
	}
	return safefile.WriteJSON(path(home), r)
}

// Read returns what the run's bridge left. It is neither loaded nor a fault if no bridge got that far.
func Read(home paths.Home, run string) (loaded bool, fault string) {
	var r receipt
	if safefile.ReadJSON(path(home), &r) != nil || r.Run != run {
		return false, ""
	}
	return r.Fault == "", r.Fault
}
