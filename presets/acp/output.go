package acp

import (
	"encoding/json"
	"io"
	"sync"

	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// A line is one thing that the driver tells the listener.
type line struct {
	// Report replaces the one before it.
	Report *codingagent.Report `json:"report,omitempty"`
	Event  *run.Event          `json:"event,omitempty"`
	Input  json.RawMessage     `json:"input,omitempty"` // the event's
	Opened *opening            `json:"opened,omitempty"`
}

// opening is what a coding agent has said of itself by the time that its session is open.
type opening struct {
	Version   string `json:"version"`
	Model     string `json:"model"`
	CanResume bool   `json:"can_resume"`
}

// parseLine returns zero for anything that is not a line of the driver's.
func parseLine(text []byte) (parsed line) {
	_ = json.Unmarshal(text, &parsed)
	return parsed
}

// printer writes whole lines for any goroutine.
type printer struct {
	mu sync.Mutex
	to io.Writer
}

func (p *printer) print(l line) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = json.NewEncoder(p.to).Encode(l) // if the listener is gone, the supervisor is already ending the run
}

func (p *printer) event(event run.Event) { p.print(line{Event: &event, Input: event.Input}) }
