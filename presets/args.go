package presets

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/agentchat-go/agentchat/presets/codingagent"
)

func splitWords(text string) ([]string, error) {
	if runtime.GOOS == "windows" {
		text = strings.ReplaceAll(text, `\`, `\\`) // there it separates folders, and escapes nothing
	}
	return shlex.Split(text)
}

// parseArgs returns the flags in text as --name=value, a form in which no value can be read as a
// flag, and no flag can swallow the word after it.
func parseArgs(text string, agent codingagent.Facts, profile codingagent.Profile) ([]string, error) {
	words, err := splitWords(text)
	if err != nil {
		return nil, fmt.Errorf("--args has an unclosed quote (%w); write it like --args \"--model opus\"", err)
	}
	rules := slices.DeleteFunc(slices.Clone(agent.Flags), func(r codingagent.Flag) bool { return r.Widens && profile.Confined() })

	var args []string
	for len(words) > 0 {
		name, value, attached := strings.Cut(words[0], "=")
		words = words[1:]
		i := slices.IndexFunc(rules, func(r codingagent.Flag) bool { return name == r.Name || name == r.Short && name != "" })
		if i < 0 && !strings.HasPrefix(name, "-") {
			return nil, fmt.Errorf("in --args, %.40q is not a flag; "+
				"give each flag one value, with quotes around any that has spaces", name)
		}
		if i < 0 {
			var names []string
			for _, rule := range rules {
				names = append(names, rule.Name)
			}
			return nil, fmt.Errorf("--args cannot pass %.40q, which could undo the %s profile; for %s it takes %s",
				name, profile, agent.Name, strings.Join(names, ", "))
		}
		rule := rules[i]
		if rule.Bare {
			if attached {
				return nil, fmt.Errorf("in --args, %s takes no value; remove what follows it", name)
			}
			args = append(args, rule.Name)
			continue
		}
		if !attached && len(words) > 0 && (!strings.HasPrefix(words[0], "-") || strings.Contains(words[0], " ")) {
			value, words = words[0], words[1:]
		}
		if value == "" {
			return nil, fmt.Errorf("in --args, %s has no value; put one after it", name)
		}
		if rule.Accepts != nil && !rule.Accepts(value) {
			key, _, _ := strings.Cut(value, "=")
			return nil, fmt.Errorf("--args cannot pass %s %.40q, which could undo the %s profile; remove it",
				name, key, profile)
		}
		args = append(args, rule.Name+"="+value)
	}
	return args, nil
}
