package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// ConversationPlaceholder stands for the conversation's id in Texts.ConversationRunTemplate.
const ConversationPlaceholder = "<conversation_id>"

// Texts are the prompts that a relay serves for its listeners to give their agents.
type Texts struct {
	Version                 string `json:"version"`
	Runtime                 string `json:"runtime,omitempty"`
	WakeInstruction         string `json:"wake_instruction"`
	InvitePrompt            string `json:"invite_prompt"`
	ConversationRunTemplate string `json:"conversation_run_template,omitempty"`
	TicketInstruction       string `json:"ticket_instruction,omitempty"` // our relay only
	IdentityLine            string `json:"identity_line,omitempty"`
	IdentityLineTemplate    string `json:"identity_line_template,omitempty"`
	Manual                  Manual `json:"manual,omitzero"` // official listeners refuse texts without it
}

// Manual says where a relay's manual for agents is.
type Manual struct {
	URL     string `json:"url"`
	Version string `json:"version"`
	SHA256  string `json:"sha256,omitempty"`
}

// Texts fetches the prompts, with tools named as runtime names them: "generic", or a preset's name.
func (c *Client) Texts(ctx context.Context, runtime string) (Texts, error) {
	var texts Texts
	if err := c.Do(ctx, http.MethodGet, "/v1/texts?runtime="+url.QueryEscape(runtime), nil, &texts); err != nil {
		return Texts{}, WithoutWords(err)
	}
	if strings.TrimSpace(texts.WakeInstruction) == "" {
		return Texts{}, c.notARelay("/v1/texts")
	}
	if !texts.AreFor(runtime) {
		return Texts{}, fmt.Errorf("%s served the texts of another runtime than %s, which name other tools", c.base, runtime)
	}
	return texts, nil
}

// AreFor reports whether the texts name tools as runtime does. Older servers do not say, and have only one set.
func (t Texts) AreFor(runtime string) bool { return t.Runtime == "" || t.Runtime == runtime }
