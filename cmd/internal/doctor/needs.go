package doctor

import (
	"context"
	"errors"
	"net/http"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/termtext"
)

// ReadNeeds adds what waits for the owner of the report's relay, if owner is that.
func (r *Report) ReadNeeds(ctx context.Context, owner paths.Home) {
	self, err := agent.Load(owner)
	if err != nil || r.Error != nil || self.Handle != api.OwnerHandle || self.Base() != r.APIBase {
		return
	}
	defer self.Close()
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	needs, err := self.Needs(ctx)
	// On any other relay, that handle is an ordinary agent's.
	if refusal, refused := errors.AsType[*api.Error](err); refused && refusal.Status == http.StatusNotFound {
		return
	}
	if err != nil {
		r.Error = relayFault(self, err)
		return
	}
	r.Needs = &needs
}

// isPerson reports whether the home is the owner's, with nothing that serves it as an agent.
func (r *Report) isPerson() bool {
	// The name of the home tells even while the relay is down.
	isOwner := r.Handle == api.OwnerHandle && (r.Needs != nil || r.Home.Name() == api.OwnerHandle)
	return isOwner && r.Listener == nil && r.saved == nil
}

// needLines gives each need a line, with its remedy on the next.
func (r *Report) needLines() (lines []string) {
	if r.Needs == nil {
		return nil
	}
	for _, need := range r.Needs.Items {
		lines = append(lines, termtext.Line(need.Text), "  "+termtext.Line(need.Remedy))
	}
	if r.Needs.More {
		lines = append(lines, "and more")
	}
	if lines == nil {
		return []string{"nothing"}
	}
	return lines
}
