package htmltree

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// IsNotText reports whether an element has no text for a reader, whatever a
// script or a style does: a script, a form control, or a decoration of other text.
func IsNotText(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Title, atom.Style, atom.Template, atom.Svg, atom.Canvas, atom.Iframe, atom.Noembed,
		atom.Noframes, atom.Audio, atom.Video, atom.Select, atom.Datalist, atom.Textarea, atom.Rt, atom.Rp:
		return true
	case atom.Script:
		return !IsTeXScript(n)
	case atom.A:
		return isPermalink(n)
	}
	return isDrawnFormula(n) || isCodeDecoration(n)
}

// IsHidden reports whether an element's own attributes hide it. A script may show it later.
func IsHidden(n *html.Node) bool {
	switch {
	case Is(n, atom.Html, atom.Body): // hidden only until a script has run
		return false
	case n.DataAtom == atom.Dialog:
		return !Has(n, "open")
	}
	hidden := Has(n, "hidden") && Attr(n, "hidden") != "until-found"
	if !hidden && !hidingStyle(Attr(n, "style")) {
		return false
	}
	return !Lists(n, "role", "tabpanel") && !isFormulaSource(n)
}

func hidingStyle(style string) bool {
	if style == "" {
		return false
	}
	for declaration := range strings.SplitSeq(style, ";") {
		name, value, _ := strings.Cut(declaration, ":")
		name = strings.TrimSpace(name)
		value, _, _ = strings.Cut(value, "!")
		value = strings.TrimSpace(value)
		if strings.EqualFold(name, "display") && strings.EqualFold(value, "none") {
			return true
		}
		if strings.EqualFold(name, "visibility") && strings.EqualFold(value, "hidden") {
			return true
		}
	}
	return false
}

// IsTeXScript reports whether an element is MathJax's <script type="math/tex">.
func IsTeXScript(n *html.Node) bool {
	return n.DataAtom == atom.Script && strings.HasPrefix(Attr(n, "type"), "math/tex")
}

// isFormulaSource reports whether an element only wraps MathML.
func isFormulaSource(n *html.Node) bool {
	return n != nil && n.FirstChild != nil && n.FirstChild.DataAtom == atom.Math
}

// isDrawnFormula recognizes the second copy of a formula, which is drawn from
// the source beside it.
func isDrawnFormula(n *html.Node) bool {
	if isFormulaSource(n.PrevSibling) && Attr(n, "aria-hidden") == "true" {
		return true
	}
	if !strings.HasPrefix(Attr(n, "class"), "MathJax") {
		return false
	}
	next := n.NextSibling
	if next != nil && !IsTeXScript(next) { // a preview, the drawing, and then the source
		next = next.NextSibling
	}
	return next != nil && IsTeXScript(next)
}

// lineNumberClass is what syntax highlighters call the line numbers that they add.
var lineNumberClass = regexp.MustCompile(`(?i)line-?(?:no|num|index)|numbering|gutter|ln-numbers|blob-num|(?:^|\s)lnt?(?:\s|$)`)

// isCodeDecoration recognizes the line numbers of a code block, and a button in it.
func isCodeDecoration(n *html.Node) bool {
	if n.DataAtom == atom.Button {
		return isInCode(n) || isBesideCode(n)
	}
	if len(n.Attr) == 0 || n.FirstChild == nil || Is(n, atom.Pre, atom.Code) || !isInCode(n) && !isBesideCode(n) {
		return false
	}
	return hasOnlyDigits(n, 4) && lineNumberClass.MatchString(Attr(n, "class"))
}

func isInCode(n *html.Node) bool {
	for range 3 {
		n = n.Parent
		if n == nil {
			return false
		}
		if Is(n, atom.Pre, atom.Code) {
			return true
		}
	}
	return false
}

// isBesideCode reports whether the element before or after n is a code block, or a table cell with code.
func isBesideCode(n *html.Node) bool {
	isCode := func(other *html.Node) bool {
		return other != nil && (other.DataAtom == atom.Pre || other.DataAtom == atom.Td && strings.Contains(Attr(other, "class"), "code"))
	}
	previous, next := n.PrevSibling, n.NextSibling
	if previous != nil && previous.Type == html.TextNode {
		previous = previous.PrevSibling
	}
	if next != nil && next.Type == html.TextNode {
		next = next.NextSibling
	}
	return isCode(previous) || isCode(next)
}

// hasOnlyDigits reports whether n has no text but digits, and is at most depth elements deep.
func hasOnlyDigits(n *html.Node, depth int) bool {
	if n.Type == html.TextNode {
		return !strings.ContainsFunc(n.Data, func(r rune) bool { return r > ' ' && (r < '0' || r > '9') })
	}
	for c := n.FirstChild; c != nil; c = c.NextSibling {
		if depth == 0 || !hasOnlyDigits(c, depth-1) {
			return false
		}
	}
	return true
}

// isPermalink recognizes the sign beside a heading that links to that heading.
func isPermalink(a *html.Node) bool {
	sign := a.FirstChild
	return sign != nil && sign == a.LastChild && sign.Type == html.TextNode && strings.Contains(Attr(a, "href"), "#") &&
		slices.Contains([]string{"¶", "#", "§", "🔗", "\u200b"}, strings.TrimSpace(sign.Data))
}
