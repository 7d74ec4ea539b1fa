package metadata

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/lib/plaintext"
	"github.com/trawl/trawl/internal/web/dom"
)

// paragraphSize is the size in bytes from which a line is running text.
const paragraphSize = 180

// A line is the text between two boundaries of blocks.
type line struct {
	pieces   []*html.Node // its text nodes that are not blank
	size     int          // in bytes
	linked   int          // how much of the size is in links
	heading  *html.Node
	inMargin bool // it is in navigation, a dialog or a caption
}

func (l *line) isLink() bool { return l.linked*10 >= l.size*9 }

func (l *line) isTopHeading() bool { return l.heading != nil && l.heading.DataAtom == atom.H1 }

// mayHaveDate is a quick test of whether a line shows a date.
func (l *line) mayHaveDate() bool {
	return l.size < paragraphSize && slices.ContainsFunc(l.pieces, func(piece *html.Node) bool {
		return piece.Parent.DataAtom == atom.Time || indexYear(piece.Data) >= 0
	})
}

func (l *line) isCode() bool {
	return closest(l.pieces[0], 4, func(n *html.Node) bool { return n.DataAtom == atom.Pre }) != nil
}

// text returns the line as a browser shows it.
func (l *line) text() string {
	if len(l.pieces) == 1 {
		return collapse(l.pieces[0].Data)
	}
	var text strings.Builder
	for i, piece := range l.pieces {
		if i > 0 && (spaceBetween(l.pieces[i-1], piece) || startsPhrase(l.pieces[i-1].Data, piece.Data)) {
			text.WriteByte(' ')
		}
		text.WriteString(piece.Data)
	}
	return collapse(text.String())
}

// parts returns the line with a tab between its pieces. Style sheets often set apart what
// the markup joins, as in <span>Ann Lee</span><span>4 March</span>.
func (l *line) parts() string {
	parts := make([]string, len(l.pieces))
	for i, piece := range l.pieces {
		parts[i] = collapse(piece.Data)
	}
	return strings.Join(parts, "\t")
}

// spaceBetween reports whether white space or a break lies between a piece and the next.
func spaceBetween(piece, next *html.Node) bool {
	for n := following(piece); n != nil && n != next; n = following(n) {
		if n.Type == html.TextNode || dom.SeparatesWords(n) {
			return true
		}
	}
	return false
}

// startsPhrase reports whether a capitalised word follows another with nothing between, as
// in <span>Wahl</span><span>Die Ergebnisse</span>.
func startsPhrase(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	initial, _ := utf8.DecodeRuneInString(after)
	return len(before) > 2 && (unicode.IsLower(last) || last == ':') && unicode.IsUpper(initial)
}

// following returns the next node in document order.
func following(n *html.Node) *html.Node {
	if n.FirstChild != nil {
		return n.FirstChild
	}
	for ; n != nil; n = n.Parent {
		if n.NextSibling != nil {
			return n.NextSibling
		}
	}
	return nil
}

// closest returns the nearest of a node's first few ancestors that passes a test, or nil.
func closest(n *html.Node, levels int, test func(*html.Node) bool) *html.Node {
	for n = n.Parent; n != nil && levels > 0 && n.DataAtom != atom.Body; n, levels = n.Parent, levels-1 {
		if test(n) {
			return n
		}
	}
	return nil
}

func contains(outer, n *html.Node) bool {
	for n != nil && n != outer {
		n = n.Parent
	}
	return n != nil
}

// linkAround returns the link that a piece of text is in, or nil.
func linkAround(piece *html.Node) *html.Node {
	return closest(piece, 3, func(n *html.Node) bool { return n.DataAtom == atom.A && isLink(n) })
}

// isMarked reports whether one of the words is in an attribute that names an element's role.
func isMarked(n *html.Node, words ...string) bool {
	const maxValue = 1000 // bytes, since many nodes may share an ancestor
	for _, a := range n.Attr {
		switch a.Key {
		case "class", "id", "rel", "itemprop", "data-testid":
			if containsAny(strings.ToLower(a.Val[:min(len(a.Val), maxValue)]), words...) {
				return true
			}
		}
	}
	return false
}

func containsAny(text string, words ...string) bool {
	for _, word := range words {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

// collapse trims a text, joins its words with single spaces, and drops invisible characters.
func collapse(text string) string {
	text = strings.TrimSpace(text)
	if isCollapsed(text) {
		return text
	}
	return plaintext.Collapse(strings.Map(withoutInvisible, text))
}

func isCollapsed(text string) bool {
	var last rune
	for _, r := range text {
		isPrintableASCII := ' ' <= r && r <= '~'
		if r == ' ' && last == ' ' || !isPrintableASCII && (unicode.IsSpace(r) || withoutInvisible(r) < 0 || r == utf8.RuneError) {
			return false
		}
		last = r
	}
	return true
}

func withoutInvisible(r rune) rune {
	if r == '\u00AD' || r == '\u200B' || r == '\uFEFF' || unicode.IsControl(r) && !unicode.IsSpace(r) {
		return -1
	}
	return r
}

// key returns a text's letters and digits in lower case, to compare it with another.
func key(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
