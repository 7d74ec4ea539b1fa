package rows

import (
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/embedded"
	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
)

// A jsonList is a list of objects in a page's JSON.
type jsonList struct {
	each    rule.Rule
	members []any
}

func jsonLists(p *page.Page) (all []jsonList) {
	for _, doc := range embedded.Documents(p.Whole()) {
		embedded.Walk(doc.Value, func(path embedded.Path, value any) bool {
			members, _ := value.([]any)
			if len(members) < 2 {
				return true
			}
			if _, isObject := members[0].(map[string]any); isObject {
				each := doc.Rule(append(slices.Clone(path), embedded.Wildcard{}))
				all = append(all, jsonList{each, members})
			}
			return true
		})
	}
	return all
}

func (l jsonList) on(p *page.Page) List {
	scopes, _ := p.Rows(l.each) // a rule that is not valid has no rows
	return List{l.each, scopes}
}

// findInJSON is Find for the page's JSON.
func findInJSON(p *page.Page, values []any) (_ List, held int) {
	var best jsonList
	for _, list := range jsonLists(p) {
		for _, member := range list.members {
			var n int
			for _, value := range values {
				if field.InJSON(p, member, value) {
					n++
				}
			}
			if n > held || n == held && len(list.members) > len(best.members) {
				best, held = list, n
			}
		}
	}
	if held == 0 {
		return List{}, 0
	}
	if list := best.on(p); len(list.Rows) > 0 {
		return list, held
	}
	return List{}, 0
}

// mainInJSON returns the largest list in the page's JSON.
func mainInJSON(p *page.Page) (List, bool) {
	var best jsonList
	var bestSize int
	for _, list := range jsonLists(p) {
		if size := len(embedded.Leaves(list.members)); size > bestSize {
			best, bestSize = list, size
		}
	}
	if bestSize == 0 {
		return List{}, false
	}
	list := best.on(p)
	return list, len(list.Rows) > 0
}

var nextName = regexp.MustCompile(`(?i)(^|\.)_?next(_?page)?(_?(url|link|href))?(\.(href|url))?$`)

// NextInJSON returns the rule and the URL of a JSON page's link to the next one, if it has such a member.
func NextInJSON(p *page.Page) (_ rule.Rule, url string, ok bool) {
	for _, doc := range embedded.Documents(p.Whole()) {
		for _, leaf := range embedded.Leaves(doc.Value) {
			ref, _ := leaf.Value.(string)
			isLink := strings.HasPrefix(ref, "http") || strings.HasPrefix(ref, "/") || strings.HasPrefix(ref, "?")
			if !isLink || !nextName.MatchString(leaf.Path.String()) {
				continue
			}
			if url, err := p.Resolve(ref); err == nil {
				return doc.Rule(leaf.Path), url, true
			}
		}
	}
	return rule.Rule{}, "", false
}
