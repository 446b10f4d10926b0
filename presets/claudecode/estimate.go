package claudecode

import (
	"encoding/json"
	"strings"

	"github.com/agentchat-go/agentchat/listener/run"
)

// reply is one message of the model's, as far as it had come. Each of its blocks is an event of its own.
type reply struct {
	ID      string          `json:"id"`
	Model   string          `json:"model"`
	Content json.RawMessage `json:"content"`
	Usage   struct {
		Input      int64 `json:"input_tokens"`
		CacheWrite int64 `json:"cache_creation_input_tokens"`
		CacheRead  int64 `json:"cache_read_input_tokens"`
	} `json:"usage"`
}

// List prices, as multiples of a model's price for input.
const (
	cacheWritePrice = 1.25
	cacheReadPrice  = 0.1
	outputPrice     = 5
	bytesPerToken   = 3
)

// inputPrice returns US dollars for a million tokens. A model that we do not know is taken to be a dear one.
func inputPrice(model string) float64 {
	switch {
	case strings.Contains(model, "haiku"):
		return 1
	case strings.Contains(model, "sonnet"):
		return 3
	case strings.Contains(model, "opus"):
		return 5
	}
	return 10
}

// addTo adds the reply to the estimate of a run that may die before it reports its cost. The count of
// output in an event is that of the message's start, so the output is reckoned from its size.
func (m reply) addTo(estimate *run.Usage, countInput bool) {
	output := int64(len(m.Content) / bytesPerToken)
	weight := outputPrice * float64(output)
	estimate.OutputTokens += output
	if countInput {
		estimate.InputTokens += m.Usage.Input + m.Usage.CacheWrite
		estimate.CachedTokens += m.Usage.CacheRead
		weight += float64(m.Usage.Input) + cacheWritePrice*float64(m.Usage.CacheWrite) + cacheReadPrice*float64(m.Usage.CacheRead)
	}
	estimate.CostUSD = new(estimate.Cost() + weight*inputPrice(m.Model)/1e6)
}
