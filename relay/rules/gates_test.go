package rules

import (
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func inWords(paths []string, clearance api.Clearance) []string {
	return each(clearance.Obstacles, func(o api.Obstacle) string { return fmt.Sprint(paths[o.Path], " ", o.Kind, " ", o.Agent) })
}

func (a actor) begins(paths ...string) []string {
	return inWords(paths, testkit.Must(a.Projects.BeginEdit(a.ctx, a.me, "shop", api.Touch{Origin: a.Origin, Paths: paths})))
}

func (a actor) ends(paths ...string) {
	testkit.Must(a.Projects.EndEdit(a.ctx, a.me, "shop", api.Touch{Origin: a.Origin, Paths: paths}))
}

func (a actor) commits(paths ...string) []string {
	return inWords(paths, testkit.Must(a.Projects.CheckCommit(a.ctx, a.me, "shop", api.Touch{Origin: a.Origin, Paths: paths})))
}

func TestAShortLockEndsWithItsEditAndLeavesTheHoldersOwn(t *testing.T) {
	s := newShop(t)
	ada, bob, _ := s.shells()
	ada.takes("src")
	s.list(ada.begins("src/a", "b"))
	s.locksAre("ada held src", "ada held b")
	s.list(bob.begins("c", "./b"), "./b editing ada")
	s.list(bob.begins("b", "src/a"), "src/a held ada")
	ada.ends("src/a", "b")
	s.locksAre("ada held src")
	s.list(bob.begins("b"))
	s.list(s.logged("edit."), "bob edit.blocked", "ada edit.made")
}

func TestAnEditThatNeverEndsIsNotRenewedAndKeepsNobodyFromQueueing(t *testing.T) {
	s := newShop(t)
	ada, bob := s.from(s.ada, "run:1"), s.from(s.bob, "")
	ada.begins("a")
	s.pass(briefLease - time.Second)
	testkit.Check(s.Projects.RenewSession(s.ctx, s.ada, ada.Session))
	s.pass(2 * time.Second)
	s.locksAre()
	s.list(s.cardsOf(s.ada)[1:])

	bob.takes("b")
	ada.begins("a")
	ada.queues("b")
	bob.frees()
	s.list(bob.begins("b"), "b offered ada")
	s.list(s.from(s.ada, "run:2").begins("b"))
	s.locksAre("ada held b")
}

func TestACommitMeetsOthersLocksAndRecentEdits(t *testing.T) {
	s := newShop(t)
	ada, bob, cyd := s.shells()
	ada.takes("src")
	cyd.queues("src", "docs")
	ada.ends("a")
	testkit.Must(s.Projects.EndEdit(s.ctx, s.ada, "shop", api.Touch{Origin: ada.Origin, Paths: []string{"b"}, Failed: true}))
	s.list(bob.commits("a", "b", "docs/c", "src/d"), "src/d held ada", "a edited ada")
	s.list(ada.commits("a", "src/d"))
	s.list(bob.in("other").commits("a", "src/d"))
	s.pass(editMemory)
	s.list(bob.commits("a"))
}

func TestOneAgentsSessionsAreApartOnlyWhileTheyAreOpen(t *testing.T) {
	s := newShop(t)
	first, second := s.from(s.ada, "process:1"), s.from(s.ada, "process:2")
	testkit.Check(s.Presence.ReportActivity(s.ctx, s.ada, api.ActivityReport{Session: first.Session, Activity: api.ActivityWorking}))
	first.ends("a")
	s.list(second.commits("a"), "a edited ada")
	s.list(s.from(s.ada, "").commits("a"))
	s.pass(api.SessionLease)
	s.list(second.commits("a"))
}
