package trawl

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"
)

// Request is a page to get and what to do with it. It is plain data, so that
// it can be stored and sent to another machine.
//
// Two requests are the same page if they have the same method, canonical URL,
// body, parser, actions and capture. The first one wins, unless their Distinct args
// differ. A URL loses its fragment, except for a route such as "#/shop" with Render.
type Request struct {
	URL    string      `json:"url,omitempty"`    // in a parser's output, it may be relative to the page
	Method string      `json:"method,omitempty"` // GET if empty
	Header http.Header `json:"header,omitempty"`
	Body   []byte      `json:"body,omitempty"`

	// Parser names the spider's parser for the response. In a parser's output,
	// an empty name means that parser again, with its args unless Args is set.
	Parser string `json:"parser,omitempty"`
	// Args is JSON for the parser; see [Typed].
	Args json.RawMessage `json:"args,omitempty"`
	// Distinct names the args that make this a page of its own.
	Distinct []string `json:"distinct,omitempty"`
	// Priority orders the requests to one host: higher goes first.
	Priority int `json:"priority,omitempty"`

	// Sitemap says that the URL is a sitemap or a feed. It is no page itself: the
	// URLs that it lists are requested at its depth, with its parser and args.
	Sitemap bool `json:"sitemap,omitempty"`
	// Render asks for the page as a browser has it once its scripts have run and,
	// if WaitFor is a CSS selector, once that matches. It takes a fetcher that can.
	Render  bool   `json:"render,omitempty"`
	WaitFor string `json:"wait_for,omitempty"`
	// Actions are done in the browser before the page is read. Capture is a regular
	// expression: the parser then gets no document, but a JSON array of the answers that
	// the page has loaded from URLs that match. Each implies Render.
	Actions []Action `json:"actions,omitempty"`
	Capture string   `json:"capture,omitempty"`
	// Worker is a label that asks for a worker which has it. A crawl without
	// workers disregards it.
	Worker string `json:"worker,omitempty"`
	// Secrets tells the spider's Wrap which placeholders in the URL, header and body
	// it may fill in when the request is sent. Their values are never stored.
	Secrets []string `json:"secrets,omitempty"`
	// ReferrerPolicy limits the Referer that the engine sends: "no-referrer", "same-origin" or
	// "strict-origin". If it is empty, the policy of the page that gave the request applies.
	ReferrerPolicy string `json:"referrer_policy,omitempty"`

	// BodyTo is for middleware. If it is set, a fetcher that can streams the decoded
	// body of a 2xx response there, and leaves Response.Body empty.
	BodyTo io.Writer `json:"-"`

	// The engine sets the rest for the fetcher and the parser.

	Purpose Purpose `json:"-"`

	Depth    int           `json:"depth,omitempty"`     // links from a start URL
	Timeout  time.Duration `json:"timeout,omitempty"`   // the engine ends the fetch's context after this long
	Delay    time.Duration `json:"delay,omitempty"`     // the host's, which a fetcher that queues requests must keep
	MaxBody  int64         `json:"max_body,omitempty"`  // a longer decoded body is an error
	CutBody  bool          `json:"cut_body,omitempty"`  // ... or is cut at MaxBody, as robots.txt is
	HTMLOnly bool          `json:"html_only,omitempty"` // other bodies need not be downloaded
	KeepPDF  bool          `json:"keep_pdf,omitempty"`  // with HTMLOnly, a PDF is downloaded too
	// Private says which addresses the fetcher may connect to.
	Private PrivateAccess `json:"-"`
	// Storage is what a browser must have for the URL's origin before the page's scripts run.
	Storage *Storage `json:"-"`
}

// Purpose says why a request is made, for fetchers and middleware that treat some differently.
type Purpose int

// The purposes of a request.
const (
	ForPage   Purpose = iota // a page or a sitemap
	ForRobots                // a site's robots.txt, or where it redirects to
	ForLogin                 // a request of [Spider.Login]
	ForProbe                 // to see whether a host is up
)

// A Fetcher makes one request, within the life of ctx, and follows no
// redirect: the engine checks each hop. A response of any status is no error.
// An error is retried unless it is an [Error] that says otherwise. Fetch is
// called concurrently.
type Fetcher interface {
	Fetch(ctx context.Context, req *Request) (*Response, error)
}

// FetcherFunc makes a function a [Fetcher].
type FetcherFunc func(ctx context.Context, req *Request) (*Response, error)

// Fetch calls f.
func (f FetcherFunc) Fetch(ctx context.Context, req *Request) (*Response, error) { return f(ctx, req) }
