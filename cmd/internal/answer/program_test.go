package answer

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agentchat-go/agentchat/api"
)

func TestEachPartFitsAMessageAndNothingIsLost(t *testing.T) {
	for _, unit := range []string{"x", "é", "😀", `"`, "a\x01", "a line\n", "a\u2028"} {
		text := strings.Repeat(unit, 100_000)
		parts := split(text)
		if strings.Join(parts, "") != text {
			t.Errorf("%q: the parts do not add up", unit)
		}
		for _, part := range parts {
			encoded, _ := json.Marshal(api.Content{Text: part})
			if len(encoded) > 32<<10-200 || !utf8.ValidString(part) || !strings.HasSuffix(part, unit[len(unit)-1:]) && unit == "a line\n" {
				t.Errorf("%q: a part of %d bytes ends in %q", unit, len(encoded), part[len(part)-8:])
			}
		}
	}
}
