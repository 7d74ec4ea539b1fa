package trawl

import (
	"context"
	"iter"
	"net/http"
	"time"
)

// Spider says what to crawl and how to read it.
type Spider struct {
	// Name is the name of its job. If empty, one is derived from the start URLs.
	Name string

	// Start holds the first requests.
	Start []Request
	// StartParser takes the start requests that name no parser. If it is empty,
	// they go to the parser called "page", or to the only one there is.
	StartParser string
	// MoreStart, if set, yields further start requests, for lists too long to
	// hold in memory. It is read more than once and must yield the same each
	// time. An error from it means that nothing is crawled. The exception is an [Error]
	// with a Reason, yielded with a URL: that start is skipped, and counted as unusable.
	MoreStart iter.Seq2[Request, error]
	// Sitemaps adds to the starts the URLs in the sitemaps that the start hosts'
	// robots.txt names, or else in their /sitemap.xml.
	Sitemaps bool

	// Parsers has each parser under the name that requests ask for it by.
	Parsers map[string]Parser
	// Revision identifies what the parsers do. An unfinished run is not continued
	// by a spider with other starts, scope, depth, parser names or Revision.
	Revision string
	// Incremental asks for each page only if it has changed since the job's last
	// published run. For one that has not, the parser's output of that time is used
	// again, so change Revision whenever you change a parser.
	Incremental bool
	// Once names the parsers whose pages do not change. An incremental run does not
	// ask for them again.
	Once []string
	// Dedupe keeps one of each group of equal or nearly equal items: that of the canonical
	// page, or else of the shortest URL. Items are compared by their field "markdown", or
	// by all their values if they have none. Sinks wait until the run has passed the quality gate.
	Dedupe bool
	// Accumulate gives the sinks every item of the job's published runs, each in its latest
	// version. A [Database] gets only those that it lacks. Sinks wait as with Dedupe.
	Accumulate bool
	// KeyArgs has, for a parser's name, the args that the keys of items are made from.
	// In every request for that parser they count as [Request.Distinct], in any letter case.
	KeyArgs map[string][]string

	Scope  Scope
	Limits Limits

	// Header is sent to the start URLs' hosts only, and not over http to one that was
	// given as https. Fields that hold no credential, such as Accept-Language, go over either.
	Header http.Header
	// Credentials are headers for the hosts that they name. A later one beats an earlier
	// one, and Header beats them all.
	Credentials []Credential
	// Cookies are in the jar when a run starts. A Domain with a leading dot
	// takes in its subdomains.
	Cookies      []*http.Cookie
	UserAgent    string // "trawl/VERSION" if empty
	IgnoreRobots bool   // disregard robots.txt, Crawl-delay and nofollow
	HTMLOnly     bool   // parsers get an empty body for what is not HTML
	Render       bool   // every request has [Request.Render]

	// Wrap, if set, is middleware around whichever fetcher the engine uses.
	Wrap func(Fetcher) Fetcher
	// Login, if set, runs before the first page of a run, and again after a page
	// was Blocked (see [Error]). The fetcher that it is given shares the run's
	// cookies and politeness, and follows redirects.
	Login func(ctx context.Context, session Fetcher) error
	// Check, if set, judges a run that has reached its end, beside the default quality
	// gate: an error keeps it from being published. lastGood is from the job's last
	// published run with the same scope, depth and page limit, or nil.
	Check func(run Yield, lastGood *Yield) error
	// Gate says which rules of the default quality gate Check replaces.
	Gate Gate
}

// Credential is a header that only some hosts may get.
type Credential struct {
	// Hosts are such as "api.example.com", which means https, or "http://intranet:8080".
	// Each includes its "www." twin. One that is given as http may be reached over https too.
	Hosts  []string
	Header http.Header
}

// Gate adjusts the default quality gate, which docs/publishing.md describes. Fields are
// named as "type.field".
type Gate struct {
	// SkipCount lists the item types whose count may fall by any amount.
	SkipCount []string
	// SkipFill lists the fields whose fill rate may fall by any amount. All items of
	// their types may be empty too.
	SkipFill []string
	// NotFromPage lists the fields whose values do not come from the page, such as args.
	NotFromPage []string
	// ByHost asks for [Yield.Hosts].
	ByHost bool
	// Selectors says how each field is found, for messages.
	Selectors map[string]string
}

// NewSpider returns a spider that starts at urls and has one parser, "page".
func NewSpider(parser Parser, urls ...string) *Spider {
	s := &Spider{Parsers: map[string]Parser{"page": parser}}
	for _, url := range urls {
		s.Start = append(s.Start, Request{URL: url})
	}
	return s
}

// Yield is what a run produced.
type Yield struct {
	Items    map[string]int64 `json:"items,omitempty"`    // how many of each type
	Counters map[string]int64 `json:"counters,omitempty"` // see [Output.Count]
	// Hosts has the items of each start host. It is set only for a Check, with [Gate.ByHost].
	Hosts map[string]Yield `json:"-"`
}

// Scope says which URLs belong to a crawl. Start URLs always do.
type Scope struct {
	// Mode is one of:
	//
	//	host    the start URLs' hosts and their "www." twins, http or https (the default)
	//	domain  their registrable domains, with every subdomain and port
	//	prefix  as host, but only at or below a start URL's folder
	//	any     everything
	Mode string `json:"mode,omitempty"`
	// A URL must also match one of Include, if there are any, and none of
	// Exclude. They are regular expressions, searched for in the whole URL.
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// DropParams names query parameters to remove from every URL, so that they
	// make no page a new one. A "*" matches any text, as in "utm_*".
	DropParams []string `json:"drop_params,omitempty"`
}

// Limits bounds a crawl. A field left at zero has its default, which is polite.
// Where zero is a value of its own the field is a pointer: Depth: new(2).
type Limits struct {
	// Depth is the most links between a start URL and a page. No limit by default.
	Depth *int `json:"depth,omitempty"`
	// MaxPages is exactly how many pages are tried. No limit by default.
	MaxPages int64 `json:"max_pages,omitempty"`
	// MaxTime ends the run this long after it was started or last continued, pauses aside.
	MaxTime time.Duration `json:"max_time,omitempty"`
	// Concurrency is the most requests in flight from this process: 64.
	Concurrency int `json:"concurrency,omitempty"`
	// PerHost is the most requests in flight to one host: 2.
	PerHost int `json:"per_host,omitempty"`
	// Delay is the least time between the starts of two requests to a host: 250ms.
	Delay *time.Duration `json:"delay,omitempty"`
	// Timeout is for a whole response: 30s.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Retries is how often a page is tried again after a network error, 408, 429
	// or 5xx: 3.
	Retries *int `json:"retries,omitempty"`
	// MaxOutage is how long a host that has answered in this run is waited for when
	// it goes down: 10m. With zero, or with no Retries, it is not waited for.
	MaxOutage *time.Duration `json:"max_outage,omitempty"`
	// MaxBody is the size of the largest decoded body: 32 MiB.
	MaxBody int64 `json:"max_body,omitempty"`
	// MaxFailed is the share of tried pages that may fail in a run that is
	// published: 0.1. Ten failed pages or fewer never hold a run back.
	MaxFailed *float64 `json:"max_failed,omitempty"`
	// MaxDrop is the share by which the count of an item type may fall in a run that is
	// published. By default it is 0.5, or 0.1 if something may be hiding items.
	MaxDrop *float64 `json:"max_drop,omitempty"`
}
