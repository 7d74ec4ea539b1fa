package repair

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/lastrun"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/spiderfile"
)

// urlField is the name of a follow rule's "url" among the fields of its record.
const urlField = "(url)"

// linkRecord returns what a follow rule read for each page that it led to: the URL, and
// those args that the page's items or its URL have kept.
func (r linkChecker) linkRecord(s *step, f *followRule) (*record, map[*lastrun.Page]map[string]any) {
	node := r.file.At(f.path)
	rec := &record{name: f.name, fields: r.fieldsAt(f.path.To("args")), pages: s.pages, isFiltered: node.Ways().Has("if", "pattern")}
	template := r.templatePattern(node.At("url"))
	newURLs := map[*lastrun.Page]string{}
	for address, old := range s.moved {
		newURLs[old] = address
	}
	byPage := map[*lastrun.Page]map[string]any{}
	for _, old := range s.pagesOf(s.to) {
		if old.Parent == nil || s.parserOf[old.Parent] != s.from {
			continue
		}
		values := map[string]any{urlField: old.URL}
		if address, moved := newURLs[old]; moved {
			values[urlField] = address
		}
		for i, arg := range rec.fields {
			traced, ok := s.arg(old, arg.name)
			conflicts := slices.ContainsFunc(traced.reading, func(e spiderfile.Entry) bool { return r.file.At(arg.path).Ways().Has(e.Key) })
			if ok && !conflicts {
				values[arg.name], rec.fields[i].reading = traced.value, traced.reading
			} else if text, ok := argInURL(template, old.URL, arg.name); ok && !r.file.At(arg.path).Ways().Has("as") {
				values[arg.name], rec.fields[i].reading = text, way{{Key: "as", Value: "text"}}
			}
		}
		byPage[old], rec.old = values, append(rec.old, values)
	}
	rec.oldOn = func(p *sampled) (all []map[string]any) {
		for _, child := range s.childrenOf(p.old, s.to) {
			all = append(all, byPage[child])
		}
		return all
	}
	// An arg that makes up a key must not change by a byte.
	for _, item := range s.to.items {
		for arg, field := range item.fromArg {
			if slices.Contains(item.key, field.name) {
				rec.key = append(rec.key, arg)
			}
		}
	}
	return rec, byPage
}

var placeholder = regexp.MustCompile(`\\\$\\\{(\w+)\\\}`)

// templatePattern returns a regex that takes the args from a URL that a template made, or nil.
func (r linkChecker) templatePattern(template spiderfile.Node) *regexp.Regexp {
	if !template.IsScalar() {
		return nil
	}
	quoted := regexp.QuoteMeta(strings.TrimLeft(r.layout.expand(template.Text()), "."))
	pattern, _ := regexp.Compile(placeholder.ReplaceAllString(quoted, `(?P<$1>[^/?&]+)`) + "$") // nil for an odd name
	return pattern
}

func argInURL(template *regexp.Regexp, address, name string) (string, bool) {
	if template == nil || template.SubexpIndex(name) < 0 {
		return "", false
	}
	groups := template.FindStringSubmatch(address)
	if groups == nil {
		return "", false
	}
	text, err := url.PathUnescape(groups[template.SubexpIndex(name)])
	return text, err == nil
}

// checkArgs checks the args of a rule whose matches are links. If they can no longer be
// read from the link, the rule is made to select the row around it.
func (r linkChecker) checkArgs(ctx context.Context, s *step, f *followRule) error {
	own := r.file.At(f.path).Ways()[0]
	rec, byPage := r.linkRecord(s, f)
	if len(rec.fields) == 0 || len(rec.old) == 0 {
		return nil
	}
	rec.each = own.Only(sourceKeys()...)
	if len(rec.each) == 0 {
		rec.each = way{{Key: "css", Value: "'a[href]'"}}
	}
	var rows []row
	for _, p := range s.pages {
		scopes, _ := p.Rows(r.layout.ruleOf(rec.each)) // a rule that is not valid has no rows
		seen := map[string]bool{}
		for _, scope := range scopes {
			address := linkIn(scope)
			// The first link to a page gives its args. One without text is skipped if they are a key.
			isSkipped := rec.key != nil && scope.Node != nil && p.Squeezed(scope.Node) == ""
			if address != "" && !seen[address] && !isSkipped && (f.pattern == nil || f.pattern.MatchString(address) || !own.Has("pattern")) {
				seen[address] = true
				rows = append(rows, row{Scope: scope, page: p, old: byPage[s.at(address)]})
			}
		}
	}
	start := r.draft
	if err := r.fields().checkFields(ctx, rec, rows); err != nil || len(r.problems) == len(start.problems) {
		return err
	}
	asLinks := r.draft
	r.draft = start
	var err error
	r.file, err = r.file.Set(f.path, ways{own.Without("attr", "regex").With(spiderfile.Entry{Key: "url", Value: "{css: a}"})})
	if err == nil {
		if err := r.checkLinkRows(ctx, s, f, true); err != nil || len(r.problems) == len(start.problems) && len(r.fixes) > len(start.fixes) {
			return err
		}
	}
	r.draft = asLinks
	return nil
}

func linkIn(scope page.Scope) string {
	if scope.Node == nil || page.Attr(scope.Node, "href") == "" {
		return ""
	}
	address, _ := scope.Page.Resolve(page.Attr(scope.Node, "href")) // "" if it is not valid
	return address
}

// checkLinkRows checks a rule whose matches are rows, with a "url" that is a field or a template.
func (r linkChecker) checkLinkRows(ctx context.Context, s *step, f *followRule, isOutdated bool) error {
	own := r.file.At(f.path).Ways()[0]
	rec, _ := r.linkRecord(s, f)
	if !own.Get("url").IsScalar() {
		address := recordField{name: urlField, path: f.path.To("url")}
		if !own.Get("url").Ways().Has("as") {
			address.reading = way{{Key: "as", Value: "url"}}
		}
		rec.fields = append(rec.fields, address)
	}
	if len(rec.old) == 0 || len(rec.fields) == 0 || !own.Has(sourceKeys()...) || len(s.from.rulesTo(s.to)) > 1 && !s.matchesNothing(f) && !isOutdated {
		return nil // see verify
	}
	source := own.Only(append(sourceKeys(), "attr", "regex")...)
	list := listRule{name: f.name, path: f.path, ways: ways{source}, rest: own.Without(append(sourceKeys(), "attr", "regex")...), isOutdated: isOutdated}
	return listChecker{r.fields()}.checkList(ctx, rec, list)
}
