package lease

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

// slowRelay grants every request, after a second.
type slowRelay struct{ terms api.Terms }

func (r *slowRelay) AskLease(_ context.Context, request api.LeaseRequest) (api.Lease, error) {
	time.Sleep(time.Second)
	r.terms = request.Terms
	return api.Lease{Holder: request.Holder}, nil
}

func (*slowRelay) ReleaseLease(context.Context, api.ID) error { return nil }

func TestTermsThatChangeDuringTheFirstRequestReachTheRelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		relay := &slowRelay{}
		keeper := New(relay, NewHolder(), api.HolderListener)
		go keeper.Run(t.Context())
		keeper.Confirm(api.Lease{})
		synctest.Wait()
		keeper.SetTerms(api.Terms{Hold: api.Hold{Reason: api.WaitPaused}})
		time.Sleep(time.Minute)
		if synctest.Wait(); relay.terms.Hold.Reason != api.WaitPaused {
			t.Errorf("the relay has %+v", relay.terms)
		}
	})
}
