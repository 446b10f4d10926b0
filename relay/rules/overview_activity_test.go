package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func TestTheFeedSaysWhoDidWhat(t *testing.T) {
	s := newShop(t)
	ada, bob, cyd := s.shells()
	ada.begins("free.go")
	ada.ends("free.go")
	ada.expect(api.LockGranted, api.LockRequest{Paths: []string{"src"}, Reason: `"brief":true`, TTLSeconds: 60})
	bob.begins("src/a.go")
	testkit.Must(s.Projects.OverrideCommit(s.ctx, s.bob, "shop", api.Touch{Origin: bob.Origin, Paths: []string{"src/a.go", "w", "x", "y", "z"}, Reason: "the site is down"}))
	cyd.queues("src/b.go")
	cyd.frees("src/b.go")
	cyd.takes("docs")
	s.pass(2 * time.Minute)
	bob.takes("db")
	testkit.Check(ada.unlock(api.UnlockRequest{Paths: []string{"db"}, Force: true, Note: "stuck"}))
	testkit.Check(s.Groups.RemoveMember(s.ctx, s.ada, s.id, "cyd"))

	lines := each(s.sees(s.bob, api.OverviewQuery{}).Activity.Items, func(h api.Happening) string {
		return strings.TrimSuffix(fmt.Sprintf("@%s %s [%s]", h.Actor, h.Text, h.Tone), " []")
	})
	slices.Reverse(lines)
	s.equal(lines, []string{
		"@ada created the project",
		"@bob joined the project",
		"@cyd joined the project",
		"@ada edited free.go",
		"@ada locked src",
		"@bob was kept from editing src/a.go, locked by @ada [warning]",
		"@bob overrode the commit guard for src/a.go, w, x and 2 more: the site is down [bad]",
		"@cyd queued for src/b.go [warning]",
		"@cyd left the queue for src/b.go",
		"@cyd locked docs",
		"@relay let the lock of @ada on src expire [warning]",
		"@bob locked db",
		"@ada broke the lock of @bob on db: stuck [bad]",
		"@ada removed @cyd from the project",
		"@ada released the lock of @cyd on docs",
	})
}
