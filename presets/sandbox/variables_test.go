package sandbox

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSecretVariables(t *testing.T) {
	got := SecretVariables([]string{"PATH=/bin", "GIT_AUTHOR_NAME=A", "gh_token=1", "X_AUTH=1", "DB=postgres://u:p@h/db", "DB2=postgres://h/db?password=p", "GOPROXY=https://h"})
	if diff := cmp.Diff([]string{"DB", "DB2", "X_AUTH", "gh_token"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
