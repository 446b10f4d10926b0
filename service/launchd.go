//go:build !windows

package service

import (
	"context"
	"encoding/xml"
	"fmt"
	"html"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Without a ProcessType, launchd throttles the CPU and I/O of the job and of all that it starts.
const plistFormat = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- Written by agentchat. Installing again replaces this file. -->
<plist version="1.0">
<dict>
	<key>Label</key>
	<string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>RunAtLoad</key>
	<true/>
	<key>KeepAlive</key>
	<dict>
		<key>SuccessfulExit</key>
		<false/>
	</dict>
	<key>ProcessType</key>
	<string>Interactive</string>
	<key>ExitTimeOut</key>
	<integer>%.0f</integer>
	<key>StandardOutPath</key>
	<string>%[4]s</string>
	<key>StandardErrorPath</key>
	<string>%[4]s</string>
</dict>
</plist>
`

const (
	launchdPoll = 250 * time.Millisecond
	// loadTries covers the moment after an unload in which launchd still answers error 5.
	loadTries = 8
)

type launchd struct {
	userHome string
	uid      int
	run      tool
	open     func(name string, text []byte) (control, error)
}

func jobLabel(d Definition) string { return "me.agentchat." + d.Label }

func (l launchd) domain() string             { return "gui/" + strconv.Itoa(l.uid) }
func (l launchd) target(d Definition) string { return l.domain() + "/" + jobLabel(d) }

func (l launchd) path(d Definition) string {
	return filepath.Join(l.userHome, "Library", "LaunchAgents", jobLabel(d)+".plist")
}

func (l launchd) check(ctx context.Context) error {
	if _, err := l.run(ctx, "launchctl", "print", l.domain()); err != nil {
		return fmt.Errorf("launchd has no desktop session for you (%w); "+
			"log in to this Mac's desktop, then install again without sudo", err)
	}
	return nil
}

// job returns the top-level properties of the loaded job, or nil if it is not loaded.
func (l launchd) job(ctx context.Context, d Definition) map[string]string {
	out, err := l.run(ctx, "launchctl", "print", l.target(d))
	if err != nil {
		return nil
	}
	job := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		// Nested properties keep a tab, and so never shadow these.
		key, value, _ := strings.Cut(strings.TrimPrefix(line, "\t"), " = ")
		job[key] = value
	}
	return job
}

func (l launchd) inspect(ctx context.Context, d Definition) (State, error) {
	state, err := inspectFile(d, l.path(d), renderPlist(d), plistCommand)
	if err != nil {
		return state, err
	}
	job := l.job(ctx, d)
	if loadedElsewhere(job["path"], state.Path) {
		return State{Path: job["path"], Installed: true, OtherHome: true}, nil
	}
	state.PID, _ = strconv.Atoi(job["pid"])
	state.Running = state.PID != 0
	switch {
	case state.Running || !state.Installed:
	case job == nil:
		state.Detail = "not loaded; see Login Items in System Settings"
	default:
		state.Detail = fmt.Sprintf("%s, last exit code %s", job["state"], job["last exit code"])
	}
	return state, nil
}

func (l launchd) install(ctx context.Context, d Definition) ([]string, error) {
	agent, err := l.open(jobLabel(d), renderPlist(d))
	if err != nil {
		return nil, err
	}
	// The library does not replace a plist.
	if err := safefile.Remove(l.path(d)); err != nil {
		return nil, err
	}
	if err := agent.Install(); err != nil {
		return nil, err
	}
	if err := l.unload(ctx, d); err != nil {
		return nil, err
	}
	// The Node CLI's uninstall leaves the label disabled.
	if _, err := l.run(ctx, "launchctl", "enable", l.target(d)); err != nil {
		return nil, err
	}
	for try := 1; ; try++ {
		err := agent.Start()
		if err == nil {
			return nil, nil
		}
		if try == loadTries {
			return nil, fmt.Errorf("%w; allow agentchat under Login Items in System Settings, then install again", err)
		}
		time.Sleep(launchdPoll)
	}
}

func (l launchd) uninstall(ctx context.Context, d Definition) error {
	// Not the library's Uninstall, which stops the job first.
	if err := safefile.Remove(l.path(d)); err != nil {
		return err
	}
	return l.unload(ctx, d)
}

// unload stops the job and waits until launchd has forgotten it. Unlike the library's Stop, it needs no plist.
func (l launchd) unload(ctx context.Context, d Definition) error {
	if l.job(ctx, d) == nil {
		return ctx.Err()
	}
	// bootout reports a job that is still stopping as an error, so the outcome is judged instead.
	_, _ = l.run(ctx, "launchctl", "bootout", l.target(d))
	for deadline := time.Now().Add(2 * stopGrace); l.job(ctx, d) != nil; time.Sleep(launchdPoll) {
		if time.Now().After(deadline) {
			return fmt.Errorf("launchd did not stop the service; run: launchctl bootout %s", l.target(d))
		}
	}
	return ctx.Err()
}

func renderPlist(d Definition) []byte {
	var words strings.Builder
	for _, word := range d.command() {
		fmt.Fprintf(&words, "\t\t<string>%s</string>\n", html.EscapeString(word))
	}
	return fmt.Appendf(nil, plistFormat,
		html.EscapeString(jobLabel(d)), words.String(), stopGrace.Seconds(), html.EscapeString(d.LogPath))
}

// plistCommand returns a job's ProgramArguments, the only array that we or the Node CLI write.
func plistCommand(plist []byte) []string {
	var job struct {
		Words []string `xml:"dict>array>string"`
	}
	if xml.Unmarshal(plist, &job) != nil {
		return nil
	}
	return job.Words
}
