package codingagent

import (
	"encoding/json"
	"strings"
)

// ToolName returns the name of an MCP server's tool in a run's events. Ours carry their server's name already.
func ToolName(server, tool string) string {
	if server == "" || strings.HasPrefix(server, ServerName) && strings.HasPrefix(tool, ServerName+"_") {
		return tool
	}
	return server + "." + tool
}

// Content is a text that comes either as a string or as a list of blocks. Blocks without text are left out.
type Content string

// UnmarshalJSON takes anything else for no text, so that the rest of its event is still read.
func (c *Content) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(c)) == nil {
		return nil
	}
	var blocks []struct {
		Text string `json:"text"`
	}
	_ = json.Unmarshal(data, &blocks)
	var texts []string
	for _, block := range blocks {
		if block.Text != "" {
			texts = append(texts, block.Text)
		}
	}
	*c = Content(strings.Join(texts, "\n"))
	return nil
}
