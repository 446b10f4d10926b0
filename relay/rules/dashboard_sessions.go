package rules

import (
	"context"
	"math"
	"net/http"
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

// Session is a signed-in browser's pair of secrets. Browsers send a cookie to every port of a host,
// so by itself it opens nothing: the token, which only the dashboard's own origin can read, must come too.
type Session struct{ Cookie, Token string }

func (b Session) hash() string { return hashKey("session " + b.Cookie + " " + b.Token) }

func linkHash(code string) string { return hashKey("link " + code) }

// NewLink returns a code that signs one browser in to the dashboard, once.
func (s *Access) NewLink(ctx context.Context) (string, error) {
	return write(ctx, s.db, func(tx *store.Tx) (string, error) {
		code := NewSecret("")
		tx.AddPass(linkHash(code), s.now()+LinkLife.Milliseconds())
		return code, nil
	})
}

// SignIn spends a link's code.
func (s *Access) SignIn(ctx context.Context, source, code string) (Session, error) {
	if err := s.limits.guesses.check(source, s.clock()); err != nil {
		return Session{}, err
	}
	session, err := write(ctx, s.db, func(tx *store.Tx) (Session, error) {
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
func (s *Access) CheckSession(ctx context.Context, session Session) error {
	return s.db.Read(ctx, func(tx *store.Tx) error {
		if !tx.HasPass(session.hash(), s.now()) {
			return signedOut("this browser is not signed in")
		}
		return nil
	})
}

// SignOut ends a session.
func (s *Access) SignOut(ctx context.Context, session Session) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		tx.TakePass(session.hash(), s.now())
		return nil
	})
}

// SignOutAll ends every session, and every link not yet used.
func (s *Access) SignOutAll(ctx context.Context) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		tx.PrunePasses(math.MaxInt64)
		return nil
	})
}

func signedOut(cause string) error {
	return Refuse(http.StatusUnauthorized, api.CodeUnauthorized,
		"%s; run `agentchat relay dashboard` on the relay's machine for a new link", cause)
}
