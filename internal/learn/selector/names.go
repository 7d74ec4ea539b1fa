package selector

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/lib/lazy"
)

// The costs of the names that a selector can use. A lower cost is likelier to hold on
// other pages and after a redesign.
const (
	costProperty   = 0.5 // itemprop and the like, which say what the value is
	costID         = 0.7
	costClass      = 0.8
	costHref       = 1.3
	costLayoutName = 2.2 // col-md-3, left, bold
	costGenerated  = 3.6 // css-1x2y3z
	costBareTag    = 2.4
	costPosition   = 1.1
	// costUnnamedHref is for a part of a URL that is unlike the field's name.
	costUnnamedHref = 4.0
	// bonusHint is for a name that shares a word with the field's name.
	bonusHint = 0.5
)

var (
	identifier = lazy.Regexp(`^[\pL_][\pL\pN_-]*$`)
	layoutName = lazy.Regexp(`(?i)^(?:(?:col|span|grid|offset|order|gap|flex|float|pull|align|justify|font|bg|border|rounded|shadow|has|is|d|w|h|[mp][trblxyse]?)(?:[-_].*|\d+)?` +
		`|(?:text|items|leading|tracking|space|max|min|overflow|yui|tw)-.*|(?:.*-)?(?:muted|ellipsis|truncate|underline|unstyled)|align(?:left|right|center|wide|full)|[a-z]{1,2}\d{0,2}` +
		`|row|left|right|center|top|bottom|middle|clear(?:fix)?|bold|small|large|big|red|blue|green|gr[ae]y|black|white|block|inline|relative|absolute|container|wrap(?:per)?|inner|outer|nowrap)$`)
	columnName = lazy.Regexp(`^col[-_](\pL[\pL_]+)$`)
	stateName  = lazy.Regexp(`(?i)^(?:.*[-_])?(?:odd|even|alt|first|last|active|current|selected|hover|open|sticky|lazy(?:load(?:ed)?)?|loaded)$|^(?:dark|light)$|^(?:category|tag|author|status|format|product_cat|product_tag)-.`)
	hashedEnd  = lazy.Regexp(`^([A-Za-z][\w-]*?[A-Za-z](?:__|___|--|_|-))([A-Za-z0-9_-]{5,10})$`)
	serverID   = lazy.Regexp(`^.*\d.*(_[A-Za-z]{5,})$`)
	digits     = lazy.Regexp(`\d{3}|^(?:css|sc|jsx|svelte|emotion)-|^_\w*\d`)
)

// isGenerated reports whether a build tool or a database seems to have made a name.
func isGenerated(name string) bool {
	return digits().MatchString(name) || hasHash(name)
}

// isLayoutName reports whether a name is about looks. One such as "col-price" names a table's column.
func isLayoutName(name string) bool {
	if m := columnName().FindStringSubmatch(name); m != nil && m[1] != "auto" {
		name = m[1]
	}
	return layoutName().MatchString(name)
}

func isSeparator(r rune) bool { return r == '-' || r == '_' }

// isHash reports whether a word changes between digits, capitals and small letters too often to be one.
func isHash(word string) bool {
	var changes int
	var last rune
	for i, r := range word {
		afterDigit := unicode.IsDigit(last) && !unicode.IsDigit(r)
		switch {
		case i == 0:
		case afterDigit:
			changes += 2
		case unicode.IsDigit(r) && !unicode.IsDigit(last), unicode.IsUpper(r) && unicode.IsLower(last):
			changes++
		}
		last = r
	}
	return len(word) >= 5 && changes >= 2 && changes*3 >= len(word)
}

// Words splits a name or a text into lower-case words, also where camelCase has a capital.
func Words(text string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(last) || unicode.IsDigit(r) != unicode.IsDigit(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// Hints are what is known of the wanted value.
type Hints struct {
	// Name has the words of the field's name. A class or a label that shares one is preferred.
	Name []string
	// Values has the words of the item's values. A class that has one belongs to this item only.
	Values []string
}

// Bonus returns how much cheaper a name or a label is for resembling the field's name.
func (h Hints) Bonus(text string) float64 {
	const stem = 5 // "director" and "directed"
	for _, word := range Words(text) {
		for _, hint := range h.Name {
			isSame := word == hint || word+"s" == hint
			if isSame && len(word) > 1 || len(word) >= stem && len(hint) >= stem && word[:stem] == hint[:stem] {
				return bonusHint
			}
		}
	}
	return 0
}

// nameCost returns the cost of a class or an id, given that of a meaningful one.
func (h Hints) nameCost(name string, meaningful float64) float64 {
	isOfItem := func(word string) bool {
		return len(word) > 2 && slices.Contains(h.Values, word) && !slices.Contains(h.Name, word)
	}
	switch {
	case isGenerated(name), stateName().MatchString(name) && h.Bonus(name) == 0:
		return costGenerated
	case isLayoutName(name):
		return costLayoutName
	case slices.ContainsFunc(Words(name), isOfItem):
		return costLayoutName
	case strings.ContainsAny(name, "0123456789"):
		meaningful += 0.4
	}
	return meaningful - h.Bonus(name)
}

// Classes returns the classes of an element that others of its kind are likely to have too.
func Classes(n *html.Node) []string {
	return slices.DeleteFunc(strings.Fields(page.Attr(n, "class")), func(class string) bool {
		return stateName().MatchString(class) || strings.ContainsAny(class, "0123456789") && digits().MatchString(class) && !hasHash(class)
	})
}

// hasHash reports whether a name is from a build tool, and so the same on each row.
func hasHash(name string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(name, isSeparator), isHash)
}

// MeaningfulName returns the element's best property, id or class, or "" if none says what it holds.
func MeaningfulName(n *html.Node) string {
	best, lowest := "", costLayoutName
	for _, name := range strings.Fields(page.Attr(n, "itemprop") + " " + page.Attr(n, "class") + " " + page.Attr(n, "id")) {
		if cost := (Hints{}).nameCost(name, costClass); cost < lowest {
			best, lowest = name, cost
		}
	}
	return best
}

// Name returns the cheapest simple selector that matches an element and others of its kind.
func Name(n *html.Node) string {
	names := slices.DeleteFunc(Hints{}.names(n), func(p Path) bool { return strings.HasPrefix(p.CSS, "#") })
	return names[0].CSS
}

// tagCost returns the cost of selecting an element by its tag alone.
func tagCost(tag string) float64 {
	switch tag {
	case "h1":
		return 0.25
	case "title":
		return 0.5
	case "main", "article", "time", "address":
		return 1.1
	case "h2", "h3", "h4", "h5", "h6", "caption", "figcaption", "blockquote", "cite", "dt", "dd", "header", "pre", "body":
		return 1.6
	}
	return costBareTag
}

// tagOf returns an element's tag as CSS.
func tagOf(n *html.Node) string {
	if identifier().MatchString(n.Data) {
		return n.Data
	}
	return "*"
}

// names returns the simple selectors that match an element, cheapest first. The bare tag is among them.
func (h Hints) names(n *html.Node) []Path {
	const maxNames = 5
	tag := tagOf(n)
	var all []Path
	add := func(css string, cost float64) { all = append(all, Path{css, cost}) }
	for _, a := range n.Attr {
		switch a.Key {
		case "id":
			if identifier().MatchString(a.Val) {
				add("#"+a.Val, h.nameCost(a.Val, costID))
			}
			if m := serverID().FindStringSubmatch(a.Val); m != nil {
				add("[id$="+CSSString(m[1])+"]", h.nameCost(m[1], costID)+0.3)
			}
		case "class":
			all = append(all, h.classNames(tag, strings.Fields(a.Val))...)
		case "itemprop", "property", "name", "rel", "data-testid", "data-test", "data-qa", "data-field", "data-label", "data-th", "headers":
			if a.Val != "" && len(a.Val) < 50 && !isGenerated(a.Val) && a.Val != "nofollow" && !strings.Contains(a.Val, "noopener") {
				add(tag+"["+a.Key+"="+CSSString(a.Val)+"]", costProperty+0.3-h.Bonus(a.Val))
			}
		case "href":
			all = append(all, h.hrefNames(tag, a.Val)...)
		}
	}
	all = cheapest(all, maxNames)
	add(tag, tagCost(tag))
	return cheapest(all, len(all))
}

func (h Hints) classNames(tag string, classes []string) (all []Path) {
	for i, class := range classes {
		if !identifier().MatchString(class) {
			continue
		}
		cost := h.nameCost(class, costClass) + 0.01*float64(i)
		if tag == "div" || tag == "span" || tag == "*" {
			all = append(all, Path{"." + class, cost}, Path{tag + "." + class, cost + 0.15})
		} else {
			all = append(all, Path{tag + "." + class, cost})
		}
		if m := hashedEnd().FindStringSubmatch(class); m != nil && len(m[1]) > 5 && isGenerated(m[2]) && !isGenerated(m[1]) {
			all = append(all, Path{"[class*=" + CSSString(m[1]) + "]", costClass + 0.6 - h.Bonus(m[1])})
		}
		if i > 0 && identifier().MatchString(classes[0]) {
			all = append(all, Path{"." + classes[0] + "." + class, max(cost, h.nameCost(classes[0], costClass)) + 0.3})
		}
	}
	return all
}

var hrefPart = lazy.Regexp(`^(?:mailto|tel):|/[a-z]{3,}/|[?&][a-z_]{4,}=`)

// hrefNames selects a link by a part of its URL, such as "/author/", that says what it leads to.
func (h Hints) hrefNames(tag, href string) (all []Path) {
	for rest := href; ; {
		at := hrefPart().FindStringIndex(rest)
		if at == nil {
			return all
		}
		part := strings.TrimLeft(rest[at[0]:at[1]], "?&")
		cost := costUnnamedHref
		if h.Bonus(part) > 0 || strings.HasSuffix(part, ":") {
			cost = costHref
		}
		all = append(all, Path{tag + "[href*=" + CSSString(part) + "]", cost})
		rest = rest[at[1]-1:]
	}
}

// CSSString quotes the value of an attribute, unless it is a plain name.
func CSSString(text string) string {
	if identifier().MatchString(text) {
		return text
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\a `, "\r", `\d `, "\f", `\c `).Replace(text) + `"`
}
