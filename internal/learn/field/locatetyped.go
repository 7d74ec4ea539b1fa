package field

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/web/dom"
)

var (
	isoDate     = regexp.MustCompile(`^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d\S*)?$`)
	numberParts = regexp.MustCompile(`-?\d+(?:[.,]\d+)*[万亿千kK]?`)
	dateParts   = regexp.MustCompile(`\d{4}\s?[-/.年]\s?\d\d?\s?[-/.月]\s?\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}|\pL{3,}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}|\d\d?\.?[ -]\pL{3,}\.?,?[ -]\d{4}`)
)

func numberType(n json.Number) string {
	if strings.ContainsAny(string(n), ".eE") {
		return "float"
	}
	return "int"
}

// typed finds a value that the spider reads from a text with "as". parts matches the
// pieces of a longer text that may be one.
func (l *locator) typed(want any, as string, parts *regexp.Regexp) {
	const maxText, maxFound = 200, 300
	locales := l.locales(as)
	try := func(n *html.Node, base rule.Rule, cost float64) bool {
		for i, locale := range locales {
			if i > 0 && base.Attr != "" {
				break
			}
			base.Locale = locale
			if readings := l.typedReadings(n, want, base, parts, cost+0.2*float64(i)); len(readings) > 0 {
				l.add(n, readings)
				return true
			}
		}
		return false
	}
	digits := Display(want)
	if as == "date" {
		digits = digits[len("2006-01-"):len(time.DateOnly)] // the day
	}
	mayHold := func(text string) bool { return len(text) <= maxText && (as == "bool" || hasDigits(text, digits)) }
	tried := map[*html.Node]bool{}
	for _, part := range l.Parts() {
		for _, n := range l.Page.Texts(part) {
			// A number may be split over elements, as in $19<sup>99</sup>.
			for levels := 0; levels < 3 && !tried[n] && l.Contains(n) && len(l.found) < maxFound; levels++ {
				tried[n] = true
				if mayHold(l.Page.Squeezed(n)) && try(n, rule.Rule{As: as}, 0.1*float64(levels)) {
					if both := aroundBothPrices(l.Scope, n); both != nil { // as it is in items that are not on sale
						try(both, rule.Rule{As: as}, 0.1)
					}
					break
				}
				n = n.Parent
			}
		}
	}
	l.attributes(func(n *html.Node, name, text string) {
		if len(l.found) < maxFound && mayHold(text) && !slices.Contains(layoutAttrs, name) {
			try(n, rule.Rule{Attr: name, As: as}, attrCost(n, name))
		}
	})
}

var layoutAttrs = []string{"width", "height", "size", "border", "colspan", "rowspan", "cellpadding", "cellspacing", "tabindex", "maxlength", "d", "srcset", "sizes", "src", "points", "viewBox", "fill", "transform"}

// typedReadings returns the ways to read a value of a type from a node, with a locale if such values need one.
func (l *locator) typedReadings(n *html.Node, want any, base rule.Rule, parts *regexp.Regexp, cost float64) (all []reading) {
	text := page.Text(n)
	if base.Attr != "" {
		text = page.Attr(n, base.Attr)
	}
	locales := l.dateLocales(text, want)
	if len(locales) == 0 {
		return l.readingsOfText(n, text, want, base, parts, cost)
	}
	for i, locale := range locales {
		base.Locale = locale
		all = append(all, l.readingsOfText(n, text, want, base, parts, cost+0.02*float64(i))...)
	}
	slices.SortStableFunc(all, func(a, b reading) int { return cmp.Compare(a.cost, b.cost) })
	return all
}

func (l *locator) readingsOfText(n *html.Node, text string, want any, base rule.Rule, parts *regexp.Regexp, cost float64) (all []reading) {
	if base.As == "int" && l.mayHaveFraction(text) {
		base.As = "float"
	}
	if found := l.matcher.convert(l.Page, dom.Wrap(n), base); len(found) > 0 && Equal(want, found[0]) {
		all = append(all, reading{base, cost + min(float64(len(text))/60, 1.5)})
		if base.As == "int" { // in case other pages have fractions
			all = append(all, reading{rule.Rule{Attr: base.Attr, As: "float", Locale: base.Locale}, all[0].cost + 0.05})
		}
	}
	if parts == nil {
		return all
	}
	var cuts []cut
	for _, at := range parts.FindAllStringIndex(text, -1) {
		if c := (cut{text[:at[0]], text[at[0]:at[1]], text[at[1]:]}); c.middle != text && Equal(want, typed(l.Page, c.middle, base)) {
			cuts = append(cuts, c)
		}
	}
	return append(all, l.partReadings(text, cuts, want, base, cost)...)
}

var priceOrFraction = regexp.MustCompile(`\p{Sc}|元|円|\d[.,]0\d?\b`)

// mayHaveFraction reports whether a whole number is of a kind, such as a price, that is not always whole.
func (l *locator) mayHaveFraction(text string) bool {
	return priceOrFraction.MatchString(text) || slices.ContainsFunc(l.hints.Name, func(word string) bool {
		return slices.Contains([]string{"price", "cost", "rating", "价格", "价", "価格"}, word)
	})
}

// hasDigits reports whether a text has a digit, and those of a number in their order. Zeros
// do not count, since "1.2万" is 12000.
func hasDigits(text, number string) (hasOne bool) {
	skipped := "0.-"
	number = strings.TrimLeft(number, skipped)
	for _, r := range text {
		if '０' <= r && r <= '９' {
			r += '0' - '０'
		}
		hasOne = hasOne || '0' <= r && r <= '9'
		if number != "" && r == rune(number[0]) {
			number = strings.TrimLeft(number[1:], skipped)
		}
	}
	return hasOne && number == ""
}
