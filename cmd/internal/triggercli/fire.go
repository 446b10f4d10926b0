// Package triggercli reads what "trigger fire" sends, and words what the trigger commands print.
package triggercli

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/webhook"
)

// Variables with which a job that has no agent's key can fire a trigger.
const (
	SecretVariable = "AGENTCHAT_TRIGGER_SECRET"
	BaseVariable   = "AGENTCHAT_API_BASE"
)

// SecretClient returns a client whose key is a trigger's secret. Base may be the whole URL that "trigger add" printed.
func SecretClient(secret, base string) (*api.Client, error) {
	secret = strings.TrimSpace(secret)
	if err := webhook.CheckSecret(secret); err != nil {
		return nil, fmt.Errorf("$%s is empty or damaged: %w", SecretVariable, err)
	}
	if end := strings.LastIndex(base, api.HooksPath); end > len("https://") {
		base = base[:end]
	}
	if parsed, _ := api.ParseBase(base); strings.TrimSpace(base) == "" || parsed == api.HostedBase {
		return nil, fmt.Errorf("$%s needs $%s, the address of your own relay", SecretVariable, BaseVariable)
	}
	return api.New(api.Config{Base: base, Key: secret})
}

// ReadFiring reads output of any length in little memory. It keeps the end, and a digest of the rest.
func ReadFiring(input io.Reader) (api.Firing, error) {
	input = transform.NewReader(input, unicode.BOMOverride(transform.Nop))
	var firing api.Firing
	var end []byte
	earlier, wasCut := sha256.New(), false
	for chunk, done := make([]byte, api.MaxFiredText), false; !done; {
		size, err := io.ReadFull(input, chunk)
		done = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !done {
			return firing, err
		}
		end = append(end, chunk[:size]...)
		if cut := len(end) - api.MaxFiredText; cut > 0 {
			for most := cut + utf8.UTFMax; cut < most && !utf8.RuneStart(end[cut]); {
				cut++
			}
			earlier.Write(end[:cut])
			end, wasCut = append(end[:0], end[cut:]...), true
		}
	}
	firing.Text = string(end)
	if wasCut {
		firing.Earlier = hex.EncodeToString(earlier.Sum(nil))
	}
	return firing, nil
}
