package listener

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
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
)

// Shell is the Runner that gives a command line to the system's shell.
type Shell struct {
	Command string
	Process
}

// Traits implements Runner.
func (s Shell) Traits() Traits {
	return Traits{Runtime: "command", Workdir: s.Workdir, Texts: "generic"}
}

// Preflight implements Runner. A program that it cannot find is only a warning: the shell has the last word.
func (s Shell) Preflight(context.Context) (Advice, error) {
	if err := s.Check(); err != nil {
		return Advice{}, err
	}
	program := firstProgram(s.Command)
	if program == "" {
		return Advice{Notes: []string{"the command starts with shell syntax, so its program was not looked up"}}, nil
	}
	path, err := s.withSelfOnPath().LookPath(program)
	if err != nil {
		return Advice{Warnings: []string{fmt.Sprintf("%v; runs will fail until %s", err, s.remedy(program))}}, nil
	}
	return Advice{Notes: []string{"found the command at " + path}}, nil
}

// remedy says what would make a program that was not found run. A script that is there often lacks only "./" or its mode.
func (s Shell) remedy(program string) string {
	file := program
	if !filepath.IsAbs(file) {
		file = filepath.Join(s.Workdir, file)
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

// Run implements Runner.
func (s Shell) Run(ctx context.Context, run Run) Outcome {
	return s.withSelfOnPath().Execute(ctx, run, proc.Command{Script: s.Command})
}

// withSelfOnPath lets a command call agentchat even if this program was started by its path, as from an unpacked
// archive. A folder that others can write is left out, since they could put any missing program there.
func (s Shell) withSelfOnPath() Process {
	if self, err := os.Executable(); err == nil && credentials.CheckOwned(filepath.Dir(self)) == nil {
		s.lastOnPath = filepath.Dir(self)
	}
	return s.Process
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
		if assigns && isVariableName(name) && name != "PATH" || word == "exec" {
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
