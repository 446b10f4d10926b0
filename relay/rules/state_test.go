package rules

import (
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func (s *shop) set(me Caller, key, value string, ifVersion ...int64) (api.Entry, error) {
	request := api.StateSet{StateKey: api.StateKey{Key: key}, Value: &value}
	for _, version := range ifVersion {
		request.IfVersion = &version
	}
	return s.Projects.SetState(s.ctx, me, "shop", request)
}

func (s *shop) get(key string) (api.Entry, error) {
	return s.Projects.GetState(s.ctx, s.ada, "shop", api.StateKey{Key: key})
}

func (s *shop) deleteKey(me Caller, key string, ifVersion *int64) error {
	return errOf(s.Projects.DeleteState(s.ctx, me, "shop", api.StateDelete{StateKey: api.StateKey{Key: key}, IfVersion: ifVersion}))
}

func TestASwapComparesVersionsAndTheyNeverRepeat(t *testing.T) {
	s := newShop(t)
	first := testkit.Must(s.set(s.ada, "k", "same"))
	testkit.Check(s.deleteKey(s.bob, "k", nil))
	s.refused(errOf(s.set(s.bob, "k", "x", first.Version)), api.CodeConflict)
	second := testkit.Must(s.set(s.ada, "k", "same"))
	s.contains(string(s.refused(errOf(s.set(s.bob, "k", "x", first.Version)), api.CodeConflict).Details), `"value":"same"`)
	s.refused(errOf(s.set(s.bob, "k", "x", 0)), api.CodeConflict)
	s.refused(s.deleteKey(s.bob, "k", &first.Version), api.CodeConflict)
	s.equal(testkit.Must(s.set(s.bob, "k", "x", second.Version)).Writer, "bob")
}

func TestAnEmptyValueIsAValue(t *testing.T) {
	s := newShop(t)
	emptied := testkit.Must(s.set(s.ada, "k", "", testkit.Must(s.set(s.ada, "k", "v")).Version))
	s.equal(testkit.Must(s.get("k")), emptied)
	s.refused(errOf(s.Projects.SetState(s.ctx, s.ada, "shop", api.StateSet{StateKey: api.StateKey{Key: "k"}})), api.CodeValidation)
}

func TestAnotherAgentsClaimIsNotRemovedBlindly(t *testing.T) {
	s := newShop(t)
	testkit.Must(s.set(s.bob, "job", "mine", 0))
	claim := testkit.Must(s.set(s.bob, "job", "half done"))
	s.refused(s.deleteKey(s.cyd, "job", nil), api.CodeConflict)
	s.refused(errOf(s.set(s.cyd, "job", "no, mine")), api.CodeConflict)
	testkit.Check(s.deleteKey(s.cyd, "job", &claim.Version))
}

func TestOnlyAKeyWithATTLExpires(t *testing.T) {
	s := newShop(t)
	testkit.Must(s.set(s.ada, "lasting", "v"))
	testkit.Must(s.Projects.SetState(s.ctx, s.ada, "shop", api.StateSet{StateKey: api.StateKey{Key: "brief"}, Value: new("v"), TTLSeconds: 5}))
	s.elapsed.Add(int64(5 * time.Second)) // before any timer fires
	s.refused(errOf(s.get("brief")), api.CodeKeyNotFound)
	s.equal(len(testkit.Must(s.Projects.ListState(s.ctx, s.ada, "shop", api.StateKey{}, Listing{})).Items), 1)
	s.list(s.logged("state.expired"), "relay state.expired")

	s.retention = time.Hour
	s.pass(400 * 24 * time.Hour)
	testkit.Check(s.Tidy(s.ctx))
	testkit.Must(s.get("lasting"))
}

func TestKeysAreListedByNamespaceAndPrefixInBoundedPages(t *testing.T) {
	s := newShop(t)
	for _, key := range []string{"a%/1", "a%/2", "A%/3", "ab/4"} {
		testkit.Must(s.set(s.ada, key, "v"))
	}
	keys := func(prefix api.StateKey, listing Listing) ([]string, string) {
		page := testkit.Must(s.Projects.ListState(s.ctx, s.bob, "shop", prefix, listing))
		return each(page.Items, func(e api.Entry) string { return e.Key }), page.Next
	}
	first, next := keys(api.StateKey{Key: "a%"}, Listing{Limit: 1})
	rest, end := keys(api.StateKey{Key: "a%"}, Listing{After: next})
	s.list(append(append(first, rest...), end), "a%/1", "a%/2", "")

	for n := range int64(40) {
		testkit.Must(s.Projects.SetState(s.ctx, s.ada, "shop", api.StateSet{StateKey: api.StateKey{Namespace: "Big", Key: decimal(n)}, Value: new(strings.Repeat("x", MaxMessage))}))
	}
	first, next = keys(api.StateKey{Namespace: "big"}, Listing{})
	rest, _ = keys(api.StateKey{Namespace: "big"}, Listing{After: next})
	s.equal([]int{len(first), len(rest)}, []int{32, 8})
	s.refused(errOf(s.set(s.ada, "k", strings.Repeat("x", MaxMessage+1))), api.CodeContentTooLarge)
}
