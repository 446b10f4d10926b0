package acp

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/box"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

// A Setup is how a coding agent is started, once.
type Setup struct {
	// Tools are the names of our tools, without the prefix that the coding agent gives them.
	Tools []string
	// Dir is its current folder: the work folder, or an empty one if it is confined.
	Dir string
	// A confined one has a Home of its own, which lasts as long as its context, and a Cache that all runs share.
	Home, Cache string

	Flags  []string
	Env    environ.List
	Follow Follower

	signIns, readOnly []string
	err               error // the first of any method
}

// newSetup prepares the coding agent's folders, and has its description fill in the rest.
func newSetup(d Description, l *codingagent.Launch, tools []string) (*Setup, error) {
	s := &Setup{Tools: tools, Dir: l.Workdir, Env: l.Env}
	if l.Profile.Confined() {
		s.confine(d, l)
	}
	if s.err != nil {
		return nil, s.err
	}
	err := d.Prepare(l, s)
	return s, cmp.Or(err, s.err)
}

func (s *Setup) confine(d Description, l *codingagent.Launch) {
	own := s.makeFolder(cmp.Or(l.ContextFolder, filepath.Join(l.Scratch, "agent")))
	s.Home = s.makeFolder(filepath.Join(own, "home"))
	s.Dir = s.makeFolder(filepath.Join(s.Home, "empty"))
	s.Cache = s.makeFolder(l.Home.File("presets", "caches", string(d.Facts.Name)))

	s.Env = slices.DeleteFunc(slices.Clone(s.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		begins := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		kept := slices.ContainsFunc(d.Providers, func(p codingagent.Provider) bool { return p.Has(name) })
		return begins("XDG_") || slices.ContainsFunc(d.Variables, begins) && !kept
	})
	s.Setenv("HOME", s.Home)
	s.Setenv("XDG_CACHE_HOME", s.Cache)
	s.Setenv("NODE_COMPILE_CACHE", filepath.Join(s.Cache, "node"))
	s.Setenv("TMPDIR", s.makeFolder(filepath.Join(l.Scratch, "agent-tmp")))
}

func (s *Setup) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *Setup) makeFolder(path string) string {
	s.fail(os.MkdirAll(path, 0o700))
	return paths.Real(path)
}

// Add adds to the coding agent's flags.
func (s *Setup) Add(flags ...string) { s.Flags = append(s.Flags, flags...) }

// Setenv sets one of its variables.
func (s *Setup) Setenv(name, value string) { s.Env = s.Env.With(name, value) }

// Write makes a file in a confined coding agent's home, and returns its path.
func (s *Setup) Write(name, content string) string {
	path := s.clear(name)
	s.fail(safefile.WriteUnsynced(path, []byte(content)))
	return path
}

// ReadOnly makes a folder in its home that it cannot write to.
func (s *Setup) ReadOnly(name string) {
	s.readOnly = append(s.readOnly, s.makeFolder(filepath.Join(s.Home, name)))
}

// SignIn puts a link in its home to a file or folder of the user's, if that exists. It may write there, or a token that
// it renews would be lost to the user.
func (s *Setup) SignIn(name, users string) {
	link := s.clear(name)
	if target, err := filepath.EvalSymlinks(users); err == nil && filepath.IsAbs(users) {
		s.signIns = append(s.signIns, target)
		s.fail(os.Symlink(target, link))
	}
}

// KeyFile shows it the file that one of its variables names.
func (s *Setup) KeyFile(variable string) {
	if path := s.Env.Get(variable); filepath.IsAbs(path) {
		s.Setenv(variable, paths.Real(path))
		s.readOnly = append(s.readOnly, paths.Real(path))
	}
}

// clear makes room for a file in the home, which an earlier run of the context may have used.
func (s *Setup) clear(name string) string {
	path := filepath.Join(s.Home, name)
	s.makeFolder(filepath.Dir(path))
	s.fail(os.RemoveAll(path))
	return path
}

// run returns when the coding agent has ended. Ending ctx kills it.
func (s *Setup) run(ctx context.Context, l *codingagent.Launch, stdin, stdout *os.File, stderr io.Writer) error {
	argv := slices.Concat(l.Program, s.Flags, l.Args)
	if !l.Profile.Confined() {
		process := exec.CommandContext(ctx, argv[0], argv[1:]...)
		process.Dir, process.Env = s.Dir, s.Env
		process.Stdin, process.Stdout, process.Stderr = stdin, stdout, stderr
		return process.Run()
	}
	view, err := toolView(l)
	if err != nil {
		return err
	}
	// A link on the way to it may be hidden.
	argv[0] = filepath.Join(paths.Real(filepath.Dir(argv[0])), filepath.Base(argv[0]))
	if !view.Shows(paths.Real(argv[0])) || view.Writes(paths.Real(argv[0])) {
		return fmt.Errorf("%s lies in a folder that is kept from it; install it elsewhere", paths.Real(argv[0]))
	}
	// A version manager's shim looks for its toolchains in the home.
	if err := sandbox.Furnish(s.Home, user(l), view, nil); err != nil {
		return err
	}
	env := s.Env.With("PATH", view.RealPath(s.Env))
	confined := box.Box{
		View: ownFolders(view, append(s.signIns, s.Home, s.Cache, s.Env.Get("TMPDIR"))...),
		Dir:  s.Dir, Env: env, Path: l.Getenv("PATH"), Online: true,
	}
	confined.View.Repository = paths.Outermost(s.readOnly)
	return confined.Run(ctx, box.Command{Argv: argv, Stdin: stdin, Stdout: stdout, Stderr: stderr})
}
