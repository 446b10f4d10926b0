package mail

import (
	"errors"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
)

// Importance is a flag's value: one of api.Importances, or empty if not given.
type Importance string

// Set reads an importance in any letter case.
func (i *Importance) Set(text string) error {
	level := strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(api.Importances(), level) {
		return errors.New("use low, normal, high or urgent")
	}
	*i = Importance(level)
	return nil
}

func (i *Importance) String() string { return string(*i) }

// Type names the flag's value in help.
func (*Importance) Type() string { return "level" }
