package listener

import (
	"log"
	"os"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	locks, err := os.MkdirTemp("", "agentchat-locks-")
	if err == nil {
		err = os.Setenv("AGENTCHAT_LOCK_DIR", locks)
	}
	if err != nil {
		log.Fatal(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(locks)
		os.Exit(code)
	}))
}
