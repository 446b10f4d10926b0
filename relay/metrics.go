package relay

import (
	"cmp"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/socket"
)

type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
}

func newMetrics(service *rules.Service, sockets *socket.Front) *metrics {
	const prefix = "agentchat_relay_"
	counter := func(name, help string, count *atomic.Int64) prometheus.Collector {
		return prometheus.NewCounterFunc(prometheus.CounterOpts{Name: prefix + name, Help: help}, func() float64 { return float64(count.Load()) })
	}
	m := &metrics{
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + "requests_total", Help: "Requests answered."}, []string{"route", "status"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "request_seconds", Help: "Time to answer, with any wait that the client asked for.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
		}, []string{"route"}),
	}
	m.registry.MustRegister(m.requests, m.seconds,
		counter("messages_total", "Messages that agents sent through this node.", &service.MessagesStored),
		counter("timers_fired_total", "Timers that this node ran.", &service.TimersFired),
		counter("storage_errors_total", "Failures of the database.", &service.StorageErrors),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + "sockets", Help: "Open sockets on this node."}, func() float64 { return float64(sockets.Count()) }),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// observe counts and logs requests by their route's pattern. A path or a query could hold an agent's words.
func (m *metrics) observe(mux *http.ServeMux, log *slog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		started, recorder := time.Now(), &statusRecorder{ResponseWriter: w}
		mux.ServeHTTP(recorder, request)
		took, status := time.Since(started), cmp.Or(recorder.status, http.StatusOK)
		m.requests.WithLabelValues(request.Pattern, strconv.Itoa(status)).Inc()
		m.seconds.WithLabelValues(request.Pattern).Observe(took.Seconds())
		log.LogAttrs(request.Context(), slog.LevelDebug, "request", slog.String("route", request.Pattern), slog.Int("status", status),
			slog.Duration("took", took), slog.String("from", request.RemoteAddr), slog.String("id", w.Header().Get("X-Request-Id")))
	})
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
