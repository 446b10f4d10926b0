//go:build integration && linux

package desktop

import (
	"strings"
	"testing"

	"github.com/zalando/go-keyring"
)

func TestSecretServiceKeepsASecret(t *testing.T) {
	name, value, _ := strings.Cut(SecretService(t), "=")
	t.Setenv(name, value)
	if err := keyring.Set("service", "user", "secret"); err != nil {
		t.Fatal(err)
	}
	if got, err := keyring.Get("service", "user"); got != "secret" {
		t.Fatalf("Get = %q, %v", got, err)
	}
}
