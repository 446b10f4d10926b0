package paths

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// Command returns a command line that the user can paste to act on this home.
// It leaves --home out only when a bare command reaches the same home in any shell.
func (h Home) Command(args ...string) string {
	if h.IsDefault() && os.Getenv("AGENTCHAT_HOME") == "" {
		return Command(args...)
	}
	// Another shell may have another relay's folder in its environment, and so another owner.
	if name := h.Name(); name != "" && (name != ownerName || os.Getenv("AGENTCHAT_RELAY_DATA") == "") {
		return Command(append([]string{"--as", name}, args...)...)
	}
	return Command(append([]string{"--home", string(h)}, args...)...)
}

// Command returns a command line that the user can paste to run this program.
func Command(args ...string) string {
	words := []string{Quote(program())}
	for _, arg := range args {
		words = append(words, Quote(arg))
	}
	return strings.Join(words, " ")
}

// program is the bare name if that finds this binary. It may find none, or the Node CLI.
func program() string {
	const name = "agentchat"
	self, err := Self()
	if err != nil {
		return name
	}
	if found, err := exec.LookPath(name); err == nil && sameFile(found, self) {
		return name
	}
	return self
}

// Self returns this program's file. Once an upgrade has deleted that, it returns the successor on PATH.
func Self() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(self); err == nil {
		return self, nil
	}
	successor, err := exec.LookPath("agentchat")
	if err != nil {
		return "", fmt.Errorf("%s is gone, as after an upgrade, and PATH has no other agentchat; "+
			"start this command again", self)
	}
	return successor, nil
}

// Program returns the whole path by which a hook should start this program.
// A link on PATH outlasts an upgrade that moves the file behind it.
func Program() (string, error) {
	self, err := Self()
	if link, missing := exec.LookPath("agentchat"); missing == nil && sameFile(link, self) {
		return Lasting(link), nil
	}
	return self, err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Quote makes word one word for this system's usual shell.
func Quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@_+=:,./-"
	if runtime.GOOS == "windows" {
		if word != "" && strings.Trim(word, plain+`\`) == "" && word[0] != '@' {
			return word
		}
		return `"` + strings.ReplaceAll(word, `"`, `""`) + `"`
	}
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
