package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/run"
)

const (
	maxDenials = 10
	// maxLines bounds the complaints that are looked into, since each costs look-ups on disk.
	maxLines = 500
	maxLine  = 2000
)

// Denials gathers what a sandbox kept from a run. No sandbox lists that, so it goes by the complaints in
// the output of commands, and believes only those that the view bears out.
type Denials struct {
	Found []run.Denial

	view    View
	secrets []string
	workdir string
	lines   int
	// onlyReads says that the run's profile is answer, to which no --allow flag applies.
	onlyReads bool

	complaint, path, host *regexp.Regexp
}

// NewDenials starts with none.
func NewDenials(v View, secrets []string, workdir string) *Denials {
	return &Denials{
		view: v, secrets: secrets, workdir: workdir,
		complaint: regexp.MustCompile(`(?i)no such file|not found|does not exist|cannot (find|open|access)|can't (open|cd)|` +
			`permission denied|not permitted|read-only file system|ENOENT|EACCES|EROFS`),
		// A path is in quotes, or else ends at a space.
		path: regexp.MustCompile(`['"‘]((?:\.\.)?/[^'"’]+)['"’]|(?:^|[\s=(])((?:\.\.)?/[^\s:'",)]+)`),
		// As Claude Code and Codex word it.
		host: regexp.MustCompile(`deny network-outbound ([\w.-]+):\d+|Network access to "([\w.-]+)" was blocked|` +
			`"status":"blocked","host":"([\w.-]+)"`),
	}
}

// NewReaderDenials is NewDenials for a shell that may only read the work folder and the system.
func NewReaderDenials(secrets []string, workdir string) *Denials {
	d := NewDenials(View{Read: paths.Outermost(append(systemFolders(), workdir))}, secrets, workdir)
	d.onlyReads = true
	return d
}

// Read takes in what one command printed.
func (d *Denials) Read(output string) {
	for _, match := range d.host.FindAllStringSubmatch(output, maxLines) {
		if host, err := config.ParseHost(strings.Join(match[1:], "")); err == nil && !slices.Contains(d.view.Hosts, host) {
			d.add(run.Denial{Access: run.Connect, Target: host, Flag: "--allow-host " + host})
		}
	}
	for line := range strings.Lines(output) {
		if len(line) > maxLine || d.lines >= maxLines || !d.complaint.MatchString(line) {
			continue
		}
		d.lines++
		for _, match := range d.path.FindAllStringSubmatch(line, 4) {
			d.check(match[1]+match[2], strings.Contains(strings.ToLower(line), "read-only file system"))
		}
	}
}

// check names only what exists, so a record never repeats a path that a peer has made up.
func (d *Denials) check(path string, writing bool) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(d.workdir, path)
	}
	path = filepath.Clean(path)
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		// It is missing outside the sandbox too. That is a denial only if it was to be made.
		if resolved, err = filepath.EvalSymlinks(filepath.Dir(path)); err != nil || !writing {
			return
		}
	}
	if d.view.Writes(resolved) || Within(d.view.Repository, resolved) || Within([]string{"/dev", "/proc"}, resolved) {
		return
	}
	denial := run.Denial{Access: run.Read, Target: resolved, Flag: "--allow-read " + paths.Quote(resolved)}
	holdsSecret := slices.ContainsFunc(d.secrets, func(secret string) bool { return paths.Contains(resolved, secret) })
	switch {
	case writing && !isProgram(resolved):
		denial.Access, denial.Flag = run.Write, "--allow-write "+paths.Quote(resolved)
		if paths.Contains(resolved, d.workdir) {
			denial.Flag = "--workdir " + paths.Quote(resolved) // --allow-write refuses a folder around the work folder
		}
	case d.view.Shows(resolved):
		return
	}
	if Within(d.secrets, resolved) || Within(d.view.Hidden, resolved) || denial.Access == run.Write && holdsSecret {
		denial.Flag = ""
	}
	d.add(denial)
}

// isProgram tells the shell in "/bin/sh: x: Read-only file system" from what it was writing.
func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func (d *Denials) add(denial run.Denial) {
	denial.By = run.BySandbox
	switch {
	case !d.onlyReads || denial.Flag == "":
	case denial.Access == run.Write && paths.Contains(d.workdir, denial.Target):
		denial.Flag = "--profile work"
	default:
		denial.Flag = "--profile work " + denial.Flag
	}
	if len(d.Found) < maxDenials && !slices.Contains(d.Found, denial) {
		d.Found = append(d.Found, denial)
	}
}
