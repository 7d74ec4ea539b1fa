// Package apitest lets tests use a server as its clients do.
package apitest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/server/problem"
	trawlv1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// API is a server's API. Its methods fail the test if the server cannot be reached.
type API struct {
	T      testing.TB
	URL    string
	Token  string
	Client *http.Client // http.DefaultClient if nil
}

// Answer is a whole response.
type Answer struct {
	t testing.TB
	*http.Response
	Text string
}

// Open makes a request such as "GET /v1/jobs", with headers given as name, value,
// name, value. The caller reads the body.
func (a API) Open(request, body string, header ...string) *http.Response {
	a.T.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(a.T.Context(), method, a.URL+path, strings.NewReader(body))
	if err != nil {
		a.T.Fatal(err)
	}
	if a.Token != "" {
		req.Header.Set("Authorization", "Bearer "+a.Token)
	}
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	resp, err := cmp.Or(a.Client, http.DefaultClient).Do(req)
	if err != nil {
		a.T.Fatal(err)
	}
	return resp
}

// Do is Open for an answer that must have a status.
func (a API) Do(status int, request, body string, header ...string) Answer {
	a.T.Helper()
	resp := a.Open(request, body, header...)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != status {
		a.T.Fatalf("%s %.200s: %s, want %d: %.2000s (%v)", request, body, resp.Status, status, text, err)
	}
	return Answer{a.T, resp, string(text)}
}

// As reads an answer's JSON.
func As[T any](a Answer) (value T) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.Text), &value); err != nil {
		a.t.Fatalf("%v: %s", err, a.Text)
	}
	return value
}

// Get reads the JSON at a path.
func Get[T any](a API, path string) T {
	a.T.Helper()
	return As[T](a.Do(http.StatusOK, "GET "+path, ""))
}

// Problem reads an answer that must be a problem document.
func (a Answer) Problem() problem.Problem {
	a.t.Helper()
	p := As[problem.Problem](a)
	if a.Header.Get("Content-Type") != problem.MediaType || p.Status != a.StatusCode || p.Title == "" || p.Detail == "" {
		a.t.Fatalf("not a problem document: %v %s", a.Header, a.Text)
	}
	return p
}

// Job returns the JSON of a job that crawls from start without delay, with more members.
func Job(name, start string, more ...string) string {
	return fmt.Sprintf(`{%s}`, strings.Join(append([]string{fmt.Sprintf(`"name":%q,"urls":[%q],"limits":{"delay":"0s"}`, name, start)}, more...), ","))
}

// Create makes a job.
func (a API) Create(body string) engine.Status {
	a.T.Helper()
	return As[engine.Status](a.Do(http.StatusCreated, "POST /v1/jobs", body))
}

// Move does an action that must be allowed, and returns the state after it.
func (a API) Move(job, action string) string {
	a.T.Helper()
	return As[engine.Status](a.Do(http.StatusOK, "POST /v1/jobs/"+job+"/"+action, "")).State
}

// Status returns where a job stands.
func (a API) Status(job string) engine.Status {
	a.T.Helper()
	return Get[engine.Status](a, "/v1/jobs/"+job)
}

// Until waits for a job's status to meet a condition.
func (a API) Until(job, what string, condition func(engine.Status) bool) engine.Status {
	a.T.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if status := a.Status(job); condition(status) {
			return status
		} else if time.Now().After(deadline) {
			a.T.Fatalf("gave up waiting for %s: %+v", what, status)
		}
	}
}

// Await waits for a job to be in a state.
func (a API) Await(job, state string) engine.Status {
	a.T.Helper()
	return a.Until(job, "the state "+state, func(s engine.Status) bool { return s.State == state })
}

// Items pages through a job's items.
func (a API) Items(job string, limit int) (all []trawl.Item) {
	a.T.Helper()
	for cursor := ""; ; {
		batch := Get[jobs.ItemBatch](a, fmt.Sprintf("/v1/jobs/%s/items?limit=%d&cursor=%s", job, limit, url.QueryEscape(cursor)))
		all = append(all, batch.Items...)
		cursor = batch.Next
		if cursor == "" {
			return all
		}
	}
}

// RPC returns a client that speaks gRPC.
func (a API) RPC() trawlv1.JobServiceClient {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	a.T.Cleanup(transport.CloseIdleConnections)
	client := cmp.Or(a.Client, &http.Client{Transport: transport})
	return trawlv1.NewJobServiceClient(connect.NewClient(connecthttp.NewTransport(bearer{client, a.Token}, a.URL, connecthttp.WithGRPC())))
}

type bearer struct {
	client *http.Client
	token  string
}

func (b bearer) Do(req *http.Request) (*http.Response, error) {
	if b.token != "" {
		req.Header.Set("Authorization", "Bearer "+b.token)
	}
	return b.client.Do(req)
}

// Site is a testsite.Tree whose later half does not answer until Release, so that a
// job is sure to be in mid-run.
type Site struct {
	*testsite.Site
	Start   string
	Release func()
	pages   int
}

// HeldSite starts a Site.
func HeldSite(t testing.TB, pages int) Site {
	released := make(chan struct{})
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n, _ := strconv.Atoi(r.URL.Path[1:]); n >= pages/2 {
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
		testsite.Tree(pages)(w, r)
	}))
	return Site{site, site.URL + "/0", sync.OnceFunc(func() { close(released) }), pages}
}

// HasEachOnce fails the test unless urls are the site's pages.
func (s Site) HasEachOnce(t testing.TB, urls []string) {
	t.Helper()
	seen := map[string]int{}
	for _, url := range urls {
		seen[url]++
	}
	for page := range s.pages {
		if url := s.URL + "/" + strconv.Itoa(page); seen[url] != 1 || len(urls) != s.pages {
			t.Fatalf("%s is there %d times, among %d items for %d pages", url, seen[url], len(urls), s.pages)
		}
	}
}

// URLs returns the URL of each item.
func URLs(items []trawl.Item) (urls []string) {
	for _, item := range items {
		urls = append(urls, item.URL)
	}
	return urls
}
