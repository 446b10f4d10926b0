package testdb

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

// Cluster is a PostgreSQL server of one test's own.
type Cluster struct {
	URL    string
	Server *testkit.Process

	t        testing.TB
	bin, dir string
	port     string
	options  []string
	as       *syscall.Credential
}

// NoSync is an option for a cluster where only processes crash, never the machine.
const NoSync = "-F"

// NewCluster starts a server, with options for the postgres command.
func NewCluster(t testing.TB, options ...string) *Cluster {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		t.Fatal("PostgreSQL is not installed; run .ci/tools/postgres.sh")
	}
	c := &Cluster{t: t, bin: filepath.Dir(found[len(found)-1]), options: options}
	if os.Geteuid() == 0 { // which PostgreSQL refuses
		nobody, err := user.Lookup("nobody")
		c.check(err)
		id, _ := strconv.Atoi(nobody.Uid)
		c.as = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
	}
	c.dir = c.newFolder()
	c.run("initdb", c.dir, "--no-sync", "--auth=trust", "--username=relay", "--locale=C.UTF-8")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	c.check(err)
	_, c.port, _ = net.SplitHostPort(free.Addr().String())
	c.check(free.Close())
	c.URL = fmt.Sprintf("postgres://relay@127.0.0.1:%s/postgres", c.port)
	c.Start()
	return c
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *Cluster) newFolder() string {
	dir, err := os.MkdirTemp("", "agentchat-postgres-") // t.TempDir's parent is closed to other users
	c.check(err)
	c.t.Cleanup(func() { os.RemoveAll(dir) })
	if c.as != nil {
		c.check(os.Chown(dir, int(c.as.Uid), int(c.as.Gid)))
	}
	return dir
}

func (c *Cluster) command(name, dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.bin, name), append([]string{"-D", dir}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.as}
	return cmd
}

func (c *Cluster) run(name, dir string, args ...string) {
	if output, err := c.command(name, dir, args...).CombinedOutput(); err != nil {
		c.t.Fatalf("%s: %v\n%s", name, err, output)
	}
}

// Start runs the server.
func (c *Cluster) Start() {
	args := append([]string{"-h", "127.0.0.1", "-p", c.port, "-k", ""}, c.options...)
	c.Server = testkit.Start(c.t, c.command("postgres", c.dir, args...))
	c.Server.Await("ready to accept connections")
}

// Crash stops the server with no checkpoint, so that its next start is a recovery.
func (c *Cluster) Crash() {
	c.check(c.Server.Signal(syscall.SIGQUIT))
	c.Server.ExitCode()
}

// Backup takes a base backup, and returns the function that restarts the server from it.
func (c *Cluster) Backup() (restore func()) {
	dir := c.newFolder()
	c.run("pg_basebackup", dir, "--dbname", c.URL, "--checkpoint=fast", "--no-sync")
	return func() {
		c.Crash()
		c.dir = dir
		c.Start()
	}
}

// Exec returns the number of rows that a statement touched.
func (c *Cluster) Exec(statement string) int64 {
	c.t.Helper()
	conn := c.Connect()
	defer conn.Close(context.Background())
	tag, err := conn.Exec(c.t.Context(), statement)
	c.check(err)
	return tag.RowsAffected()
}

// Connect returns a connection, which the caller closes.
func (c *Cluster) Connect() *pgx.Conn {
	c.t.Helper()
	conn, err := pgx.Connect(c.t.Context(), c.URL)
	c.check(err)
	return conn
}
