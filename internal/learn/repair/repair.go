// Package repair finds the rules of a spider that no longer fit a site, and learns them again.
//
// Its examples are what the last published run extracted. It fetches some of that run's pages
// again (sample.go), and compares each rule's results with the run's: "each" (each.go), fields
// (field.go) and follow rules (follow.go). A new rule is learned from some of the pages, and is
// accepted only if it gives the run's values on the others (evidence.go).
//
// The package reads no file and makes no request: a [Source] gets the pages.
package repair

import (
	"cmp"
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn"
	"github.com/trawl/trawl/internal/learn/lastrun"
	"github.com/trawl/trawl/internal/learn/spiderfile"
	"github.com/trawl/trawl/spider"
)

// DefaultMaxPages is the most pages that a repair fetches, unless the job says otherwise.
const DefaultMaxPages = 100

// A Job is a spider to repair, with what is known of its last published run.
type Job struct {
	// File is the content of the spider's file, and Options say how to read it.
	File    []byte
	Options spider.Options
	// Spider is that file as a crawl would run it, with any further start URLs.
	Spider *trawl.Spider
	// OpenPrograms lets a repaired version of the spider run its programs, as Spider can.
	OpenPrograms func(*spider.Definition) error
	// Listed says that the run had start URLs from a list, which Spider lacks.
	Listed bool

	Run *lastrun.Run
	// RunSpider is the text of the spider as it was in that run, or "". A rule that
	// has been edited since may give other values on purpose.
	RunSpider string

	MaxPages int
}

// A Visit is a request, and the page that leads to it.
type Visit struct {
	Request trawl.Request
	From    *Visit // nil for a start request
}

// A Source gets pages, from the site or from an archive.
type Source interface {
	// Visit returns a result for each visit, in order. An error ends the repair.
	Visit(ctx context.Context, visits []*Visit) ([]learn.Fetched, error)
}

// Repair checks a spider against the site. A rule that cannot be repaired is a
// [Problem] in the report, and not an error.
func Repair(ctx context.Context, job Job, source Source) (*Report, error) {
	def, err := spider.Parse(job.File, job.Options)
	if err != nil {
		return nil, err
	}
	file, err := spiderfile.Parse(job.File)
	if err != nil {
		return nil, err
	}
	e := &editor{draft: draft{file: file}, original: file, layout: readLayout(file, def.PortableVars)}
	e.inLastRun, _ = spiderfile.Parse([]byte(job.RunSpider)) // without it, no rule counts as edited
	h, err := newHistory(job, e.layout)
	if err != nil {
		return nil, err
	}
	s := &sampler{history: h, job: job, file: file, source: source, mask: def.Mask}
	if err := s.fetch(ctx); err != nil {
		return nil, err
	}
	checker := parserChecker{fieldChecker{e, newProbe(file, e.layout, job.Options)}, h}
	v := verifier{editor: e, history: h}
	for _, p := range e.layout.parsers {
		if !p.hasRules() || len(h.pagesOf(p)) == 0 {
			continue
		}
		pages := recognizer{e, h}.recognize(ctx, p, s)
		if len(pages) == 0 {
			continue
		}
		v.usable = append(v.usable, pages...)
		if err := checker.check(ctx, p, pages); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(v.verify(ctx, job), ctx.Err()); err != nil {
		return nil, err
	}
	return e.report(job, len(s.pages)), nil
}
