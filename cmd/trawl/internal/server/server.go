// Package server offers a supervisor's jobs on one port: over REST, over gRPC and
// as a dashboard.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/server/problem"
	"github.com/trawl/trawl/cmd/trawl/internal/server/rest"
	"github.com/trawl/trawl/cmd/trawl/internal/server/rpc"
	"github.com/trawl/trawl/cmd/trawl/internal/server/web"
	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
	"github.com/trawl/trawl/internal/conn/guard"
)

const (
	// maxRequest is the size of the largest request body or message.
	maxRequest = 4 << 20
	// drain is how long a shutdown waits for responses in progress.
	drain = 10 * time.Second
)

// Config sets up a Server.
type Config struct {
	Listen string // host and port
	// Token is what clients must send. Without one, Listen must be on loopback.
	Token string
	// Hosts are the names that the server answers to, besides localhost and IP
	// addresses. If there are none and it is not on loopback, it answers to all.
	Hosts []string
	// CertFile and KeyFile, if set, make it speak TLS.
	CertFile, KeyFile string
	// Ready, if set, is called once the server answers.
	Ready func(signInLink string)

	Supervisor supervisor.Config
}

// Server is a port that is open, and has yet to be served.
type Server struct {
	cfg      Config
	listener net.Listener
	tls      *tls.Config
	guard    guard.Guard
	log      *slog.Logger
}

// Listen checks a configuration and opens its port.
func Listen(cfg Config) (*Server, error) {
	s := &Server{cfg: cfg, log: cmp.Or(cfg.Supervisor.Options.Logger, slog.New(slog.DiscardHandler))}
	address, err := net.ResolveTCPAddr("tcp", cfg.Listen)
	if err != nil || cfg.Listen == "" {
		return nil, invalid.Errorf("cannot listen on %q; give a host and port, such as 127.0.0.1:7070", cfg.Listen)
	}
	local := address.IP.IsLoopback()
	if !local && cfg.Token == "" {
		return nil, invalid.Errorf("%s is open to other machines, so it needs a token; leave out --no-token, or listen on 127.0.0.1", cfg.Listen)
	}
	s.guard = guard.Guard{Token: cfg.Token, Hosts: cfg.Hosts, AnyHost: !local && len(cfg.Hosts) == 0, Code: guard.NewSignInCode()}
	if cfg.CertFile != "" || cfg.KeyFile != "" {
		if s.tls, err = TLSConfig(cfg.CertFile, cfg.KeyFile, s.log); err != nil {
			return nil, err
		}
	} else if !local {
		s.log.Warn("without --tls-cert, the token crosses the network as plain text")
	}
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, err
	}
	return s, nil
}

// URL returns the address of the dashboard.
func (s *Server) URL() string { return s.scheme() + s.listener.Addr().String() }

// signInLink returns a link that signs one browser in. Its code is in the
// fragment, which a browser sends to no server or proxy, and never as a Referer.
func (s *Server) signInLink() string {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return s.scheme() + address.String() + "/#/sign-in/" + s.guard.Code.Text()
}

func (s *Server) scheme() string {
	if s.tls != nil {
		return "https://"
	}
	return "http://"
}

// Close gives up the port. Serve does so by itself.
func (s *Server) Close() error { return s.listener.Close() }

// Serve runs a store's jobs and answers requests until ctx ends. It then lets
// responses finish and interrupts the jobs, which the next server continues.
func (s *Server) Serve(ctx context.Context, store *jobs.Store) error {
	defer s.Close()
	meter := newMetrics()
	s.cfg.Supervisor.Meter = meter
	sup, err := supervisor.Start(ctx, store, s.cfg.Supervisor)
	if err != nil {
		return err
	}
	defer sup.Close()
	s.guard.Sessions = store.Frontier()

	// Streams never end by themselves, so they are cancelled.
	streams, endStreams := context.WithCancelCause(context.Background())
	defer endStreams(nil)
	mux := http.NewServeMux()
	rpc.Mount(mux, rpc.Config{Supervisor: sup, Streams: streams, MaxMessage: maxRequest})
	mux.Handle("/", rest.Handler(rest.Config{Supervisor: sup, Guard: s.guard, Metrics: meter.handler(sup.Reports), Streams: streams, MaxBody: maxRequest}))
	server := &http.Server{
		Handler: s.guard.WhileSignedIn(meter.observe(s.log, s.guarded(mux))), TLSConfig: s.tls, Protocols: new(http.Protocols),
		ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)

	failed := make(chan error, 1)
	go func() {
		if s.tls != nil {
			failed <- server.ServeTLS(s.listener, "", "")
		} else {
			failed <- server.Serve(s.listener)
		}
	}()
	s.log.Info("listening", slog.String("url", s.URL()))
	if s.cfg.Ready != nil {
		s.cfg.Ready(s.signInLink())
	}
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	s.log.Info("shutting down")
	endStreams(supervisor.ErrClosing)
	drainCtx, cancel := context.WithTimeout(context.Background(), drain)
	defer cancel()
	if server.Shutdown(drainCtx) != nil {
		s.log.Warn("some responses were interrupted")
	}
	<-failed
	return server.Close()
}

// guarded lets through what the guard admits, with headers that keep a browser
// from running or framing any of it.
func (s *Server) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", web.Policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		err := s.guard.Admit(r)
		if err == nil && !needsNoToken(r.URL.Path) && !isSignIn(r) {
			err = s.guard.Authenticate(w, r)
		}
		if err != nil {
			problem.Write(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isSignIn is true of the route that checks credentials itself.
func isSignIn(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Path == "/v1/session"
}

// needsNoToken is true of the health checks, and what the
// dashboard needs in order to ask for one.
func needsNoToken(path string) bool {
	return path == "/" || path == "/healthz" || path == rpc.HealthCheck || strings.HasPrefix(path, "/static/") && !strings.Contains(path, "..")
}
