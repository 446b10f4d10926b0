//go:build integration && linux

package unattended

import (
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/integration/desktop"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestATeamsServiceRunsTheApprovedCopyAfterARestart(t *testing.T) {
	session := desktop.Systemd(t)
	u := user{session, t, session.Copy(t, testkit.Binary(t))}
	u.sh(`mkdir tools; printf '#!/bin/sh\necho "$1:$SHELL_SECRET"\n' >tools/bot; chmod +x tools/bot
		printf 'project = "shop"\n[agents.ada]\nrun = "agentchat answer -- bot approved"\n' >agentchat.toml`)
	want(t, u.run("team", "up", "--yes", "--install"), `(?s)is up, as a service.*@ada .*idle.*dashboard: http`)
	want(t, u.run("ask", "@ada", "one"), `approved:(\n|$)`)

	// It is killed, and then started as at boot: by the target that wants it.
	u.sh(`sed -i s/approved/changed/ agentchat.toml`)
	for _, restart := range []string{
		`systemctl --user kill --signal KILL 'agentchatd-team*'`,
		`systemctl --user stop 'agentchatd-team*' && systemctl --user daemon-reexec && systemctl --user start default.target`,
	} {
		starts := strings.Count(u.read(u.Home, ".agentchat-teams/shop/team.log"), "@ada: connected")
		u.sh(restart)
		testkit.Eventually(t, "the team to be back", func() bool {
			return strings.Count(u.read(u.Home, ".agentchat-teams/shop/team.log"), "@ada: connected") > starts
		})
		want(t, u.run("ask", "@ada", "again"), `approved:(\n|$)`)
	}

	want(t, u.run("team", "up", "--yes"), `is up, as a service`)
	testkit.Eventually(t, "the change", func() bool { return strings.Contains(u.run("ask", "@ada", "now?"), "changed:") })
	want(t, u.run("team", "down"), `its service is removed; all data is kept`)
	want(t, u.sh(`systemctl --user list-units --all --no-legend 'agentchatd-*'; find .config -name 'agentchatd-*'`), `^$`)
	want(t, u.run("--as", "ada", "runs"), `ok after`)
}
