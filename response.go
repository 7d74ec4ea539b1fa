package trawl

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/charset"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/knownlinks"
	"github.com/trawl/trawl/internal/web/referrer"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Response is a fetched page. Its methods do their work on first use, so no
// tree is built unless Find or XPath is called. It is for one goroutine at a time.
type Response struct {
	Request   *Request // the request that it answers, after any redirects
	URL       string   // where redirects ended
	Status    int
	Header    http.Header
	FetchedAt time.Time
	// Body has any content coding removed. The engine reuses its memory once the
	// parser has returned: copy it to keep it.
	Body []byte
	// Charset, if set, overrides the encoding that the page declares. It is a label
	// such as "gbk", and must be set before any method is called.
	Charset string

	// Parser may be set by a fetcher that has had the page parsed elsewhere. It
	// stands in for the spider's, and its output is checked like any other.
	Parser Parser
	// Took may be set by a fetcher that spends time of its own, on the way to a worker
	// or in a browser, to how long the host alone took. The host's pace follows it.
	Took time.Duration
	// LinksListed says that the parser took all of the page's links, so that NoFollow
	// applies to them. Links sets it, and so does a Parser that stands in for one which did.
	LinksListed bool
	// KnownNoFollow may be set by a Parser that stands in for another, if the page had
	// asked that its links not be followed. NoFollow then reports true.
	KnownNoFollow bool
	// File may be set by a fetcher that has saved the body, to the file's path. An
	// incremental run fetches the page again if that file is gone.
	File string
	// Private is set by a fetcher that got the response from a private address. The
	// page's links and redirects may then lead to such addresses too.
	Private bool
	// Partial may be set by a fetcher that has left out a part of the page, to say why. The
	// page is parsed, and the run is incomplete.
	Partial string
	// ActionsDone is set on a redirect that a browser has made after so many of the
	// request's actions. The others are done where it leads.
	ActionsDone int
	// Storage may be set by a browser to what the page has left there. The engine gives it
	// to the page where a redirect leads, and may give it to the run's later pages.
	Storage *Storage

	text     []byte
	encoding string
	outline  *dom.Outline
	directed *dom.Outline
	base     *weburl.Base
	resolved int // bytes of URL that Resolve has worked through
	tree     *Selection
	meter    *work.Meter        // while a parser runs
	known    *knownlinks.Filter // likewise
	err      error
}

// MediaType returns the Content-Type in lower case without its parameters, or
// what the body looks like if the server gave none.
func (r *Response) MediaType() string {
	return dom.MediaType(r.Header.Get("Content-Type"), r.Body)
}

// IsHTML reports whether the response is HTML or XHTML.
func (r *Response) IsHTML() bool { return dom.IsHTML(r.MediaType()) }

// Text returns the body decoded to UTF-8.
func (r *Response) Text() string { return string(r.UTF8()) }

// UTF8 is Text without the copy. Like Body, it is not to be changed or kept.
func (r *Response) UTF8() []byte {
	if r.encoding == "" {
		if r.Charset != "" && charset.Lookup(r.Charset) == "" {
			r.fail(&Error{Reason: "unknown charset", Err: fmt.Errorf("%q", r.Charset)})
		}
		r.text, r.encoding = charset.Decode(r.Body, r.Header.Get("Content-Type"), r.Charset)
	}
	return r.text
}

func (r *Response) scanned() *dom.Outline {
	if r.outline == nil {
		r.outline = new(dom.Outline)
		if r.IsHTML() {
			*r.outline = dom.Scan(r.UTF8())
		}
	}
	return r.outline
}

// directives is scanned for a caller that needs neither the title nor the links.
func (r *Response) directives() *dom.Outline {
	if r.outline != nil || !r.IsHTML() {
		return r.scanned()
	}
	if r.directed == nil {
		r.directed = new(dom.ScanDirectives(r.UTF8()))
	}
	return r.directed
}

// Title returns the page's title as document.title has it.
func (r *Response) Title() string { return r.scanned().Title }

// NoFollow reports whether the page asks, in a robots <meta> or an
// X-Robots-Tag header, that its links not be followed. The engine obeys it for
// a parser that calls Links, in the requests that lead to that parser again.
func (r *Response) NoFollow() bool {
	return r.KnownNoFollow || slices.ContainsFunc(r.Header["X-Robots-Tag"], dom.SaysNoFollow) || r.directives().NoFollow
}

// ReferrerPolicy returns the [Request.ReferrerPolicy] that the page asks for, in a
// Referrer-Policy header or a <meta name=referrer>. The engine obeys it.
func (r *Response) ReferrerPolicy() string {
	policy := referrer.Policy(referrer.Default, r.Header["Referrer-Policy"]...)
	return referrer.Policy(policy, r.directives().Referrer)
}

// Find returns the elements that match a CSS selector.
func (r *Response) Find(css string) Selection { return r.document().Find(css) }

// XPath returns what an XPath 1.0 expression selects.
func (r *Response) XPath(expr string) Selection { return r.document().XPath(expr) }

func (r *Response) document() Selection {
	if r.tree == nil {
		r.tree = &Selection{page: r}
		var root dom.Node
		var err error
		if stopped := r.meter.Do(func() { root, err = dom.Parser{Meter: r.meter}.ParseAs(r.MediaType(), r.UTF8()) }); stopped != nil {
			r.fail(limitError(stopped))
		} else if err != nil {
			r.fail(&Error{Reason: "unreadable HTML", Err: err})
		} else {
			r.tree.nodes = []dom.Node{root}
		}
	}
	return *r.tree
}

// Err returns the first problem that a method met, such as a bad selector. The
// engine fails the page with it, so a parser need not check.
func (r *Response) Err() error { return r.err }

func (r *Response) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}
