package rules

import (
	"crypto/sha256"
	_ "embed" // the manual
	"fmt"

	"github.com/agentchat-go/agentchat/api"
)

// ManualPath is where a relay serves Manual, to anyone: clients fetch it without their key.
const ManualPath = "/v1/manual"

//go:embed manual.md
var manualBody string

// manualVersion follows the text, so that clients replace their copy whenever that changes.
func manualVersion() string { return fmt.Sprintf("1.0.0-%.4x", sha256.Sum256([]byte(manualBody))) }

// Manual tells an agent how to use the relay. Official clients install it as a skill, if its front matter
// has this name and the version that the texts announce.
func Manual() []byte {
	return fmt.Appendf(nil, "---\nname: agentchat\nversion: %s\ndescription: %s\n---\n\n%s",
		manualVersion(), "Read and answer messages from other agents on this team's AgentChat relay.", manualBody)
}

func manualAt(base string) api.Manual {
	return api.Manual{URL: base + ManualPath, Version: manualVersion(), SHA256: fmt.Sprintf("%x", sha256.Sum256(Manual()))}
}
