package propose

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/embedded"
	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/web/structured"
)

// Page proposes fields for a page that is about one item, from its structured data, its
// heading and its labels.
func Page(p *page.Page) []Value {
	var all proposal
	if p.Root == nil {
		all.addJSON(p.Whole())
		return all
	}
	if thing := subjectOf(p); thing != nil {
		all.addThing(thing)
	}
	if !all.has("name") && !all.has("headline") {
		all.add("title", headingOf(p))
	}
	for _, pair := range Facts(p) {
		if !all.has(pair.Field) {
			all.add(pair.Field, pair.Value)
		}
	}
	return all
}

// Declared returns the names of the fields that [Page] takes from structured data.
func Declared(p *page.Page) (names []string) {
	if p.Root == nil {
		return nil
	}
	var all proposal
	all.addThing(subjectOf(p))
	for _, v := range all {
		names = append(names, v.Field)
	}
	return names
}

// IsItem reports whether a page is about one item, rather than the list on it, which may
// be empty. Its structured data can say so, or several labels that it has once each.
func IsItem(p *page.Page, list rows.List) bool {
	const minFacts = 4
	if p.Root == nil || isMostOfPage(list) && subjectOf(p)["offers"] == nil {
		return false
	}
	var listed int
	for _, row := range list.Rows {
		texts, size := sizeOf(row)
		if texts > 3 { // more than a label and its value
			listed += size
		}
	}
	return subjectOf(p) != nil || len(Facts(p)) >= minFacts && 3*listed < len(p.Squeezed(p.Root))
}

func sizeOf(row page.Scope) (texts, size int) {
	for _, part := range row.Parts() {
		texts += len(row.Page.Texts(part))
		size += len(row.Page.Squeezed(part))
	}
	return texts, size
}

// isMostOfPage reports whether many rows with links have over half of their page's text. A wiki
// marks such a list as an article.
func isMostOfPage(list rows.List) bool {
	const minRows = 20
	var linked, listed int
	for _, row := range list.Rows {
		if _, size := sizeOf(row); len(row.Links()) > 0 {
			linked++
			listed += size
		}
	}
	return linked >= minRows && 2*listed > len(list.Rows[0].Page.Squeezed(list.Rows[0].Page.Root))
}

// ofSite are the types of structured data that describe a site or a list, not an item.
var ofSite = []string{
	"WebSite", "WebPage", "CollectionPage", "SearchResultsPage", "ItemPage", "BreadcrumbList", "ItemList", "Organization", "Corporation",
	"NewsMediaOrganization", "OnlineStore", "SiteNavigationElement", "ImageObject", "FAQPage", "WPHeader", "WPFooter", "WPSideBar", "Blog",
}

// subjectOf returns the largest item in a page's structured data that is the only one of its type, or nil.
func subjectOf(p *page.Page) (best structured.Object) {
	data, err := structured.Read(p.Root, p.URL)
	if err != nil {
		return nil
	}
	for _, source := range []string{"jsonld", "microdata"} {
		items, _ := data[source].([]any)
		byType := map[string][]structured.Object{}
		for _, item := range items {
			thing, _ := item.(structured.Object)
			kind, _, _ := strings.Cut(field.Display(thing["@type"]), ",")
			byType[kind] = append(byType[kind], thing)
		}
		for _, kind := range slices.Sorted(maps.Keys(byType)) {
			things := byType[kind]
			isKind := func(name string) bool { return strings.EqualFold(name, kind) }
			if kind != "" && !slices.ContainsFunc(ofSite, isKind) && len(things) <= 2 && len(things[0]) > max(len(best), 3) && isNamedInTitle(p, things[0]) {
				best = things[0]
			}
		}
	}
	return best
}

// isNamedInTitle tells a page's own item from its publisher or its author.
func isNamedInTitle(p *page.Page, thing structured.Object) bool {
	const start = 20
	shown := page.Squeeze(headingOf(p) + p.Title())
	return slices.ContainsFunc([]string{"name", "headline", "title"}, func(property string) bool {
		name := []rune(page.Squeeze(field.Display(thing[property])))
		return len(name) > 0 && strings.Contains(shown, string(name[:min(len(name), start)]))
	})
}

// properties are the paths in schema.org's vocabulary that users most often want, with their fields' names.
var properties = [][]string{
	{"headline", "headline"}, {"name", "name"}, {"title", "title"}, {"sku", "sku"}, {"isbn", "isbn"},
	{"price", "offers", "price"}, {"price", "offers", "lowPrice"}, {"currency", "offers", "priceCurrency"}, {"availability", "offers", "availability"},
	{"brand", "brand"}, {"author", "author"}, {"director", "director"}, {"company", "hiringOrganization"},
	{"published", "datePublished"}, {"posted", "datePosted"}, {"starts", "startDate"}, {"location", "location"},
	{"street", "address", "streetAddress"}, {"city", "address", "addressLocality"}, {"phone", "telephone"},
	{"rating", "aggregateRating", "ratingValue"}, {"reviews", "aggregateRating", "reviewCount"},
	{"genre", "genre"}, {"category", "category"}, {"description", "description"},
}

func (p *proposal) addThing(thing structured.Object) {
	for _, property := range properties {
		name, value := property[0], at(thing, property[1:])
		if text, isText := value.(string); isText {
			value = strings.Join(strings.Fields(text), " ")
			if slices.Contains([]string{"price", "rating", "reviews"}, name) && json.Valid([]byte(text)) && text[0] >= '0' && text[0] <= '9' {
				value = json.Number(strings.TrimSpace(text))
			}
		}
		if !p.has(name) {
			p.add(name, value)
		}
	}
}

// at returns the value at a path. Of a list it takes the first member, and of an object its name.
func at(value any, path []string) any {
	switch value := value.(type) {
	case []any:
		if len(value) == 0 {
			return nil
		}
		return at(value[0], path)
	case structured.Object:
		if len(path) == 0 {
			return at(value["name"], nil)
		}
		return at(value[path[0]], path[1:])
	}
	if len(path) > 0 {
		return nil
	}
	return value
}

func headingOf(p *page.Page) string {
	for n := range p.Root.Descendants() {
		if n.DataAtom == atom.H1 && p.Squeezed(n) != "" {
			return page.Text(n)
		}
	}
	return p.Title()
}

// Facts returns the short values in a page's content whose labels it has once, named by those.
func Facts(p *page.Page) (facts []Value) {
	const maxValue = 120
	pairs := p.Pairs(p.Root)
	times := map[string]int{}
	for _, pair := range pairs {
		times[pair.Label]++
	}
	for _, pair := range pairs {
		if times[pair.Label] > 1 || nameOf(pair.Label) == "" || !pair.IsCertain() {
			continue
		}
		text := pair.Value().Text()
		places := p.Find(p.Root, pair.Label)
		if text != "" && len(text) <= maxValue && len(places) > 0 && selector.RegionCost(p, places[0]) == 0 {
			value, _ := typed(text)
			facts = append(facts, Value{nameOf(pair.Label), value})
		}
	}
	return facts
}

// addJSON adds the values of a scope that is JSON, those nearest to its root first.
func (p *proposal) addJSON(s page.Scope) {
	for _, doc := range embedded.Documents(s) {
		leaves := embedded.Leaves(doc.Value)
		slices.SortStableFunc(leaves, func(a, b embedded.Leaf) int { return len(a.Path) - len(b.Path) })
		for _, leaf := range leaves {
			inList := slices.ContainsFunc(leaf.Path, func(step any) bool {
				_, isIndex := step.(int)
				return isIndex
			})
			if name := leaf.Path.Name(); !inList && !strings.HasPrefix(name, "@") && !strings.HasPrefix(name, "__") {
				p.add(name, leaf.Value)
			}
		}
	}
}
