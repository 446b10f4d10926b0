package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Whatever the other headers hold, a request is verified just when it has one true proof, and that of its own body.
func FuzzHeaders(f *testing.F) {
	f.Add("sha256=", "v1, v1,AAAA", "Bearer ", "1", "Merge Request Hook", []byte("{}"))
	f.Add("sha256=zz", "v1", "bearer", "-9223372036854775808", "a\x1b[0m", []byte{})
	f.Add("", "", "", "", "ping", []byte("a=1"))
	secret, now := NewSecret(), time.Unix(2_000_000_000, 0)
	signer, err := standard.NewWebhook(secret)
	if err != nil {
		f.Fatal(err)
	}
	plain := regexp.MustCompile(`^[a-z0-9_.:/-]*$`)
	f.Fuzz(func(t *testing.T, gitHub, signature, token, timestamp, event string, body []byte) {
		unproved := http.Header{}
		for name, value := range map[string]string{
			gitHubSignature: gitHub, gitLabToken: token, "Authorization": token, "X-GitHub-Event": event, "X-Gitlab-Event": event,
			"webhook-id": "1", "webhook-signature": signature, "webhook-timestamp": timestamp,
		} {
			unproved.Set(name, value)
		}
		if _, err := Verify(secret, unproved, body, now); err == nil {
			t.Fatal("it was verified without the secret")
		}

		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(body)
		signed, _ := signer.Sign("1", now, body)
		for _, proof := range []map[string]string{
			{gitHubSignature: "sha256=" + hex.EncodeToString(mac.Sum(nil))},
			// A sender that is changing its secret gives several signatures.
			{"webhook-signature": signature + " " + signed, "webhook-timestamp": strconv.FormatInt(now.Unix(), 10)},
			{gitLabToken: secret},
			{"Authorization": "Bearer " + secret},
		} {
			header, isToken := unproved.Clone(), false
			for name, value := range proof {
				header.Set(name, value)
				isToken = strings.HasSuffix(value, secret)
			}
			delivery, err := Verify(secret, header, body, now)
			if err != nil || !HasProof(header) || !plain.MatchString(delivery.Event) {
				t.Errorf("with %v: %+v, %v", proof, delivery, err)
			}
			if _, err := Verify(secret, header, append([]byte{' '}, body...), now); err == nil && !isToken {
				t.Errorf("%v proves another body too", proof)
			}
		}
	})
}
