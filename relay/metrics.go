package relay

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/socket"
)

// latencyBuckets are in seconds. The last holds a request that waited as long as it may.
var latencyBuckets = [...]float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60}

// metrics writes Prometheus's text format itself. Its client library sets itself
// up in every process, which adds 3 MB to an idle listener in the same binary.
type metrics struct {
	rules   *rules.Service
	sockets *socket.Front
	started time.Time

	mu     sync.Mutex
	routes map[string]*routeMetrics
}

type routeMetrics struct {
	byStatus map[int]int64
	within   [len(latencyBuckets)]int64
	count    int64
	seconds  float64
}

func newMetrics(service *rules.Service, sockets *socket.Front) *metrics {
	return &metrics{rules: service, sockets: sockets, started: time.Now(), routes: map[string]*routeMetrics{}}
}

// observe counts and logs requests by their route's pattern. A path or a query could hold an agent's words.
func (m *metrics) observe(mux *http.ServeMux, log *slog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		started, recorder := time.Now(), &statusRecorder{ResponseWriter: w}
		mux.ServeHTTP(recorder, request)
		took, status := time.Since(started), cmp.Or(recorder.status, http.StatusOK)
		m.record(request.Pattern, status, took.Seconds())
		log.LogAttrs(request.Context(), slog.LevelDebug, "request", slog.String("route", request.Pattern), slog.Int("status", status),
			slog.Duration("took", took), slog.String("from", request.RemoteAddr), slog.String("id", w.Header().Get("X-Request-Id")))
	})
}

func (m *metrics) record(pattern string, status int, seconds float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	route := m.routes[pattern]
	if route == nil {
		route = &routeMetrics{byStatus: map[int]int64{}}
		m.routes[pattern] = route
	}
	route.byStatus[status]++
	route.count++
	route.seconds += seconds
	for i, bound := range latencyBuckets {
		if seconds <= bound {
			route.within[i]++
		}
	}
}

func (m *metrics) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	var out bytes.Buffer
	family := func(name, kind, help string) string {
		name = "agentchat_relay_" + name
		fmt.Fprintf(&out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
		return name
	}
	single := func(name, kind, help string, value int64) { fmt.Fprintln(&out, family(name, kind, help), value) }
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	single("start_time_seconds", "gauge", "When this node started.", m.started.Unix())
	single("sockets", "gauge", "Open sockets on this node.", int64(m.sockets.Count()))
	single("goroutines", "gauge", "Goroutines on this node.", int64(runtime.NumGoroutine()))
	single("memory_bytes", "gauge", "Memory that the Go runtime holds.", int64(memory.Sys-memory.HeapReleased))
	single("messages_total", "counter", "Messages that agents sent through this node.", m.rules.MessagesStored.Load())
	single("timers_fired_total", "counter", "Timers that this node ran.", m.rules.TimersFired.Load())
	single("storage_errors_total", "counter", "Failures of the database.", m.rules.StorageErrors.Load())

	m.mu.Lock()
	patterns := slices.Sorted(maps.Keys(m.routes))
	name := family("requests_total", "counter", "Requests answered.")
	for _, pattern := range patterns {
		for _, status := range slices.Sorted(maps.Keys(m.routes[pattern].byStatus)) {
			fmt.Fprintf(&out, "%s{route=%q,status=\"%d\"} %d\n", name, pattern, status, m.routes[pattern].byStatus[status])
		}
	}
	name = family("request_seconds", "histogram", "Time to answer, with any wait that the client asked for.")
	for _, pattern := range patterns {
		route := m.routes[pattern]
		for i, bound := range latencyBuckets {
			fmt.Fprintf(&out, "%s_bucket{route=%q,le=\"%g\"} %d\n", name, pattern, bound, route.within[i])
		}
		fmt.Fprintf(&out, "%[1]s_bucket{route=%[2]q,le=\"+Inf\"} %[3]d\n%[1]s_count{route=%[2]q} %[3]d\n%[1]s_sum{route=%[2]q} %[4]g\n",
			name, pattern, route.count, route.seconds)
	}
	m.mu.Unlock()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = out.WriteTo(w) // a scraper that has gone needs no answer
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController reach the connection.
func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
