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
	"fmt"
	"slices"

	"github.com/aymanbagabas/go-udiff"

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
	r := &repairer{draft: draft{file: file}, original: file, options: job.Options, layout: readLayout(file, def.PortableVars)}
	r.probe = newProbe(file, r.layout, job.Options)
	r.inLastRun, _ = spiderfile.Parse([]byte(job.RunSpider)) // without it, no rule counts as edited
	r.history, err = newHistory(job, r.layout)
	if err != nil {
		return nil, err
	}
	s := &sampler{history: r.history, job: job, file: file, source: source, mask: def.Mask}
	if err := s.fetch(ctx); err != nil {
		return nil, err
	}
	for _, p := range r.layout.parsers {
		if err := r.checkParser(ctx, p, s); err != nil {
			return nil, err
		}
	}
	if err := r.verify(ctx); err != nil {
		return nil, err
	}
	return r.report(job, len(s.pages)), nil
}

// A repairer checks a spider's rules in the order of its file.
type repairer struct {
	draft
	original  *spiderfile.File
	inLastRun *spiderfile.File // or nil
	options   spider.Options
	layout    *layout
	history   *history
	probe     *probe
	// usable are the sampled pages that can serve as evidence.
	usable []*sampled
}

// A draft is the spider with the fixes so far. A copy of it is a point to return to.
type draft struct {
	file     *spiderfile.File
	fixes    []Fix
	problems []Problem
	notes    []string
}

// apply puts a fix in the draft, and reports whether the file could be edited.
func (r *repairer) apply(fix Fix, path spiderfile.Path, ways spiderfile.Ways) bool {
	fix.Line = r.original.At(path).Line()
	edited, err := r.file.Set(path, ways)
	if err != nil {
		r.fail(Unverified, fix.Rule, path, "", "%v; write %s by hand", err, fix.New)
		return false
	}
	r.file, r.fixes = edited, slices.Clone(r.fixes)
	if i := slices.IndexFunc(r.fixes, func(earlier Fix) bool { return earlier.Rule == fix.Rule && earlier.Line == fix.Line }); i >= 0 {
		r.fixes[i].New, r.fixes[i].Evidence = fix.New, fix.Evidence
	} else {
		r.fixes = append(r.fixes, fix)
	}
	return true
}

func (r *repairer) fail(kind ProblemKind, name string, path spiderfile.Path, url, format string, args ...any) {
	problem := Problem{Kind: kind, Rule: name, Line: r.original.At(path).Line(), URL: url, Message: fmt.Sprintf(format, args...)}
	r.problems = append(slices.Clip(r.problems), problem)
}

func (r *repairer) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.notes, text) {
		r.notes = append(slices.Clip(r.notes), text)
	}
}

// isEdited reports whether a rule differs from the one that the last run had.
func (r *repairer) isEdited(path spiderfile.Path) bool {
	return r.inLastRun != nil && !r.original.At(path).Ways().Equal(r.inLastRun.At(path).Ways())
}

func (r *repairer) checkParser(ctx context.Context, p *parser, s *sampler) error {
	if !p.hasRules() || len(r.history.pagesOf(p)) == 0 {
		return nil
	}
	pages := r.recognize(ctx, p, s)
	if len(pages) == 0 {
		return ctx.Err()
	}
	r.usable = append(r.usable, pages...)
	for _, item := range p.items {
		if err := r.checkItems(ctx, item, pages); err != nil {
			return err
		}
	}
	for _, to := range p.targets() {
		if err := r.checkLinks(ctx, p, to, pages); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *repairer) report(job Job, pages int) *Report {
	report := &Report{
		Run: job.Run.Number, Pages: pages,
		Fixes: append([]Fix{}, r.fixes...), Problems: append([]Problem{}, r.problems...), Notes: append([]string{}, r.notes...),
	}
	if len(r.fixes) == 0 {
		return report
	}
	name := cmp.Or(job.Options.File, job.Spider.Name+".yaml") // a submitted spider has no file
	report.Diff = udiff.Unified(name, name, r.original.Text(), r.file.Text())
	if len(r.problems) == 0 {
		report.Repaired = r.file.Bytes()
	}
	return report
}
