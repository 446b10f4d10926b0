// Package shell is the run.Runner that gives a command line to the system's shell.
package shell

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/listener/run"
)

// Runner runs one command line.
type Runner struct{ settings config.Agent }

// New returns the runner of settings.Command.
func New(settings config.Agent) Runner { return Runner{settings} }

// Traits implements run.Runner.
func (r Runner) Traits() run.Traits {
	return run.Traits{Runtime: "command", Workdir: r.settings.Workdir, Texts: "generic"}
}

// Run implements run.Runner.
func (r Runner) Run(ctx context.Context, spec run.Spec, emit func(run.Event)) run.Result {
	env, err := r.environ()
	if err != nil {
		return run.NotStarted(err)
	}
	return run.Execute(ctx, r.settings, spec, emit, proc.Command{Script: r.settings.Command, Env: env})
}

// environ ends PATH with this program's folder, so that a command can call agentchat even if it was started
// by its path, as from an unpacked archive.
func (r Runner) environ() (environ.List, error) {
	env, err := run.Environ(r.settings)
	// Without a PATH the shell has a default one, which setting it would hide.
	if err != nil || env.Get("PATH") == "" {
		return env, err
	}
	self, err := paths.Self()
	// Others could put any missing program in a folder that they can write.
	if dir := filepath.Dir(self); err == nil && !slices.Contains(env.Path(), dir) && credentials.CheckOwned(dir) == nil {
		env = env.With("PATH", env.Get("PATH")+string(filepath.ListSeparator)+dir)
	}
	return env, nil
}

// Preflight implements run.Runner. A program that it cannot find is only a warning: the shell has the last word.
func (r Runner) Preflight(context.Context) (run.Advice, error) {
	env, err := r.environ()
	if err != nil {
		return run.Advice{}, err
	}
	program := firstProgram(r.settings.Command)
	if program == "" {
		return run.Advice{Notes: []string{"the command starts with shell syntax, so its program was not looked up"}}, nil
	}
	if path := env.LookPath(r.settings.Workdir, program); path != "" {
		return run.Advice{Notes: []string{"found the command at " + path}}, nil
	}
	where := "as an executable file"
	if filepath.Base(program) == program {
		where = "on PATH"
	}
	warning := fmt.Sprintf("%s was not found %s; runs will fail until %s", program, where, r.remedy(program))
	return run.Advice{Warnings: []string{warning}}, nil
}

// remedy says what would make a program that was not found run. A script that is there often lacks only "./" or its mode.
func (r Runner) remedy(program string) string {
	file := program
	if !filepath.IsAbs(file) {
		file = filepath.Join(r.settings.Workdir, file)
	}
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() || runtime.GOOS == "windows" {
		return "it is installed or --run gives its full path"
	}
	var steps []string
	if _, err := exec.LookPath(file); err != nil {
		steps = append(steps, "you run `chmod +x "+paths.Quote(file)+"`")
	}
	if filepath.Base(program) == program {
		steps = append(steps, "--run names it as "+paths.Quote("./"+program))
	}
	return strings.Join(steps, " and ")
}

// shellWords start a command without naming a program, in sh or in cmd.exe.
const shellWords = `! . : [ alias break call case cd command copy del dir echo eval exit export false for if mkdir
	printf pwd read set source start test trap true type ulimit umask unset until wait while`

// firstProgram returns the program that a command line starts with, or "" if only the shell can tell.
func firstProgram(command string) string {
	if runtime.GOOS == "windows" {
		command = strings.ReplaceAll(command, `\`, `\\`)
	}
	words, _ := shlex.Split(command)
	for _, word := range words {
		name, _, assigns := strings.Cut(word, "=")
		if assigns && environ.ValidName(name) && name != "PATH" || word == "exec" {
			continue
		}
		word, _, _ = strings.Cut(word, ";")
		if strings.ContainsAny(word, "$`(){}<>|&*?%=") || slices.Contains(strings.Fields(shellWords), word) {
			return ""
		}
		if strings.HasPrefix(word, "~/") {
			word, _ = paths.Abs(word)
		}
		return word
	}
	return ""
}
