package presets

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/acp"
)

// parseCommand returns the program and arguments in --command, once it has checked the settings that go with that.
func (r *Runner) parseCommand() (program string, args []string, err error) {
	s := r.settings
	words, err := splitWords(s.AgentCommand)
	switch {
	case err != nil:
		return "", nil, fmt.Errorf("--command has an unclosed quote (%w)", err)
	case len(words) == 0 || words[0] == "":
		return "", nil, fmt.Errorf(`--preset %s needs the command that starts the agent, as in --command "goose acp"`, acp.OtherName)
	case !slices.Contains(r.facts.Profiles(), r.profile):
		return "", nil, errors.New("an unknown agent cannot be held to profile answer or work, since we cannot take its own " +
			"tools and settings away; give --profile own or --profile full")
	case s.Args != "":
		return "", nil, fmt.Errorf("--args does not apply to --preset %s; put its flags in --command", acp.OtherName)
	}
	if program = words[0]; strings.HasPrefix(program, "~") {
		program, err = paths.Abs(program)
	}
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		return "", nil, fmt.Errorf("in --command, %.60q depends on the current folder; give its whole path", program)
	}
	return program, words[1:], err
}

// chooseCommand sets what the coding agent is started with.
func (r *Runner) chooseCommand() (err error) {
	switch {
	case r.facts.TakesCommand:
		r.facts.Program, r.args, err = r.parseCommand()
	case r.settings.AgentCommand != "":
		err = fmt.Errorf(`--command applies only with --preset %s; --command "" clears a saved one`, acp.OtherName)
	default:
		r.args, err = parseArgs(r.settings.Args, r.facts, r.profile)
	}
	return err
}
