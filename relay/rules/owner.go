package rules

import (
	"context"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// LinkLife is how long a sign-in link to the dashboard waits to be used.
	LinkLife = 10 * time.Minute
	// SessionLife is how long a browser then stays signed in.
	SessionLife = 7 * 24 * time.Hour
)

// Operator returns @owner for a front that knows the person without a key. Either way it has sight of
// everything, an admin's place in every group and a say on every approval.
func Operator() Caller { return Caller{Handle: api.OwnerHandle, operator: true} }

// EnsureOwner must come before the operator writes anything, since @owner may not exist yet.
func (s *Service) EnsureOwner(ctx context.Context) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		s.addOwner(tx)
		return nil
	})
}

// addOwner makes sure that the operator can be written to. The agent has no key until the operator adds it.
func (s *Service) addOwner(tx *store.Tx) {
	if owner, found := tx.LockAgent(api.OwnerHandle); !found {
		tx.AddAgent(store.Agent{Handle: api.OwnerHandle, CreatedAt: s.now()})
	} else if owner.RemovedAt != 0 {
		tx.SaveAgent(store.Agent{Handle: owner.Handle, InboxMode: "open", InvitePolicy: "open", WakeMode: "wake"})
	}
}

// SendAsOwner sends a message from the operator.
func (s *Service) SendAsOwner(ctx context.Context, request api.SendRequest) (api.SentMessage, error) {
	if err := s.EnsureOwner(ctx); err != nil {
		return api.SentMessage{}, err
	}
	sent, _, err := s.Send(ctx, Operator(), request)
	return sent, err
}

// RuleAsOwner decides a pending request for the operator.
func (s *Service) RuleAsOwner(ctx context.Context, verdict api.Verdict) (api.Approval, error) {
	state := api.ApprovalRejected
	if verdict.Approve {
		state = api.ApprovalApproved
	}
	if err := s.EnsureOwner(ctx); err != nil {
		return api.Approval{}, err
	}
	return s.Rule(ctx, Operator(), verdict.Project, verdict.Number, state, verdict.Ruling)
}

// guestSeat lets @owner act in a group without joining it, which would fill its tray for good.
func guestSeat(tx *store.Tx, me Caller, id string) (store.Seat, bool) {
	if me.Handle != api.OwnerHandle {
		return store.Seat{}, false
	}
	group, found := tx.Conversation(id)
	return store.Seat{Conversation: group, Agent: me.Handle, Role: api.RoleAdmin}, found && group.Type == api.Group
}

// Shown notes that the caller has been shown a window of a conversation, oldest first.
// That takes it off a person's tray. An agent owes a verdict.
func (s *Service) Shown(ctx context.Context, me Caller, window []api.Message) error {
	unread := func(m api.Message) bool { return m.Sender != me.Handle && m.ReadAt.IsZero() }
	if !me.operator || me.Run.ID != "" || !slices.ContainsFunc(window, unread) {
		return nil
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		if seat, joined := tx.LockSeat(window[0].ConversationID, me.Handle); joined {
			s.markRead(tx, seat, window[0].Seq, window[len(window)-1].Seq)
		}
		return nil
	})
}

// Session is a signed-in browser's pair of secrets. Browsers send a cookie to every port of a host,
// so by itself it opens nothing: the token, which only the dashboard's own origin can read, must come too.
type Session struct{ Cookie, Token string }

func (b Session) hash() string { return hashKey("session " + b.Cookie + " " + b.Token) }

func linkHash(code string) string { return hashKey("link " + code) }

// NewLink returns a code that signs one browser in to the dashboard, once.
func (s *Service) NewLink(ctx context.Context) (string, error) {
	return write(ctx, s, func(tx *store.Tx) (string, error) {
		code := NewSecret("")
		tx.AddPass(linkHash(code), s.now()+LinkLife.Milliseconds())
		return code, nil
	})
}

// SignIn spends a link's code.
func (s *Service) SignIn(ctx context.Context, source, code string) (Session, error) {
	if err := s.limits.guesses.check(source, s.clock()); err != nil {
		return Session{}, err
	}
	session, err := write(ctx, s, func(tx *store.Tx) (Session, error) {
		if !tx.TakePass(linkHash(code), s.now()) {
			return Session{}, signedOut("that link has been used or has expired")
		}
		session := Session{NewSecret(""), NewSecret("")}
		tx.AddPass(session.hash(), s.now()+SessionLife.Milliseconds())
		return session, nil
	})
	if err == nil {
		s.log.Info("dashboard opened", "from", source)
	}
	return session, err
}

// CheckSession refuses a browser that is not signed in.
func (s *Service) CheckSession(ctx context.Context, session Session) error {
	return s.db.Read(ctx, func(tx *store.Tx) error {
		if !tx.HasPass(session.hash(), s.now()) {
			return signedOut("this browser is not signed in")
		}
		return nil
	})
}

// SignOut ends a session.
func (s *Service) SignOut(ctx context.Context, session Session) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		tx.TakePass(session.hash(), s.now())
		return nil
	})
}

// SignOutAll ends every session, and every link not yet used.
func (s *Service) SignOutAll(ctx context.Context) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		tx.PrunePasses(math.MaxInt64)
		return nil
	})
}

func signedOut(cause string) error {
	return Refuse(http.StatusUnauthorized, api.CodeUnauthorized, "%s; run `agentchat relay dashboard` on the relay's machine for a new link", cause)
}
