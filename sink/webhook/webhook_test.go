package webhook_test

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
	"github.com/trawl/trawl/sink/webhook"
)

var open = outboxtest.Opener(webhook.Open)

func TestMain(m *testing.M) { sinktest.Main(m, open) }

// endpoint keeps the items that are posted to it, by the last part of the path. It
// takes requests of up to 2 MiB.
type endpoint struct {
	addr   string
	server *http.Server
	// judge, if set, returns the status for a request.
	judge func(w http.ResponseWriter, r *http.Request, body []byte, items []trawl.Item) int

	mu    sync.Mutex
	items map[string][]trawl.Item
}

func (e *endpoint) Start(t testing.TB) {
	if e.addr == "" {
		e.addr, e.items = testserver.FreeAddr(t), map[string][]trawl.Item{}
		t.Cleanup(e.Kill)
	}
	listener, err := net.Listen("tcp", e.addr)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: e}
	e.server = server
	go func() { _ = server.Serve(listener) }()
}

func (e *endpoint) Kill() { _ = e.server.Close() }

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	e.mu.Lock()
	defer e.mu.Unlock()
	var batch struct{ Items []trawl.Item }
	status := http.StatusOK
	switch {
	case len(body) > 2<<20:
		status = http.StatusRequestEntityTooLarge
	case json.Unmarshal(body, &batch) != nil || r.Header.Get("Content-Type") != "application/json":
		status = http.StatusUnsupportedMediaType
	case e.judge != nil:
		status = e.judge(w, r, body, batch.Items)
	}
	if w.WriteHeader(status); status == http.StatusOK {
		name := path.Base(r.URL.Path)
		e.items[name] = append(e.items[name], batch.Items...)
	} else {
		fmt.Fprintf(w, "Cannot POST %s\x1b[2J", r.URL)
	}
}

func (e *endpoint) fresh(*testing.T) string {
	return "webhook+http://" + e.addr + "/s3cr3t/" + rand.Text()
}

func (e *endpoint) read(_ *testing.T, destination string) []trawl.Item {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.items[path.Base(destination)])
}

func TestConformance(t *testing.T) {
	e := &endpoint{}
	e.Start(t)
	sinktest.Run(t, sinktest.Backend{Open: open, Fresh: e.fresh, Read: e.read, Stream: true, Server: e, Refused: outboxtest.Text(3 << 20)})
}

func TestAddresses(t *testing.T) {
	base := "webhook+http://" + testserver.FreeAddr(t) + "/s3cr3t"
	outboxtest.Malformed(t, open, map[string]string{
		base + "#secret=":               `"secret" is empty`,
		base + "#secret=whsec_s3cr3t!":  "base64",
		base + "#secrt=s3cr3t":          `unknown option "secrt"`,
		base + "#s3cr3t":                "name=value",
		base + "#events=items,done":     `events has "done"`,
		base + "#batch=0":               "above 0",
		base + "#token=s3cr3t%0D%0AX:y": "line break",
		base + "\n":                     "control character",
		base + "?secret=s3cr3t":         "#secret=",
		"webhook+http:///s3cr3t":        "HOST",
	})
	outboxtest.Unusable(t, open, map[string]string{base: "refused", base + "#probe=false": "refused"})
}

func TestSignature(t *testing.T) {
	var ids []string
	e := &endpoint{judge: func(_ http.ResponseWriter, r *http.Request, body []byte, _ []trawl.Item) int {
		id, mac := r.Header.Get("webhook-id"), hmac.New(sha256.New, []byte("s3cr3t+key"))
		fmt.Fprintf(mac, "%s.%s.%s", id, r.Header.Get("webhook-timestamp"), body)
		if r.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) || r.URL.RawQuery != "a=b+c" {
			return http.StatusUnauthorized
		}
		ids = append(ids, id)
		return http.StatusOK
	}}
	e.Start(t)
	base := e.fresh(t) + "?a=b+c"
	for _, secret := range []string{"s3cr3t+key", "whsec_" + base64.StdEncoding.EncodeToString([]byte("s3cr3t+key"))} {
		outboxtest.Deliver(t, outboxtest.Open(t, open, base+"#batch=2&secret="+secret), sinktest.Items(0, 3), nil)
	}
	outboxtest.Unusable(t, open, map[string]string{base: "401", base + "#secret=s3cr3t-not": "401"})
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(ids) != 6 || !slices.Equal(ids[:3], ids[3:]) || ids[1] == ids[2] {
		t.Errorf("a probe and two requests, made twice, had the ids %q", ids)
	}
}

func TestRefusedItemsAreFound(t *testing.T) {
	e := &endpoint{judge: func(_ http.ResponseWriter, _ *http.Request, body []byte, items []trawl.Item) int {
		if len(items) == 0 || strings.Contains(string(body), `"Page 17"`) || strings.Contains(string(body), `"Page 250"`) {
			return http.StatusUnprocessableEntity
		}
		return http.StatusOK
	}}
	e.Start(t)
	destination := e.fresh(t)
	outboxtest.Unusable(t, open, map[string]string{destination: "#probe=false"})
	sink := outboxtest.Open(t, open, destination+"#probe=false")
	outboxtest.Deliver(t, sink, sinktest.Items(0, 300), map[int]string{17: "422", 250: `"Cannot POST xxxxx\x1b[2J"`})
	outboxtest.Count(t, e.read(t, destination), 298)
}

func TestRateLimitedEndpointGetsEachItemOnce(t *testing.T) {
	requests := 0
	e := &endpoint{judge: func(http.ResponseWriter, *http.Request, []byte, []trawl.Item) int {
		if requests++; requests%4 == 0 {
			return http.StatusTooManyRequests
		}
		return http.StatusOK
	}}
	e.Start(t)
	destination := e.fresh(t)
	outboxtest.Deliver(t, outboxtest.Open(t, open, destination+"#batch=1"), sinktest.Items(0, 10), nil)
	outboxtest.Count(t, e.read(t, destination), 10)
}

func TestStatuses(t *testing.T) {
	for status, retry := range map[int]bool{301: false, 307: false, 401: false, 404: false, 408: true, 429: true, 500: true, 503: true} {
		var posts atomic.Int32
		e := &endpoint{judge: func(w http.ResponseWriter, _ *http.Request, _ []byte, items []trawl.Item) int {
			if len(items) == 0 {
				return http.StatusOK
			}
			posts.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.Header().Set("Retry-After", "600")
			return status
		}}
		e.Start(t)
		sink := outboxtest.Open(t, open, e.fresh(t))
		err := sink.Write(t.Context(), sinktest.Items(0, 2))
		if err == nil || outboxtest.Retries(err) != retry || !strings.Contains(err.Error(), fmt.Sprint("HTTP ", status)) {
			t.Errorf("on %d, Write gave %v; want a retry: %v", status, err, retry)
		}
		if retry && !outboxtest.Retries(sink.Write(t.Context(), sinktest.Items(0, 2))) || posts.Load() != 1 {
			t.Errorf("on %d with Retry-After, there were %d requests", status, posts.Load())
		}
	}
}

func TestSilentEndpoint(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-r.Context().Done():
		case <-time.After(time.Minute):
		}
	}))
	defer server.Close()
	if _, err := open(t.Context(), "webhook+"+server.URL+"#timeout=50ms"); !outboxtest.Retries(err) || !strings.Contains(err.Error(), "no answer in 50ms") {
		t.Errorf("Open gave %v", err)
	}
}

func TestTLSAndToken(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cr3t" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644); err != nil {
		t.Fatal(err)
	}
	base := "webhook+" + server.URL
	outboxtest.Deliver(t, outboxtest.Open(t, open, base+"#token=s3cr3t&ca_certs="+ca), sinktest.Items(0, 1), nil)
	outboxtest.Unusable(t, open, map[string]string{base + "#token=s3cr3t": "unknown authority", base + "#token=s3cr3t-not&ca_certs=" + ca: "401"})
}
