package relay

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"sync"
	"time"

	prometheus "github.com/VictoriaMetrics/metrics"

	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/socket"
	"github.com/agentchat-go/agentchat/relay/store"
)

const metricPrefix = "agentchat_relay_"

// latencyBuckets are in seconds. The last holds a request that waited as long as it may.
var latencyBuckets = [...]float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60}

// metrics serves Prometheus's text format. Prometheus's own client would spend a
// millisecond on setting itself up in every command and hook; this library spends a quarter of that.
type metrics struct {
	rules   *rules.Service
	sockets *socket.Front
	db      *store.DB
	started time.Time
	routes  *prometheus.Set
	series  sync.Map // of each outcome, so that a request formats no name
}

type outcome struct {
	route  string
	status int
}

type series struct {
	requests *prometheus.Counter
	seconds  *prometheus.PrometheusHistogram
}

func newMetrics(service *rules.Service, sockets *socket.Front, db *store.DB) *metrics {
	prometheus.ExposeMetadata(true)
	return &metrics{rules: service, sockets: sockets, db: db, started: time.Now(), routes: prometheus.NewSet()}
}

// observe counts and logs requests by their route's pattern. A path or a query could hold an agent's words.
func (m *metrics) observe(mux *http.ServeMux, log *slog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		started, recorder := time.Now(), &statusRecorder{ResponseWriter: w}
		mux.ServeHTTP(recorder, request)
		took, status := time.Since(started), cmp.Or(recorder.status, http.StatusOK)
		counted := m.seriesOf(outcome{request.Pattern, status})
		counted.requests.Inc()
		counted.seconds.Update(took.Seconds())
		log.LogAttrs(request.Context(), slog.LevelDebug, "request", slog.String("route", request.Pattern),
			slog.Int("status", status),
			slog.Duration("took", took), slog.String("from", request.RemoteAddr),
			slog.String("id", w.Header().Get("X-Request-Id")))
	})
}

func (m *metrics) seriesOf(o outcome) series {
	if known, ok := m.series.Load(o); ok {
		return known.(series)
	}
	requests := fmt.Sprintf(`%srequests_total{route=%q,status="%d"}`, metricPrefix, o.route, o.status)
	seconds := fmt.Sprintf(`%srequest_seconds{route=%q}`, metricPrefix, o.route)
	created := series{
		m.routes.GetOrCreateCounter(requests), m.routes.GetOrCreatePrometheusHistogramExt(seconds, latencyBuckets[:]),
	}
	m.series.Store(o, created)
	return created
}

func (m *metrics) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	gauge := func(name string, value int64) { prometheus.WriteGaugeUint64(w, metricPrefix+name, uint64(value)) }
	counter := func(name string, value int64) { prometheus.WriteCounterUint64(w, metricPrefix+name, uint64(value)) }
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	gauge("start_time_seconds", m.started.Unix())
	gauge("sockets", int64(m.sockets.Count()))
	gauge("goroutines", int64(runtime.NumGoroutine()))
	gauge("memory_bytes", int64(memory.Sys-memory.HeapReleased))
	counter("messages_total", m.rules.MessagesStored.Load())
	counter("timers_fired_total", m.rules.TimersFired.Load())
	counter("statements_total", m.db.Statements())
	counter("storage_errors_total", m.rules.StorageErrors.Load())
	m.routes.WritePrometheus(w)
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
