package hookjson

import (
	"regexp"
	"runtime"
	"strings"

	"github.com/google/shlex"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// powerShellQuotes all end a string in single quotes, unless they are doubled.
const powerShellQuotes = "'‘’‚‛"

// ShellLine returns a command as one line for the shell that runs hooks: PowerShell on Windows, else a POSIX one.
func ShellLine(command []string) string {
	if runtime.GOOS == "windows" {
		return powerShellLine(command)
	}
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = paths.Quote(word)
	}
	return strings.Join(words, " ")
}

// powerShellLine starts with the call operator, without which a quoted program is only a string.
func powerShellLine(command []string) string {
	words := []string{"&"}
	for _, word := range command {
		for _, quote := range powerShellQuotes {
			word = strings.ReplaceAll(word, string(quote), string(quote)+string(quote))
		}
		words = append(words, "'"+word+"'")
	}
	return strings.Join(words, " ")
}

// Words returns the command that a hook runs, in whichever form it is written.
func Words(hook codingagent.Hook) []string {
	if hook.Args != nil {
		return append([]string{hook.Command}, hook.Args...)
	}
	line, powerShell := strings.CutPrefix(hook.Command, "& ")
	if powerShell {
		return powerShellWords(line)
	}
	words, _ := shlex.Split(line)
	return words
}

// powerShellWords reads what powerShellLine wrote.
func powerShellWords(line string) (words []string) {
	for _, quoted := range regexp.MustCompile(`'(?:[^']|'')*'`).FindAllString(line, -1) {
		word := quoted[1 : len(quoted)-1]
		for _, quote := range powerShellQuotes {
			word = strings.ReplaceAll(word, string(quote)+string(quote), string(quote))
		}
		words = append(words, word)
	}
	return words
}
