// Package learn writes a spider from examples. It knows nothing of the command line or the
// network: pages come from a [Source].
//
// Learn works in four steps. It decides whether the items are rows of a list, pages of
// their own or both (items.go); finds the links that lead there from the start page
// (route.go); learns each field (fields.go); and writes the spider (write.go), which it
// then compiles and runs on the sampled pages (verify.go).
package learn

import (
	"context"
	"errors"
	"slices"

	"github.com/trawl/trawl"
)

// The limits of one request. docs/limits.md states them.
const (
	DefaultMaxPages = 25
	MaxExamples     = 100
	MaxFields       = 100
)

// A Source fetches pages.
type Source interface {
	// Fetch returns a result for each link, in order. Its error means that it cannot go on.
	Fetch(ctx context.Context, links []Link) ([]Fetched, error)
}

// A Link is a page to fetch.
type Link struct {
	URL string
	// From is the URL of an earlier Link, whose page links to this one. It is empty if the user named the URL.
	From string
}

// Fetched is a page that answered 2xx, or the reason why there is none.
type Fetched struct {
	Response *trawl.Response
	Err      error
}

// A Request says what to learn. Its URLs are absolute.
type Request struct {
	// Start is where the crawl begins. Without it, the spider has "start: []".
	Start string
	// Examples are the items that the user wants. Without any, fields are proposed.
	Examples []Example
	// URLs are more pages of the same kind as the examples'.
	URLs []string
	// MaxPages is the most pages to fetch, or 0 for DefaultMaxPages. The start page and the
	// examples' pages are fetched in any case.
	MaxPages int
	// Type is the items' type. The default is "item".
	Type     string
	Settings Settings
}

// Settings are written into the spider as they are.
type Settings struct {
	// NoStart leaves the start URL out, as for a saved page whose URL is not known.
	NoStart      bool
	Render       bool
	WaitFor      string
	UserAgent    string
	IgnoreRobots bool
	Scope        trawl.Scope
}

// An Example is one item, as it should be in the output.
type Example struct {
	// URL is the page that has the values. If it is empty, they are on the start page or
	// on the pages that it leads to.
	URL    string
	Values []Value
}

// A Value is a field of an example.
type Value struct {
	Field string
	// Value is a string, a json.Number, a bool or a []any of those. With nil, the field should be null.
	Value any
	// Click is where the user has pointed at the value. It is zero if the value was typed.
	Click Click
}

// A Click is an element of a page.
type Click struct {
	URL string
	// Element is its position among all elements of the document, from 1.
	Element int
}

// A Result is a learned spider, with what it extracts from the sampled pages.
type Result struct {
	// Spider is the YAML. It is empty if no field could be learned.
	Spider string `json:"spider"`
	// Fields are the spider's, in order.
	Fields []Field `json:"fields"`
	// Failures are the fields that were left out, because no rule reproduces their examples.
	Failures []Failure `json:"failures"`
	// Steps are the spider's parsers, from the start page on.
	Steps []Step `json:"steps"`
	Items []Item `json:"items"`
	// Pages is how many pages were fetched.
	Pages int `json:"pages"`
	// Warnings say what else the user should know, such as a page that could not be fetched.
	Warnings []string `json:"warnings"`
}

// A Field is a field of the spider.
type Field struct {
	Name string `json:"name"`
	Rule string `json:"rule"` // as YAML
	// Filled is the number of the result's items in which it has a value.
	Filled int `json:"filled"`
	// Doubt says why the rule may be wrong. It is nil if the samples support the rule.
	Doubt *Doubt `json:"doubt,omitempty"`
}

// A Doubt is a reason to check a field.
type Doubt struct {
	Reason string `json:"reason"`
	// URL is a page whose example would settle it, or "" if none is known.
	URL string `json:"url,omitempty"`
}

// Unchecked is the reason of a doubt that any other page would settle.
const Unchecked = "there was no other page to check it on"

// A Failure is a field that could not be learned.
type Failure struct {
	Field  string `json:"field"`
	URL    string `json:"url"`
	Value  any    `json:"value"`
	Reason string `json:"reason"`
	// Nearest is the text on the page that is most like a value that is not there.
	Nearest string `json:"nearest,omitempty"`
}

// A Step is a parser of the spider, with what it gave for the sampled pages.
type Step struct {
	Parser string `json:"parser"`
	Pages  int    `json:"pages"`
	Items  int    `json:"items"`
	// Links is the number of different links to the next parser.
	Links     int  `json:"links"`
	Paginated bool `json:"paginated"`
}

// An Item is what the spider extracts from a sampled page.
type Item struct {
	URL    string `json:"url"`
	Values []any  `json:"values"` // of the result's Fields
}

// ErrNotTried is the Err of a page that a source does not fetch, as when it has only saved
// files. The page does not count toward the limit, and is not reported.
var ErrNotTried = errors.New("not tried")

// ErrInvalid is in the chain of an error that a change to the request would fix.
var ErrInvalid = errors.New("invalid request")

// Learn writes a spider. A field that cannot be learned is no error; see [Result.Failures].
func Learn(ctx context.Context, source Source, req Request) (*Result, error) {
	if err := req.check(); err != nil {
		return nil, err
	}
	pl, err := makePlan(ctx, source, req)
	if err != nil {
		return nil, err
	}
	learned := &fieldLearner{plan: pl}
	if err := learned.learnFields(ctx); err != nil {
		return nil, err
	}
	if learned, err = learned.learnInRows(ctx); err != nil {
		return nil, err
	}
	result, err := write(ctx, learned)
	if err != nil {
		return nil, err
	}
	result.Pages = len(pl.sample.asked)
	result.Warnings = slices.Concat(pl.warnings, learned.listWarnings(), result.Warnings, pl.sample.warnings())
	return result, nil
}

func makePlan(ctx context.Context, source Source, req Request) (*plan, error) {
	pl := &plan{Request: req, sample: newSample(source, req.MaxPages)}
	pl.sample.examples = req.Examples
	if err := pl.load(ctx); err != nil {
		return nil, err
	}
	items := itemFinder{pl}
	if err := items.findItems(ctx); err != nil {
		return nil, err
	}
	items.addNamed()
	route, err := routeFinder{pl}.findRoute(ctx)
	if err != nil {
		return nil, err
	}
	if err := (linker{pl}).sampleLevels(ctx, route); err != nil {
		return nil, err
	}
	return pl, pl.findLongerList(ctx)
}
