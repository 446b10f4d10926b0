package rules

import (
	"bytes"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

func TestAProjectIsItsMembersAlone(t *testing.T) {
	s := newShop(t)
	dee := s.add("dee")
	s.refused(errOf(s.Projects.Join(s.ctx, dee, "shop")), api.CodeProjectNotFound)
	s.refused(errOf(s.Projects.Log(s.ctx, dee, s.id, api.LogQuery{})), api.CodeProjectNotFound)
	s.refused(errOf(s.set(dee, "k", "v")), api.CodeProjectNotFound)
	s.refused(errOf(s.Projects.Create(s.ctx, dee, api.NewProject{Name: "SHOP"})), api.CodeConflict)
	s.refused(errOf(s.Projects.Get(s.ctx, s.ada, s.group(s.ada))), api.CodeProjectNotFound)

	testkit.Must(s.Projects.Create(s.ctx, dee, api.NewProject{Name: "other"}))
	lock := s.from(s.ada, "").takes("a")
	testkit.Must(s.Projects.Lock(s.ctx, dee, "other", api.LockRequest{Paths: []string{"a"}}))
	s.refused(errOf(s.Projects.Unlock(s.ctx, dee, "other", api.UnlockRequest{ID: lock.ID, Force: true})), api.CodeLockNotFound)

	s.say(s.bob, s.id, "nobody is named, so nobody is woken")
	s.equal(s.tray(s.ada).Conversations[len(s.tray(s.ada).Conversations)-1].Muted, true)

	testkit.Must(s.Groups.Delete(s.ctx, s.ada, s.id))
	s.refused(errOf(s.get("k")), api.CodeProjectNotFound)
	testkit.Must(s.Projects.Create(s.ctx, dee, api.NewProject{Name: "shop"}))
}

func TestGlobsThatCouldNeverMatchAreRefused(t *testing.T) {
	s := newShop(t)
	for _, glob := range []string{"", "/", "[", "../x", "!keep", "a\nb"} {
		s.refused(errOf(s.Projects.Configure(s.ctx, s.ada, "shop", api.ProjectChange{Protected: []string{glob}})), api.CodeValidation)
	}
}

func TestNobodyIsLeftWaitingOnAMemberThatHasGone(t *testing.T) {
	s := newGuardedShop(t)
	_, bob, cyd := s.shells()
	bob.takes("config")
	bob.requests("d", "config/a")
	cyd.queues("config")
	number := s.newTicket("bob")
	testkit.Check(s.Accounts.RemoveAgent(s.ctx, "bob"))
	s.locksAre("cyd offered config")
	s.ticketsAre(api.TicketFilter{Unowned: true}, number)
	s.equal(len(testkit.Must(s.Projects.Approvals(s.ctx, s.cyd, "shop", api.ApprovalFilter{State: api.ApprovalPending}, Listing{})).Items), 0)
}

// busy makes one change of each kind.
func (s *shop) busy() {
	ada, bob, _ := s.shells()
	bob.takes("config")
	ada.queues("config/a")
	testkit.Check(s.rule(s.cyd, bob.requests("d", "config/a"), api.ApprovalApproved, ""))
	testkit.Check(bob.uses("d", "config/a"))
	testkit.Must(s.set(s.ada, "k", "v"))
	first := s.newTicket("")
	s.newTicket("", first)
	s.move(first, "done")
}

func TestEveryChangeIsAnEventReadableByCursor(t *testing.T) {
	s := newGuardedShop(t)
	s.busy()
	var kinds []string
	log := api.Log{More: true}
	for log.More {
		log = testkit.Must(s.Projects.Log(s.ctx, s.bob, "shop", api.LogQuery{After: &log.Cursor, Limit: 4}))
		for _, event := range log.Events {
			kinds = append(kinds, event.Kind)
			s.equal(event.Seq, int64(len(kinds)))
		}
	}
	s.list(kinds, "project.created", "member.joined", "member.joined", "project.configured", "lock.granted", "lock.queued",
		"approval.requested", "lock.kept", "approval.approved", "lock.offered", "lock.claimed", "approval.used",
		"state.set", "ticket.created", "ticket.created", "ticket.updated", "ticket.ready")

	watched := make(chan api.Log)
	go func() {
		watched <- testkit.Must(s.Projects.Log(s.ctx, s.bob, "shop", api.LogQuery{After: &log.Cursor, Kind: "state.", Subject: "default/k", Wait: MaxWait}))
	}()
	testkit.Must(s.set(s.ada, "unwatched", "v"))
	testkit.Check(s.deleteKey(s.ada, "k", nil))
	s.equal((<-watched).Events[0].Kind, "state.deleted")

	testkit.Check(s.db.Write(s.ctx, func(tx *store.Tx) error {
		tx.PruneEvents(s.id, 5)
		return nil
	}))
	for after, pruned := range map[int64]bool{4: true, 5: false} {
		s.equal(testkit.Must(s.Projects.Log(s.ctx, s.bob, "shop", api.LogQuery{After: &after})).Pruned, pruned)
	}
}

func TestAProjectGoesOnFromAnExport(t *testing.T) {
	s := newGuardedShop(t)
	s.busy()
	log := s.logged("")
	var export bytes.Buffer
	testkit.Check(s.db.Export(s.ctx, &export))
	restored := testdb.Open(t)
	testkit.Check(restored.Import(s.ctx, &export))
	s.Service = testkit.Must(New(s.ctx, restored, Config{NoRateLimits: true, Now: s.clock}))

	s.equal(s.logged(""), log)
	s.equal(testkit.Must(s.set(s.ada, "k", "w", 1)).Version, int64(2))
	s.ticketsAre(api.TicketFilter{Ready: true}, 2)
	s.from(s.cyd, "").isRefused("config/b")
	s.refused(s.from(s.bob, "").uses("d", "config/a"), api.CodeConflict)
	s.pass(time.Hour)
	s.wokenFor(s.ada, "lock.offered")
}
