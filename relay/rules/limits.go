package rules

import (
	"cmp"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Limits that docs/protocol.md states. Rates are counted by each node.
const (
	MaxBody         = 256 << 10
	MaxSignUpBody   = 8 << 10
	MaxMessage      = 32 << 10
	MaxJSONDepth    = 32
	MaxWait         = 50 * time.Second
	MaxAgentSockets = 16
	MaxAgentHolds   = 32
	MaxGroupSize    = 256
	// MaxAgentRequests are worked on or being answered at once, and MaxAgentWaiting more wait for that.
	MaxAgentRequests = 8
	MaxAgentWaiting  = 256

	// DefaultSendsPerSecond may be exceeded for burstSeconds' worth at once.
	DefaultSendsPerSecond = 60
	burstSeconds          = 10
	requestsPerSecond     = 200
)

type limits struct {
	requests, sends, connects, signUps, guesses *limiter
	triggerRequests, triggerSends               *limiter
}

func newLimits(config Config) limits {
	if config.NoRateLimits {
		return limits{}
	}
	sends := cmp.Or(config.SendsPerSecond, DefaultSendsPerSecond)
	requests := max(requestsPerSecond, 2*sends)
	return limits{
		requests: newLimiter("requests", rate.Limit(requests), int(requests*burstSeconds)),
		sends:    newLimiter("messages", rate.Limit(sends), max(int(sends*burstSeconds), 1)),
		connects: newLimiter("connections", 1, 60),
		signUps:  newLimiter("sign-up requests from this address", rate.Every(2*time.Minute), 30),
		guesses:  newLimiter("codes from this address", rate.Every(20*time.Second), 30),

		triggerRequests: newLimiter("requests to this trigger", 20, 600),
		triggerSends:    newLimiter("messages from this trigger", 1, 60),
	}
}

func (l limits) forgetIdle(now time.Time) {
	for _, one := range []*limiter{l.requests, l.sends, l.connects, l.signUps, l.guesses, l.triggerRequests, l.triggerSends} {
		one.forgetIdle(now)
	}
}

// limiter is a token bucket for each agent or address. A nil one allows everything.
type limiter struct {
	what  string
	rate  rate.Limit
	burst int

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
}

func newLimiter(what string, perSecond rate.Limit, burst int) *limiter {
	return &limiter{what: what, rate: perSecond, burst: burst, buckets: map[string]*rate.Limiter{}}
}

// take returns how long who must wait, or zero if it may go on.
func (l *limiter) take(who string, now time.Time) time.Duration {
	if l == nil {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket := l.buckets[who]
	if bucket == nil {
		bucket = rate.NewLimiter(l.rate, l.burst)
		l.buckets[who] = bucket
	}
	turn := bucket.ReserveN(now, 1)
	wait := turn.DelayFrom(now)
	if wait > 0 {
		turn.CancelAt(now)
	}
	return wait
}

func (l *limiter) check(who string, now time.Time) error {
	if wait := l.take(who, now); wait > 0 {
		return tooFast(l.what, wait)
	}
	return nil
}

func (l *limiter) forgetIdle(now time.Time) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.buckets, func(_ string, bucket *rate.Limiter) bool { return bucket.TokensAt(now) >= float64(l.burst) })
}
