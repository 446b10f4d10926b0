package bridge

import "strings"

// SendTool is the name of the tool that sends a message, the bridge's own or the relay's.
const SendTool = sendTool

// OutOfReach reports whether a failed tool's result is the bridge's refusal of what the run may not do.
func OutOfReach(result string) bool {
	return strings.HasPrefix(result, "Error: FORBIDDEN\n\nThis run ")
}
