package server

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

// metrics counts what a server does. No label takes a value that a client or a
// site chooses, such as a job's name or a host, so the number of series is fixed.
type metrics struct {
	registry              *prometheus.Registry
	pages, runs, requests *prometheus.CounterVec
	items                 prometheus.Counter
	seconds               *prometheus.HistogramVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &metrics{
		registry: registry,
		pages:    counters("trawl_pages_total", "Pages that got an outcome in the jobs that this server ran.", "outcome"),
		runs:     counters("trawl_runs_total", "Runs that ended or were halted on this server.", "state"),
		requests: counters("trawl_api_requests_total", "Requests to this server.", "route", "code"),
		items:    factory.NewCounter(prometheus.CounterOpts{Name: "trawl_items_total", Help: "Items found by the jobs that this server ran."}),
		seconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "trawl_api_request_seconds", Help: "Time to answer a request.", Buckets: []float64{.005, .05, .5, 5},
		}, []string{"route"}),
	}
	// A series that is there from the start has a rate from its first event.
	m.Progressed(engine.Counts{}, engine.Counts{})
	for _, state := range []frontier.State{frontier.Finished, frontier.Failed, frontier.Stopped, frontier.Interrupted} {
		m.runs.WithLabelValues(string(state))
	}
	return m
}

func (m *metrics) Progressed(before, after engine.Counts) {
	for outcome, n := range map[string]int64{
		"done": after.Done - before.Done, "missing": after.Missing - before.Missing,
		"failed": after.Failed - before.Failed, "skipped": after.Skipped - before.Skipped,
	} {
		m.pages.WithLabelValues(outcome).Add(float64(max(n, 0)))
	}
	m.items.Add(float64(max(after.Items-before.Items, 0)))
}

func (m *metrics) Ended(state string) { m.runs.WithLabelValues(state).Inc() }

func (m *metrics) handler(reports *supervisor.Reports) http.Handler {
	m.registry.MustRegister(storeGauges{
		reports: reports,
		states:  prometheus.NewDesc("trawl_jobs", "Jobs in the store, by the state of their latest run.", []string{"state"}, nil),
		pending: prometheus.NewDesc("trawl_pages_pending", "Pages of the store's unfinished runs that have no outcome yet.", []string{"state"}, nil),
	})
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// storeGauges reads the store at each scrape.
type storeGauges struct {
	reports         *supervisor.Reports
	states, pending *prometheus.Desc
}

func (g storeGauges) Describe(to chan<- *prometheus.Desc) { to <- g.states; to <- g.pending }

func (g storeGauges) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	jobs, err := g.reports.List(ctx)
	if err != nil {
		to <- prometheus.NewInvalidMetric(g.states, err)
		return
	}
	inState := map[frontier.State]float64{}
	var queued, active int64
	for _, job := range jobs {
		state := frontier.State(job.State)
		inState[state]++
		if !state.Final() {
			queued += job.Counts.Queued
			active += job.Counts.Active
		}
	}
	for _, state := range append(frontier.Unfinished(), frontier.Interrupted, frontier.Stopped, frontier.Finished, frontier.Failed) {
		to <- prometheus.MustNewConstMetric(g.states, prometheus.GaugeValue, inState[state], string(state))
	}
	to <- prometheus.MustNewConstMetric(g.pending, prometheus.GaugeValue, float64(queued), "queued")
	to <- prometheus.MustNewConstMetric(g.pending, prometheus.GaugeValue, float64(active), "active")
}

// observe counts and logs each request, under the pattern of the route that took it.
func (m *metrics) observe(log *slog.Logger, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, answer := time.Now(), &statusWriter{ResponseWriter: w}
		next.ServeHTTP(answer, r)
		route, status, took := cmp.Or(r.Pattern, "none"), cmp.Or(answer.status, http.StatusOK), time.Since(began)
		m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
		m.seconds.WithLabelValues(route).Observe(took.Seconds())
		level := slog.LevelDebug
		if status == http.StatusInternalServerError {
			level = slog.LevelError
		}
		log.LogAttrs(r.Context(), level, "request", slog.String("method", r.Method), slog.String("path", r.URL.Path),
			slog.Int("status", status), slog.Duration("took", took), slog.String("from", r.RemoteAddr))
	})
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = cmp.Or(w.status, status)
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
