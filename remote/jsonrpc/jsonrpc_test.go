package jsonrpc_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/carriertest"
	"github.com/trawl/trawl/remote/jsonrpc"
)

// serve runs a worker until the test ends, and returns its address.
func serve(t *testing.T, token string, w remote.Worker) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := jsonrpc.Serve(t.Context(), listener, token, w); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(serving.Wait)
	return listener.Addr().String()
}

func dial(t *testing.T, cfg remote.Config, workers ...string) trawl.Fetcher {
	client, err := jsonrpc.Dial(t.Context(), workers, "", cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	fetcher, err := client.Fetcher(remote.Job{Spider: &trawl.Spider{}})
	if err != nil {
		t.Fatal(err)
	}
	return fetcher
}

// held is a fetcher that makes no request, and answers when it is released.
type held struct {
	busy    atomic.Int64
	release chan struct{}
}

func (h *held) Fetch(ctx context.Context, _ *trawl.Request) (*trawl.Response, error) {
	h.busy.Add(1)
	select {
	case <-h.release:
	case <-ctx.Done():
	}
	return &trawl.Response{Status: 200}, nil
}

func TestPythonParser(t *testing.T) {
	t.Parallel()
	parser := testserver.FreeAddr(t)
	carriertest.Python(t, "shop_parser.py", testserver.Port(parser))
	client, err := fetch.New(fetch.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	carriertest.Demo(t, carrier, parser, serve(t, "", remote.Worker{Fetcher: client}))
}

func TestTasksStayWithinCapacity(t *testing.T) {
	release := make(chan struct{})
	small, large := &held{release: release}, &held{release: release}
	var calls atomic.Int64
	counted := func(w remote.Worker) string {
		return testsite.Serve(t, intercepting("http://"+serve(t, "", w), func(message []byte, deliver func([]byte)) {
			if strings.Contains(string(message), `"request"`) {
				calls.Add(1)
			}
			deliver(message)
		})).URL
	}
	fetcher := dial(t, remote.Config{Patience: 5 * time.Minute}, "http://"+testserver.FreeAddr(t),
		counted(remote.Worker{Fetcher: small, Concurrency: 2}), counted(remote.Worker{Fetcher: large, Concurrency: 6}))
	var fetching sync.WaitGroup
	for i := range 20 {
		fetching.Go(func() {
			if _, err := fetcher.Fetch(t.Context(), &trawl.Request{URL: fmt.Sprint("http://site.test/", i), Timeout: time.Hour}); err != nil {
				t.Error(err)
			}
		})
	}
	testsite.Eventually(t, "both workers to be full", func() bool { return small.busy.Load() == 2 && large.busy.Load() == 6 })
	if calls.Load() != 8 {
		t.Errorf("%d tasks were sent to workers with room for 8", calls.Load())
	}
	close(release)
	fetching.Wait()
}

func TestWorkerOfAnotherVersionIsLeftOut(t *testing.T) {
	newer := testsite.Serve(t, testsite.Body("application/json", `{"jsonrpc":"2.0","id":1,"result":{"version":2}}`)).URL
	if _, err := jsonrpc.Dial(t.Context(), []string{newer}, "", remote.Config{}); err == nil || !strings.Contains(err.Error(), "has version 2") {
		t.Errorf("alone, it gave %v", err)
	}
	good := &held{release: make(chan struct{})}
	close(good.release)
	fetcher := dial(t, remote.Config{Patience: time.Minute}, newer, "http://"+serve(t, "", remote.Worker{Fetcher: good}))
	for range 4 {
		if _, err := fetcher.Fetch(t.Context(), &trawl.Request{URL: "http://site.test/"}); err != nil {
			t.Error(err)
		}
	}
}

// outward claims to be open to other machines, and is not.
type outward struct{ net.Listener }

func (outward) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }
func (outward) Close() error   { return nil }

func TestOffLoopbackItNeedsAToken(t *testing.T) {
	if err := jsonrpc.Serve(t.Context(), outward{}, "", remote.Worker{Fetcher: &held{}}); err == nil || !strings.Contains(err.Error(), "needs a token") {
		t.Errorf("the error is %v", err)
	}
}

func TestCalls(t *testing.T) {
	fetcher := &held{}
	parsers := map[string]trawl.Parser{"p": trawl.ParserFunc(func(context.Context, *trawl.Response, *trawl.Output) error { return nil })}
	open, closed := serve(t, "", remote.Worker{Fetcher: fetcher, Parsers: parsers}), serve(t, "token", remote.Worker{Fetcher: fetcher})
	call := func(method, params string) string {
		return `{"jsonrpc":"2.0","id":"x","method":"` + method + `","params":{` + params + `}}`
	}
	const task = `"version":1,"request":{"url":"http://site.test/"`
	for _, c := range []struct {
		addr, header, body string
		status             int
		want               string
	}{
		{open, "", `{"jsonrpc":"2.0","id":7,"method":"describe"}`, 200, `"id":7,"result":{"version":1`},
		{open, "", `{"jsonrpc":"2.0","method":"describe"}`, 204, ""},
		{open, "", `[` + call("describe", "") + `,1]`, 200, `"parsers":["p"]}},{"jsonrpc":"2.0","id":null,"error":{"code":-32600`},
		{open, "", `[]`, 200, "-32600"},
		{open, "", `{"jsonrpc":`, 200, "-32700"},
		{open, "", `{"id":1,"method":"describe"}`, 200, "-32600"},
		{open, "", call("save", ""), 200, "-32601"},
		{open, "", call("fetch", `"version":2`), 200, `-32602,"message":"wrong version`},
		{open, "", call("fetch", `"version":1`), 200, "no request.url"},
		{open, "", call("fetch", task+`},"start_by":"2001-01-01T00:00:00Z"`), 200, `"kind":"expired"`},
		{open, "", call("fetch", task+`,"public_only":true}`), 200, "cannot keep a request from private"},
		{open, "", call("parse", task+`}`), 200, "malformed message"},
		{open, "", call("parse", task+`},"response":{"status":200},"parse":{"parser":"q"}`), 200, "unknown parser"},
		{open, "", call("parse", task+`},"response":{"status":200},"parse":{"parser":"p"}`), 200, `"output":{}`},
		{open, "Origin: http://site.test", call("fetch", task+"}"), 403, "no web page"},
		{open, "Host: site.test", call("fetch", task+"}"), 403, "only to localhost"},
		{closed, "", call("fetch", task+"}"), 401, "token"},
		{closed, "Authorization: Bearer other", call("fetch", task+"}"), 401, "token"},
		{closed, "Authorization: Bearer token", call("describe", ""), 200, `"methods":["fetch"]`},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+c.addr, strings.NewReader(c.body))
		if name, value, ok := strings.Cut(c.header, ": "); name == "Host" {
			request.Host = value
		} else if ok {
			request.Header.Set(name, value)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		if _ = response.Body.Close(); response.StatusCode != c.status || !strings.Contains(string(body), c.want) {
			t.Errorf("%s %s gave %d %s, want %d and %s", c.header, c.body, response.StatusCode, body, c.status, c.want)
		}
	}
	if fetcher.busy.Load() > 0 {
		t.Error("a call that was refused reached the fetcher")
	}

	conn, err := net.Dial("tcp", open)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 200000000\r\n\r\n")
	if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), " 413 ") || !strings.Contains(string(answer), "the limit is 128 MiB") {
		t.Errorf("an oversized call gave %s", answer)
	}
}

func TestSaverPassesOnItemsRejectionsAndRetries(t *testing.T) {
	var got []trawl.Item
	busy := true
	addr := serve(t, "", remote.Worker{Sink: func(context.Context) (trawl.Sink, error) {
		return trawl.SinkFunc(func(_ context.Context, items []trawl.Item) error {
			if busy {
				busy = false
				return &trawl.Error{Reason: "busy", Retry: true}
			}
			if got = append(got, items...); items[len(items)-1].ID == "last" {
				return trawl.Rejections{len(items) - 1: errors.New("unfit")}
			}
			return nil
		}), nil
	}})
	sink, err := jsonrpc.OpenSink(t.Context(), "jsonrpc+http://"+addr, "")
	if err != nil {
		t.Fatal(err)
	}
	defer sink.Close()
	if _, err := sink.Begin(t.Context(), trawl.Delivery{Job: "job", Run: 1}); err != nil {
		t.Fatal(err)
	}
	items := []trawl.Item{
		{Type: "t", ID: "first", Data: []byte(`{"a":"<青>"}`), Change: "changed", ChangedFields: []string{"a"}},
		{Type: "t", ID: "a call of its own", Data: []byte(`{"a":"` + strings.Repeat("x", 4<<20) + `"}`)},
		{Type: "t", ID: "last", Data: []byte(`{}`)},
	}
	if e, ok := errors.AsType[*trawl.Error](sink.Write(t.Context(), items)); !ok || !e.Retry {
		t.Errorf("a busy sink gave %v", e)
	}
	var rejections trawl.Rejections
	if err := sink.Write(t.Context(), items); !errors.As(err, &rejections) || fmt.Sprint(map[int]error(rejections)) != "map[2:unfit]" {
		t.Errorf("the error is %v", err)
	}
	if !slices.EqualFunc(got, items, func(a, b trawl.Item) bool {
		return a.ID == b.ID && string(a.Data) == string(b.Data) && a.Change == b.Change && slices.Equal(a.ChangedFields, b.ChangedFields)
	}) {
		t.Errorf("%d items arrived, or not as they were sent", len(got))
	}
}
