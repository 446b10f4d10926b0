//go:build integration && linux

// Package postgres runs the relay on a real PostgreSQL server.
package postgres

import (
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// newCluster has connections for all the databases that the relay's own tests open at once.
func newCluster(t *testing.T) *testdb.Cluster {
	return testdb.NewCluster(t, testdb.NoSync, "--max_connections=300")
}
