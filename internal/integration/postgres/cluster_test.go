//go:build integration && linux

// Package postgres runs the relay on a real PostgreSQL server.
package postgres

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// cluster is a PostgreSQL server of one test's own.
type cluster struct {
	t        *testing.T
	url      string
	bin, dir string
	port     int
	as       *syscall.Credential
	server   *testkit.Process
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCluster(t *testing.T) *cluster {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		t.Fatal("PostgreSQL is not installed; run .ci/tools/postgres.sh")
	}
	dir, err := os.MkdirTemp("", "agentchat-postgres-") // t.TempDir's parent is closed to other users
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	c := &cluster{t: t, bin: filepath.Dir(found[len(found)-1]), dir: dir}
	if os.Geteuid() == 0 { // which PostgreSQL refuses
		nobody, err := user.Lookup("nobody")
		check(t, err)
		id, _ := strconv.Atoi(nobody.Uid)
		check(t, os.Chown(dir, id, id))
		c.as = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
	}
	if output, err := c.command("initdb", "--no-sync", "--auth=trust", "--username=relay", "--locale=C.UTF-8").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	c.port = free.Addr().(*net.TCPAddr).Port
	check(t, free.Close())
	c.url = fmt.Sprintf("postgres://relay@127.0.0.1:%d/postgres", c.port)
	c.start()
	return c
}

func (c *cluster) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.bin, name), append([]string{"-D", c.dir}, args...)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = c.dir, []string{}, &syscall.SysProcAttr{Credential: c.as}
	return cmd
}

// start runs the server without syncing: only processes crash here, never the machine.
func (c *cluster) start() {
	c.server = testkit.Start(c.t, c.command("postgres", "-F", "-h", "127.0.0.1", "-p", strconv.Itoa(c.port), "-k", ""))
	c.server.Await("ready to accept connections")
}

// crash stops the server with no checkpoint, so that its next start is a recovery.
func (c *cluster) crash() {
	check(c.t, c.server.Signal(syscall.SIGQUIT))
	c.server.ExitCode()
}

// exec returns the number of rows that a statement touched.
func (c *cluster) exec(statement string) int64 {
	c.t.Helper()
	conn, err := pgx.Connect(c.t.Context(), c.url)
	check(c.t, err)
	defer conn.Close(context.Background())
	tag, err := conn.Exec(c.t.Context(), statement)
	check(c.t, err)
	return tag.RowsAffected()
}
