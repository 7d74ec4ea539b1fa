package values

import (
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/text/unicode/norm"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/web/dom"
)

var (
	centsClass    = lazy.Regexp(`(?i)(?:^|[^a-z])(?:cents?|fraction|decimals?)(?:$|[^a-z])`)
	unitPower     = lazy.Regexp(`[A-Za-z][` + superscripts + subscripts + `]`)
	obsoleteStyle = lazy.Regexp(`(?i)line-through|display\s*:\s*none`)
	// obsoleteClass is a class that crosses a number out, or that names a former price.
	obsoleteClass = lazy.Regexp(`(?i)(?:^|\s)(?:(?:text-decoration-)?line-through|strike(?:through)?|was|(?:old|was)[-_]*price|price[-_]*(?:old|was))(?:\s|$)`)
	// discount marks an amount that is taken off a struck price, and does not replace it.
	discount = lazy.Regexp(`[%％省减減降引]|优惠\PL|優惠\PL|할인\PL|^[-−–] ?\p{Sc}?\d|(?i:\b(?:sav(?:e|ings?)|off|discount|spar(?:en?|st)?|ersparnis|rabatt|` +
		`remise|ahorr\pL+|descuento|desconto|risparmi\pL*|sconto|bespaar|korting|hemat)\b|[eé]conomi[sz]?e|скидка|экономия|выгода)`)
)

// NumberText returns the text of an element for [Int] and [Float]. It keeps what the
// markup says of a number: digits in <sup> or <sub> become small, digits in different
// elements stay apart, and a struck or hidden number gives way to the one after it.
func NumberText(n dom.Node) string {
	if n.HasOnlyText() {
		return n.Text()
	}
	all := runsOf(n.Unwrap(), run{}, nil)
	var current []run
	var hasNumber, replaced bool
	for _, r := range all {
		if r.obsolete {
			replaced = false
			current = append(current, run{text: " "})
			continue
		}
		current = append(current, r)
		hasNumber = hasNumber || strings.ContainsFunc(r.text, unicode.IsDigit)
		replaced = replaced || strings.ContainsFunc(r.text, unicode.IsLetter) // as by "Free"
	}
	text := joinRuns(current, " | ")
	if (hasNumber || replaced) && !discount().MatchString(text) {
		return text
	}
	return joinRuns(all, " | ")
}

// SearchText is [NumberText] for a regex, which chooses among the numbers: struck
// ones are kept, a space separates them, and cents are joined to their amount.
func SearchText(n dom.Node) string {
	text := joinRuns(runsOf(n.Unwrap(), run{}, nil), " ")
	if plain := n.Text(); !strings.ContainsAny(plain, superscripts+subscripts) {
		text = unitPower().ReplaceAllStringFunc(text, norm.NFKC.String) // a regex has "m2" for m<sup>2</sup>
	}
	return joinRaisedCents(text, Locale{})
}

// run is a text node, with what the elements around it say.
type run struct {
	text     string
	small    string // superscripts, subscripts or ""
	obsolete bool   // struck or hidden
}

// runsOf appends the text in a node. The node's own tag does not count, so a
// selector can name a <del>.
func runsOf(n *html.Node, style run, runs []run) []run {
	if n.Type == html.TextNode {
		style.text = n.Data
		return append(runs, style)
	}
	for child := range n.ChildNodes() {
		if child.Type == html.CommentNode || child.DataAtom == atom.Script || child.DataAtom == atom.Style {
			continue
		}
		separates := dom.SeparatesWords(child)
		if separates {
			runs = append(runs, run{text: " "})
		}
		runs = runsOf(child, styleOf(child, style), runs)
		if separates {
			runs = append(runs, run{text: " "})
		}
	}
	return runs
}

func styleOf(n *html.Node, style run) run {
	switch n.DataAtom {
	case atom.Sup:
		style.small = superscripts
	case atom.Sub:
		style.small = subscripts
	case atom.Del, atom.S, atom.Strike:
		style.obsolete = true
	}
	for _, a := range n.Attr {
		switch {
		case a.Key == "hidden", a.Key == "style" && obsoleteStyle().MatchString(a.Val), a.Key == "class" && obsoleteClass().MatchString(a.Val):
			style.obsolete = true
		case a.Key == "class" && centsClass().MatchString(a.Val) && holdsTwoDigits(n):
			style.small = superscripts
		}
	}
	return style
}

func holdsTwoDigits(n *html.Node) bool {
	if n.FirstChild == nil || n.FirstChild != n.LastChild {
		return false
	}
	text := strings.TrimSpace(n.FirstChild.Data)
	return len(text) == 2 && isDigit(rune(text[0])) && isDigit(rune(text[1]))
}

// joinRuns puts a separator between the digits of different runs.
func joinRuns(runs []run, separator string) string {
	var out strings.Builder
	var last run // that was not blank
	var spaced, hasNumber bool
	for _, r := range runs {
		text := strings.TrimSpace(r.text)
		if text == "" {
			out.WriteString(r.text)
			spaced = spaced || r.text != ""
			continue
		}
		spaced = spaced || unicode.IsSpace(firstRune(r.text))
		switch {
		case r.small != "" && (hasNumber || isLetter(lastRune(last.text))):
			r.text = shrink(r.text, r.small)
		case unicode.IsDigit(lastRune(last.text)) && unicode.IsDigit(firstRune(text)):
			// A counter may give each digit an element of its own.
			counter := len(last.text) == 1 && len(text) == 1 && r.obsolete == last.obsolete && r.small == last.small
			if spaced || !counter {
				out.WriteString(separator)
			}
		}
		out.WriteString(r.text)
		hasNumber = hasNumber || strings.ContainsFunc(text, unicode.IsDigit)
		spaced = unicode.IsSpace(lastRune(r.text))
		last = r
		last.text = strings.TrimSpace(r.text)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

// shrink replaces the digits of a text with small ones.
func shrink(text, small string) string {
	digits := []rune(small)
	return strings.Map(func(r rune) rune {
		if folded := foldRune(r); isDigit(folded) {
			return digits[folded-'0']
		}
		return r
	}, text)
}
