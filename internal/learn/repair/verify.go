package repair

import (
	"context"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn/spiderfile"
	"github.com/trawl/trawl/internal/lib/plural"
	"github.com/trawl/trawl/spider"
)

// A verifier checks the repaired spider as a whole.
type verifier struct {
	*editor
	history *history
	// usable are the sampled pages that can serve as evidence.
	usable []*sampled
}

// verify runs the whole spider, with its fixes, on the sampled pages. It finds what the
// checks of single rules cannot: a broken condition, a failing page, or a rule that
// repair cannot learn.
func (r verifier) verify(ctx context.Context, job Job) error {
	if len(r.fixes) > 0 {
		r.problems = append(r.problems, r.doubts...)
	}
	if len(r.problems) > 0 {
		return nil
	}
	if len(r.usable) == 0 {
		r.fail(TooLittleEvidence, "parsers", spiderfile.Path{"parsers"}, "", "no page of run %d can be read with this spider's rules; its start URLs or item types may have changed", r.history.run.Number)
		return nil
	}
	def, err := spider.Parse(r.file.Bytes(), job.Options)
	if err != nil {
		r.fail(Unverified, "parsers", spiderfile.Path{"parsers"}, "", "the spider would not be valid with these fixes: %v", err)
		return nil
	}
	if err := job.OpenPrograms(def); err != nil {
		return err
	}
	for _, p := range r.layout.parsers {
		var results []parsed
		for _, page := range r.usable {
			if page.parser == p {
				out, err := page.Run(ctx, def.Spider.Parsers[p.name], page.visit.Request.Args)
				results = append(results, parsed{page, out, err})
			}
		}
		r.verifyParser(p, results)
	}
	return ctx.Err()
}

// parsed is a parser's result on one page.
type parsed struct {
	*sampled
	out *trawl.Output
	err error
}

// failing returns those of the results that had something in the last run and lack it now,
// and how many had it.
func failing(results []parsed, had, has func(parsed) bool) (lacking []parsed, total int) {
	for _, result := range results {
		if !had(result) {
			continue
		}
		total++
		if !has(result) {
			lacking = append(lacking, result)
		}
	}
	return lacking, total
}

func (r verifier) verifyParser(p *parser, results []parsed) {
	lacking, total := failing(results, func(page parsed) bool { return r.hasAllInputs(page.sampled) }, func(page parsed) bool { return page.err == nil })
	isList := func(page parsed) bool { return len(page.old.Items) > 1 || page.visit.From == nil }
	list := slices.IndexFunc(lacking, isList) // one such page loses many items
	if list >= 0 || 4*len(lacking) > total {
		example := lacking[max(list, 0)]
		r.fail(Unverified, p.name, p.path, example.URL, "%d of %s would fail: %v", len(lacking), plural.Of(total, "page"), example.err)
		return
	}
	if p.hasProgram {
		r.verifyProgram(p, results)
	}
	for _, rule := range p.items {
		lacking, total := failing(results, func(page parsed) bool { return len(itemsOn(page.old, rule)) > 0 }, func(page parsed) bool {
			return slices.ContainsFunc(page.out.Items, func(item trawl.Item) bool { return item.Type == rule.itemType })
		})
		if 2*len(lacking) > total {
			r.fail(Unverified, rule.itemType, rule.path, lacking[0].URL, "%d of %s no longer give this item; check its \"if\" and \"where\"", len(lacking), plural.Of(total, "page"))
		}
	}
	for _, to := range p.targets() {
		leadsOn := func(page parsed) bool {
			return slices.ContainsFunc(page.out.Requests, func(request trawl.Request) bool { return request.Parser == to.name })
		}
		lacking, total := failing(results, func(page parsed) bool { return r.ledTo(page.sampled, to) }, leadsOn)
		// A list that has become shorter has no next page. Its old second page is then not among the results.
		if total > 0 && len(lacking) == total && (to != p || len(results) > 1 || p.rulesTo(to)[0].opaque) {
			f := p.rulesTo(to)[0]
			r.fail(Unverified, f.name, f.path, lacking[0].URL, "it makes no request on %s that led on in the last run, and repair cannot learn this kind of rule", plural.Of(total, "page"))
		}
	}
}

// verifyProgram checks that a program still gives items. Their values are not compared.
func (r verifier) verifyProgram(p *parser, results []parsed) {
	had := func(page parsed) bool {
		return page.old != nil && slices.ContainsFunc(page.old.Items, r.layout.isFromProgram)
	}
	has := func(page parsed) bool {
		return slices.ContainsFunc(page.out.Items, func(item trawl.Item) bool { return !p.emits(item.Type) })
	}
	lacking, total := failing(results, had, has)
	if 2*len(lacking) > total {
		r.fail(Unverified, p.name+".program", p.path.To("program"), lacking[0].URL, "it gives no items on %d of %s, and repair cannot change a program", len(lacking), plural.Of(total, "page"))
	} else if total > 0 {
		r.note("The program of %s still gives items. Their values were not checked.", p.name)
	}
}

func (r verifier) ledTo(p *sampled, to *parser) bool {
	return len(r.history.childrenOf(p.old, to)) > 0
}

// hasAllInputs reports whether a page has the args that it had in the last run, and needs
// no other page. Otherwise it may fail for that reason alone.
func (r verifier) hasAllInputs(p *sampled) bool {
	readsOthers := slices.ContainsFunc(p.parser.items, func(item *itemRule) bool { return item.hasFrom })
	return p.old != nil && !readsOthers && !slices.ContainsFunc(p.parser.args, func(name string) bool {
		traced, ok := r.history.arg(p.old, name)
		return !ok || len(traced.reading) > 0
	})
}
