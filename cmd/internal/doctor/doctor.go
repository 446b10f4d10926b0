package doctor

import (
	"context"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/gate"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/run"
)

// Doctor checks a home more deeply than a Report does.
type Doctor struct {
	Home paths.Home
	// Preflight checks that the settings make a listener that could run.
	Preflight func(context.Context, config.Agent) (run.Advice, error)
	// Logf hears what Fix waits for.
	Logf logging.Func
}

// Checks returns every check that applies to the home.
func (d Doctor) Checks(ctx context.Context) []Check {
	r := Examine(ctx, d.Home)
	checks := []Check{
		r.homeCheck(), r.settingsCheck(), r.credentialsCheck(), r.relayCheck(), r.accountCheck(),
		r.textsCheck(ctx), r.toolsCheck(ctx), r.projectCheck(ctx),
	}
	checks = append(checks, d.preflightChecks(ctx, r)...)
	checks = append(checks, d.hookChecks(ctx)...)
	checks = append(checks, r.serviceCheck(), r.pathCheck(), r.nodeLauncherCheck())
	checks = append(checks, r.listenerCheck(), r.runsCheck(), r.waitCheck(), r.pauseCheck(), r.filesCheck(), r.diskCheck())
	return slices.DeleteFunc(checks, func(c Check) bool { return c.Verdict == "" })
}

func (r *Report) textsCheck(ctx context.Context) Check {
	if r.agent == nil {
		return Check{}
	}
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	if _, err := r.agent.Texts(ctx, "generic"); err != nil {
		return check("texts", Warn, "cannot fetch the wake instruction: %v; "+
			"without a copy from earlier, no run starts until the relay serves it", err)
	}
	return check("texts", Pass, "the relay serves its wake instruction")
}

func (r *Report) toolsCheck(ctx context.Context) Check {
	const name = "tools"
	if r.agent == nil {
		return Check{}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*requestLimit)
	defer cancel()
	var offered []*mcp.Tool
	tools, err := r.agent.Tools(ctx)
	if err == nil {
		defer tools.Close()
		offered, err = tools.List(ctx)
	}
	if err != nil {
		return check(name, Fail, "%v; runs cannot read or answer mail until %s works", err, r.agent.MCPURL())
	}
	for _, needed := range []string{"agentchat_inbox", "agentchat_decide"} {
		if !slices.ContainsFunc(offered, func(tool *mcp.Tool) bool { return tool.Name == needed }) {
			return check(name, Fail, "the relay does not offer %s; ask its operator to upgrade it", needed)
		}
	}
	return check(name, Pass, "the relay offers %s", words.Count(len(offered), "tool"))
}

// projectCheck applies in a project's checkout, where the edit gate and the commit guard refuse an outsider.
func (r *Report) projectCheck(ctx context.Context) Check {
	c, _ := checkout.Find(".")
	if r.agent == nil || c.Project == "" {
		return Check{}
	}
	if err := gate.CheckMember(ctx, *r.agent, c); err != nil {
		return check("project", Fail, "%v", err)
	}
	return check("project", Pass, "a member of %s, which this checkout belongs to", c.Project)
}

// preflightChecks tries the saved settings under the variables saved with them, so that the
// answer is the service's and not this shell's. A foreground listener has only what it found at its start.
func (d Doctor) preflightChecks(ctx context.Context, r *Report) []Check {
	const name = "preflight"
	var advice run.Advice
	switch {
	case r.answering() && !r.Listener.Service:
		advice = r.Listener.Advice
	case r.saved != nil && install.CheckHome(d.Home) == nil:
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		var err error
		if advice, err = d.Preflight(ctx, *r.saved); err != nil {
			return []Check{check(name, Fail, "%v", err)}
		}
	}
	var checks []Check
	for _, note := range advice.Notes {
		checks = append(checks, check(name, Pass, "%s", note))
	}
	for _, warning := range advice.Warnings {
		checks = append(checks, check(name, Warn, "%s", warning))
	}
	return checks
}

func (r *Report) serviceCheck() Check {
	const name = "service"
	fix := r.Home.Command("doctor", "--fix")
	switch {
	case !r.Service.Installed && r.Service.Running:
		return check(name, Warn, "it runs, but %s is gone, so it will not start at login; run `%s`",
			r.Service.Path, r.Home.Command("listen", "--install"))
	case !r.Service.Installed:
		return Check{}
	case r.Service.OtherHome:
		return check(name, Warn, "%s has this home's name but serves another; uninstall it from that home", r.Service.Path)
	case r.Service.NodeCLI:
		return check(name, Fail, "the installed service is the Node CLI's; `%s` replaces it", fix)
	case !r.Service.Running:
		return check(name, Fail, "%s is not running (%s); run `%s`", r.Service.Path, r.Service.Detail, fix)
	case install.Outdated(install.ListenerService(r.Home), r.Service):
		return check(name, Fail, "outdated: it is not this build of agentchat; run `%s`", fix)
	}
	return check(name, Pass, "%s", r.Service.Path)
}

func (r *Report) pathCheck() Check {
	if !r.Service.Installed || r.Service.OtherHome || r.saved == nil {
		return Check{}
	}
	folder := install.FleetingFolder(*r.saved)
	if folder == "" {
		return Check{}
	}
	return check("path", Warn,
		"the saved PATH has %s, which does not outlast a reboot; run `%s` in a shell that finds the command",
		folder, r.Home.Command("doctor", "--fix"))
}

func (r *Report) nodeLauncherCheck() Check {
	if hint := r.Service.NodeLauncherHint(); hint != "" {
		return check("node-launcher", Warn, "%s", hint)
	}
	return Check{}
}
