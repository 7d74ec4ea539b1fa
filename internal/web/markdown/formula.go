package markdown

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// mathML writes MathML as its TeX source, if the page gives that.
func (w *writer) mathML(n *html.Node) {
	tex := htmltree.Attr(n, "alttext")
	if source := htmltree.Find(n, func(n *html.Node) bool { return htmltree.Attr(n, "encoding") == "application/x-tex" }); source != nil {
		tex = rawText(source)
	}
	if strings.TrimFunc(tex, isSpace) == "" {
		w.words(plain, rawText(n))
		return
	}
	w.formula(tex, htmltree.Attr(n, "display") == "block")
}

func (w *writer) formula(tex string, display bool) {
	tex = strings.Join(strings.FieldsFunc(tex, isSpace), " ")
	if tex == "" {
		return
	}
	delimiter := "$"
	if display {
		delimiter = "$$"
	}
	w.add(markup, string(appendFormula(nil, delimiter+tex+delimiter, len(delimiter))))
}

// activeMarkup is what a reader of Markdown that knows no formulas could take for
// HTML, a link or the start of code. "a<b" and "[0, 1]" are none of these.
var activeMarkup = regexp.MustCompile("`" + `|\]\(|<[/!?]|<[^\s<>]*[:@]|<[A-Za-z][A-Za-z0-9-]*(?:(?:\s+[A-Za-z_:][\w.:-]*)+\s*=|(?:\s+[A-Za-z_:][\w.:-]*)*\s*/?>)`)

// appendFormula writes a formula with its delimiters, unchanged. If it could be
// read as markup, it goes inside backticks, as GitHub allows.
func appendFormula(out []byte, formula string, delimiter int) []byte {
	if !activeMarkup.MatchString(formula) {
		return append(out, formula...)
	}
	out = append(out, '$')
	out = appendCode(out, formula[delimiter:len(formula)-delimiter])
	return append(out, '$')
}

// appendText writes text, escaped but for the TeX formulas in it.
func appendText(out []byte, text string, startsLine bool) []byte {
	start := 0 // of the text that is not written yet
	for i := 0; i < len(text); i++ {
		if text[i] != '$' && text[i] != '\\' {
			continue
		}
		length, delimiter := formulaAt(text[i:])
		if length == 0 {
			continue
		}
		out = appendEscaped(out, text[start:i], startsLine && start == 0)
		out = appendFormula(out, text[i:i+length], delimiter)
		start = i + length
		i = start - 1
	}
	return appendEscaped(out, text[start:], startsLine && start == 0)
}

// maxFormula bounds the search for a formula's end.
const maxFormula = 4096

// formulaAt returns the length of the formula that starts text, or 0, and that of its delimiters.
func formulaAt(text string) (length, delimiter int) {
	var opening, closing string
	switch {
	case strings.HasPrefix(text, "$$"):
		opening, closing = "$$", "$$"
	case strings.HasPrefix(text, `\(`):
		opening, closing = `\(`, `\)`
	case strings.HasPrefix(text, `\[`):
		opening, closing = `\[`, `\]`
	case strings.HasPrefix(text, `\begin{`):
		return environmentAt(text), 0
	case strings.HasPrefix(text, "$"):
		opening, closing = "$", "$"
	default:
		return 0, 0
	}
	for i := len(opening); i < min(len(text), maxFormula); i++ {
		if strings.HasPrefix(text[i:], closing) {
			if opening == "$" && !isInlineTeX(text[1:i], text[i+1:]) {
				return 0, 0
			}
			return i + len(closing), len(closing)
		}
		if text[i] == '\\' {
			i++
		}
	}
	return 0, 0
}

// isInlineTeX tells "$x_i$" from the text between two prices, as in "$5 to $10".
func isInlineTeX(inside, after string) bool {
	price := after != "" && after[0] >= '0' && after[0] <= '9'
	spaced := strings.TrimSpace(inside) != inside
	if spaced {
		return !price && strings.HasPrefix(inside, " ") && strings.HasSuffix(inside, " ") && strings.Contains(inside, `\`)
	}
	return !price && strings.ContainsAny(inside, `\_^{=<`)
}

// environmentAt returns the length of \begin{name}…\end{name} at the start of text, or 0.
func environmentAt(text string) int {
	text = text[:min(len(text), maxFormula)]
	name, _, _ := strings.Cut(strings.TrimPrefix(text, `\begin`), "}")
	closing := `\end` + name + "}"
	end := strings.Index(text, closing)
	if end < 0 {
		return 0
	}
	return end + len(closing)
}

// joinFormulaLines turns the <br> inside a display formula into spaces, so that the formula is one run of text.
func (p *paragraph) joinFormulaLines() {
	opened := -1
	for i, piece := range p.pieces {
		switch {
		case piece.kind == lineBreak:
		case piece.kind != plain:
			opened = -1
		case opened < 0 && (piece.text == "$$" || piece.text == `\[`):
			opened = i
		case opened >= 0 && (strings.HasSuffix(piece.text, "$$") || strings.HasSuffix(piece.text, `\]`)):
			p.joinLines(opened, i)
			opened = -1
		}
	}
}

func (p *paragraph) joinLines(first, last int) {
	for i := first; i < last; i++ {
		if p.pieces[i].kind == lineBreak {
			p.pieces[i] = piece{kind: plain, text: " "}
		}
	}
}
