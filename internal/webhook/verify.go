// Package webhook checks that a delivery comes from whoever has a secret, and reads, filters and trims its body.
package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	gitHubSignature = "X-Hub-Signature-256"
	gitLabToken     = "X-Gitlab-Token"

	// tolerance is how far from now a Standard Webhooks signature may be dated, as in its own libraries.
	tolerance = 5 * time.Minute

	minSecret, maxSecret = 16, 256
	maxEvent             = 64
)

// NewSecret returns a secret that suits every scheme. What follows the prefix is base64, as Standard Webhooks
// requires, but has only letters and digits.
func NewSecret() string { return "whsec_" + (rand.Text() + rand.Text())[:48] }

// CheckSecret refuses a secret, chosen by a sender, that could be guessed or would not fit in a header.
func CheckSecret(secret string) error {
	unprintable := func(r rune) bool { return r < ' ' || r > '~' }
	if len(secret) < minSecret || len(secret) > maxSecret || strings.ContainsFunc(secret, unprintable) {
		return fmt.Errorf("a secret is one line of %d to %d ASCII characters", minSecret, maxSecret)
	}
	return nil
}

// Delivery is what the headers of a verified request say.
type Delivery struct {
	// ID is the same in a redelivery. It is empty if the sender gives none.
	ID string
	// Event is empty if the headers name none.
	Event string
	// Ping says that GitHub is only trying the address.
	Ping bool
}

// HasProof reports whether a request could be verified, before its body is read.
func HasProof(header http.Header) bool {
	return cmp.Or(header.Get(gitHubSignature), header.Get(standard.HeaderWebhookSignature),
		header.Get(gitLabToken), bearer(header)) != ""
}

// ErrUnverified means that no scheme proves a request.
var ErrUnverified = errors.New("no signature or token fits the secret")

// Verify accepts a request that any one scheme proves. Body is as it was sent.
func Verify(secret string, header http.Header, body []byte, now time.Time) (Delivery, error) {
	// GitLab's X-Gitlab-Event-UUID is no id: the webhooks that one webhook causes all share it.
	delivery := Delivery{
		ID:    cmp.Or(header.Get(standard.HeaderWebhookID), header.Get("Idempotency-Key")),
		Event: EventName(header.Get("X-Gitlab-Event")),
	}
	switch {
	case secret == "":
		return Delivery{}, ErrUnverified
	case signedByGitHub(secret, header, body):
		event := EventName(header.Get("X-GitHub-Event"))
		return Delivery{ID: header.Get("X-GitHub-Delivery"), Event: event, Ping: event == "ping"}, nil
	case IsSecret(secret, header.Get(gitLabToken)), IsSecret(secret, bearer(header)):
		return delivery, nil
	}
	verifier, err := standard.NewWebhook(secret)
	if err != nil || verifier.VerifyIgnoringTimestamp(body, header) != nil {
		return Delivery{}, ErrUnverified
	}
	seconds, _ := strconv.ParseInt(header.Get(standard.HeaderWebhookTimestamp), 10, 64) // the library has read it
	if now.Sub(time.Unix(seconds, 0)).Abs() > tolerance {
		return Delivery{}, errors.New("the signature is dated more than 5 minutes from now; check both clocks")
	}
	return delivery, nil
}

// IsSecret compares a token with a secret in constant time.
func IsSecret(secret, token string) bool {
	want, got := sha256.Sum256([]byte(secret)), sha256.Sum256([]byte(token))
	return secret != "" && subtle.ConstantTimeCompare(want[:], got[:]) == 1
}

func signedByGitHub(secret string, header http.Header, body []byte) bool {
	digits, found := strings.CutPrefix(header.Get(gitHubSignature), "sha256=")
	signature, err := hex.DecodeString(digits)
	if !found || err != nil {
		return false
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return hmac.Equal(signature, mac.Sum(nil))
}

func bearer(header http.Header) string {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// EventName gives an event one spelling: GitLab's "Merge Request Hook" is merge_request.
// It returns "" for what is no name, so that a name is safe to show anywhere.
func EventName(text string) string {
	if len(text) > maxEvent {
		return ""
	}
	name := strings.TrimSuffix(strings.Join(strings.Fields(strings.ToLower(text)), " "), " hook")
	name = strings.ReplaceAll(name, " ", "_")
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_.:/-") != "" {
		return ""
	}
	return name
}
