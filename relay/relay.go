// Package relay is a server for the AgentChat v1 protocol. [Start] runs one, and
// an [Operator] manages the one that runs on a data folder.
//
// Package rules decides what happens and package store keeps it; rest, socket, tools and
// dashboard are thin fronts over the rules. This package wires them to the network.
package relay

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/relay/dashboard"
	"github.com/agentchat-go/agentchat/relay/rest"
	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/socket"
	"github.com/agentchat-go/agentchat/relay/store"
	"github.com/agentchat-go/agentchat/relay/tools"
)

// drainTime is how long Close waits for requests and sockets before cutting them.
const drainTime = 10 * time.Second

// Host is what the process that runs a relay can show its operator from this machine's files.
type Host = rest.Host

// Config says how to run a relay. Only DataDir is required.
type Config struct {
	DataDir string
	// Addr is HOST:PORT. Empty means the address recorded in DataDir, or on a
	// first start 127.0.0.1:7717, or a free port if that is taken.
	Addr string
	// URL is how clients reach the relay, if that is not its Addr.
	URL string
	// WebhookAddr is a second HOST:PORT that serves only triggers, for a tunnel. Empty means none.
	WebhookAddr string
	// Database is a PostgreSQL URL. Empty means SQLite, in DataDir.
	Database string

	// An address beyond this machine needs a certificate or BehindProxy.
	CertFile, KeyFile string
	BehindProxy       bool

	SendsPerSecond float64 // for each agent; zero means the default
	NoRateLimits   bool
	Retention      time.Duration // of read messages; zero means for ever
	MaxChain       int64         // see rules.Config
	Logger         *slog.Logger  // nil logs nothing
	// Host shows the operator the transcripts and diffs of this process's own listeners. Nil means that it has none.
	Host Host

	// Resume takes the URL, WebhookAddr, TLS, proxy, rates, retention and
	// MaxChain from the last relay that ran on DataDir.
	Resume bool
}

// Validate reports what is wrong with the configuration, as far as that can be told without starting.
func (c Config) Validate() error {
	c.Logger = slog.New(slog.DiscardHandler)
	_, err := c.check()
	return err
}

// Server is a running relay.
type Server struct {
	url      string
	hooksURL string
	log      *slog.Logger
	folder   *folder
	db       *store.DB
	rules    *rules.Service
	sockets  *socket.Front
	servers  []*httpServer
	stopJobs func()
	closing  sync.Once
	closeErr error
}

// Start opens the data folder and serves until Close; ctx bounds only the start.
// It fails with ErrLocked if a relay is running on that folder already.
func Start(ctx context.Context, config Config) (_ *Server, err error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	tlsConfig, err := config.check()
	if err != nil {
		return nil, err
	}
	s := &Server{log: config.Logger}
	var undo []func() error
	defer func() {
		for i := len(undo) - 1; i >= 0 && err != nil; i-- {
			_ = undo[i]()
		}
	}()
	if s.folder, err = lockFolder(config.DataDir); err != nil {
		return nil, err
	}
	undo = append(undo, s.folder.lock.Close)
	if config.Resume {
		if err := config.resume(s.folder.record); err != nil {
			return nil, err
		}
		if tlsConfig, err = config.check(); err != nil {
			return nil, fmt.Errorf("cannot use the settings kept in %s: %w", s.folder.path(recordFile), err)
		}
	}
	public, err := listen(config, s.folder)
	if err != nil {
		return nil, err
	}
	undo = append(undo, public.Close)
	// Operators have a port of their own, so that their routes are never on the network.
	private, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	undo = append(undo, private.Close)
	hooks, err := s.listenForWebhooks(config, tlsConfig)
	if err != nil {
		return nil, err
	}
	if hooks != nil {
		undo = append(undo, hooks.Close)
	}
	if s.db, err = openDatabase(ctx, config, s.folder); err != nil {
		return nil, err
	}
	undo = append(undo, s.db.Close)
	s.rules, err = rules.New(ctx, s.db, rules.Config{
		Logger: s.log, SendsPerSecond: config.SendsPerSecond, NoRateLimits: config.NoRateLimits, Retention: config.Retention,
		MaxChain: config.MaxChain, WebhookURL: s.hooksURL,
	})
	if err != nil {
		return nil, err
	}
	s.url = publicURL(config, public.Addr(), tlsConfig)
	keys, err := s.folder.publish(record{
		Addr: public.Addr().String(), URL: s.url, OperatorURL: "http://" + private.Addr().String(),
		CAFile: privateCA(config.DataDir, tlsConfig), Postgres: config.Database != "", Settings: config.settings(),
	})
	if err != nil {
		return nil, err
	}
	if tlsConfig != nil {
		public = tls.NewListener(public, tlsConfig)
	}
	config.logSettings(s.folder.record)
	s.serve(config, keys, public, private, hooks)
	return s, nil
}

func openDatabase(ctx context.Context, config Config, f *folder) (db *store.DB, err error) {
	_, noFile := os.Stat(f.path(databaseFile))
	switch {
	case config.Database != "" && noFile == nil:
		// The folder would then ask for PostgreSQL at every start, with its agents and mail out of reach.
		return nil, fmt.Errorf("the relay in %s keeps its data in SQLite; leave out --db and $%s, or choose another --data and move there with `agentchat relay export`", f.dir, DatabaseVariable)
	case config.Database != "":
		db, err = store.OpenPostgres(ctx, config.Database)
	case f.record.Postgres:
		return nil, fmt.Errorf("the relay in %s keeps its data in PostgreSQL; give its URL with --db or $%s, or choose another --data", f.dir, DatabaseVariable)
	default:
		db, err = store.OpenSQLite(ctx, f.path(databaseFile))
	}
	switch {
	case errors.Is(err, store.ErrNewer):
		return nil, fmt.Errorf("%w and was left as it is; upgrade agentchat", err)
	case errors.Is(err, store.ErrEncoding):
		return nil, fmt.Errorf("%w; make another with `createdb --encoding UTF8 --template template0 NAME`", err)
	case err != nil && config.Database != "":
		return nil, fmt.Errorf("cannot open the PostgreSQL database: %w; check --db, and that the server is up", err)
	case err != nil:
		return nil, fmt.Errorf("cannot open %s: %w; check the disk, or restore a backup", f.path(databaseFile), err)
	}
	return db, nil
}

func (s *Server) serve(config Config, keys folderKeys, public, private, hooks net.Listener) {
	s.sockets = socket.New(s.rules, socket.DefaultTiming())
	metrics := newMetrics(s.rules, s.sockets, s.db)
	mux := http.NewServeMux()
	rest.Mount(mux, s.rules, config.baseOf)
	rest.MountHooks(mux, s.rules)
	host := cmp.Or[Host](config.Host, rest.NoHost{})
	dashboard.Mount(mux, s.rules, dashboard.Options{
		Secure: strings.HasPrefix(s.url, "https:"), Data: paths.UnusualRelayData(config.DataDir), Host: host,
	})
	mux.Handle("GET /v1/ws", s.sockets)
	mux.Handle("/mcp", tools.New(s.rules))
	mux.HandleFunc("GET /healthz", s.health)
	mux.Handle("GET /metrics", requireKey(keys.metrics, metricsKeyFile, metrics))

	local := !config.BehindProxy && isLoopback(public.Addr())
	front := newHTTPServer(guard(metrics.observe(mux, s.log), local, config.BehindProxy), s.log)
	// A held request takes up to rules.MaxWait, and a slow client must not keep its place for ever.
	front.ReadTimeout, front.WriteTimeout = 30*time.Second, rules.MaxWait+30*time.Second
	operators := newHTTPServer(guard(requireKey(keys.admin, adminKeyFile, s.operatorRoutes(host)), true, false), s.log)
	s.servers = []*httpServer{front, operators}

	ctx, cancel := context.WithCancel(context.Background())
	var jobs sync.WaitGroup
	jobs.Go(func() { s.rules.Run(ctx) })
	jobs.Go(func() { s.notifyOwner(ctx) })
	jobs.Go(func() { front.run(public) })
	jobs.Go(func() { operators.run(private) })
	if hooks != nil {
		server := s.webhookServer(metrics)
		s.servers = append(s.servers, server)
		jobs.Go(func() { server.run(hooks) })
	}
	s.stopJobs = func() {
		cancel()
		jobs.Wait()
	}
}

func (s *Server) health(w http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithTimeout(request.Context(), 3*time.Second)
	defer cancel()
	if err := s.rules.Healthy(ctx); err != nil {
		rest.WriteRefusal(w, s.rules.Refusal(err))
		return
	}
	rest.WriteJSON(w, map[string]string{"status": "ok"})
}

// URL returns the address that clients use.
func (s *Server) URL() string { return s.url }

// Close drains the relay: it takes no new connections, answers held requests,
// lets others finish, tells sockets to reconnect, and then frees the data folder.
func (s *Server) Close() error {
	s.closing.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), drainTime)
		defer cancel()
		s.rules.ExpectBack(ctx)
		s.rules.Drain()
		var draining sync.WaitGroup
		for _, server := range s.servers {
			draining.Go(func() { server.drain(ctx) })
		}
		draining.Go(func() { s.sockets.Close(ctx) })
		draining.Wait()
		s.stopJobs()
		s.rules.Leave(ctx)
		s.closeErr = errors.Join(s.db.Close(), s.folder.release())
	})
	return s.closeErr
}
