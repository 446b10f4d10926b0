package codex

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

// proxyFlag has Codex give a shell a network of its own, which only its filtering proxy leads out of.
const proxyFlag = "--enable=network_proxy"

type access string

const (
	read  access = "read"
	write access = "write"
	deny  access = "deny"
)

// permissions is a permission profile. What it does not name is out of reach.
type permissions struct {
	Filesystem map[string]access `toml:"filesystem"`
	Network    *network          `toml:"network,omitempty"`
}

type network struct {
	Enabled bool              `toml:"enabled"`
	Domains map[string]string `toml:"domains"`
	// Local has tools pass the proxy by for local addresses, and lets an allowed name lead to a private one.
	Local bool `toml:"allow_local_binding"`
}

func (p permissions) grant(level access, places []string) {
	for _, path := range places {
		p.Filesystem[path] = level
	}
}

// answerPermissions let a shell read the work folder, and where Codex is installed.
func answerPermissions(l *codingagent.Launch, installed []string) permissions {
	p := permissions{Filesystem: map[string]access{":minimal": read, ":workspace_roots": read}}
	// Codex cannot enforce these on Windows, where a confined run has no shell to need them.
	if runtime.GOOS != "windows" {
		// A denied folder would hide even Codex itself, which its own installer puts in ~/.codex.
		p.grant(deny, sandbox.Sparing(installed, l.Secrets))
	}
	p.grant(read, installed)
	return p
}

// workPermissions hold a shell to the launch's view. The flags give it its variables and its network.
func workPermissions(
	ctx context.Context, l *codingagent.Launch, installed []string,
) (p permissions, flags []string, err error) {
	temp := filepath.Join(l.Scratch, "tmp")
	if err := os.Mkdir(temp, 0o700); err != nil {
		return p, nil, err
	}
	temp = paths.Real(temp)
	p.Filesystem = map[string]access{":minimal": read, ":workspace_roots": write}
	p.grant(read, l.View.Read)
	p.grant(deny, sandbox.Sparing(installed, l.View.Hidden))
	p.grant(write, append([]string{temp}, l.View.Write...))
	p.grant(read, slices.Concat(installed, l.View.Repository))

	variables := maps.Clone(l.Variables)
	variables["TMPDIR"] = temp
	for _, dir := range installed {
		tools := filepath.Join(dir, "codex-path")
		if _, err := os.Stat(tools); err == nil {
			variables["PATH"] += ":" + tools // it has rg, which Codex tells the model to use
		}
	}
	flags = []string{setting("shell_environment_policy.set", variables)}
	if p.Network, err = workNetwork(ctx, l); p.Network != nil {
		flags = append(flags, proxyFlag)
	}
	return p, flags, err
}

// workNetwork returns nil for a shell that gets no network, and so cannot even listen.
func workNetwork(ctx context.Context, l *codingagent.Launch) (*network, error) {
	hosts := l.View.Hosts
	// Only Linux gives a sandbox a loopback of its own.
	ownLoopback := runtime.GOOS == "linux"
	if !ownLoopback && len(hosts) == 0 {
		return nil, nil
	}
	// Without the proxy, which an administrator can switch off, an enabled network would be all of it.
	features, _ := l.Ask(ctx, proxyFlag, "features", "list")
	if !regexp.MustCompile(`(?m)\bnetwork_proxy\s.*\strue\s*$`).MatchString(features) {
		if len(hosts) > 0 {
			return nil, errors.New("--allow-host cannot work: this Codex has its network_proxy feature off, " +
				"so it cannot filter by host; leave the flag out")
		}
		return nil, nil
	}
	n := &network{Enabled: true, Domains: map[string]string{}, Local: ownLoopback && !slices.ContainsFunc(hosts, isLocal)}
	for _, host := range hosts {
		n.Domains[host] = "allow"
	}
	return n, nil
}

// isLocal reports whether a host is one for which network.Local would have tools pass the proxy by.
func isLocal(host string) bool {
	address, _ := netip.ParseAddr(host)
	return config.IsLoopback(host) || address.IsPrivate()
}
