package markdown

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/htmltree"
	"github.com/trawl/trawl/internal/web/weburl"
)

// maxIndent is how deep lists and quotes nest. Deeper ones are written at this depth.
const maxIndent = 16

// An indent is what a list item or a quote puts before its lines.
type indent struct {
	first, rest string
	begun       bool
}

// writer converts a tree in one pass.
type writer struct {
	meter *work.Meter
	base  weburl.URL
	room  *int // bytes that may yet be written; below zero, work stops
	// joint, if set, stands between blocks where all must be on one line.
	joint string

	paragraph
	inCode    bool
	lastImage string // its URL
	out       []byte
	indents   []indent
	tight     bool // no blank line goes before the next block
}

func (w *writer) finish() string {
	w.flush()
	return string(w.out)
}

// oneLine converts the children of n for a heading or a table cell.
func (w *writer) oneLine(n *html.Node, joint string) string {
	inner := &writer{meter: w.meter, base: w.base, room: w.room, joint: joint}
	for _, s := range w.spans {
		inner.spans = append(inner.spans, span{s.open, s.close, -1})
	}
	inner.children(n)
	return inner.finish()
}

// flush ends the paragraph.
func (w *writer) flush() { w.block(w.take(cmp.Or(w.joint, "\\\n"))) }

// block writes lines of Markdown under the current indents.
func (w *writer) block(text string) {
	if text == "" {
		return
	}
	switch {
	case len(w.out) == 0:
	case w.joint != "":
		w.out = append(w.out, w.joint...)
	case w.tight:
		w.out = append(w.out, '\n')
	default:
		w.out = append(w.out, '\n')
		w.line("", false)
		w.out = append(w.out, '\n')
	}
	w.tight = false
	for line := range strings.Lines(text) {
		w.line(line, true)
	}
}

// line writes one line. With begin, it is the first of the indents that have had none.
func (w *writer) line(text string, begin bool) {
	if *w.room < 0 {
		return
	}
	start := len(w.out)
	for i := range w.indents {
		if in := &w.indents[i]; in.begun {
			w.out = append(w.out, in.rest...)
		} else if begin {
			w.out, in.begun = append(w.out, in.first...), true
		}
	}
	for (text == "" || text == "\n") && len(w.out) > start && w.out[len(w.out)-1] == ' ' {
		w.out = w.out[:len(w.out)-1]
	}
	w.out = append(w.out, text...)
	*w.room -= len(w.out) - start
}

func (w *writer) children(n *html.Node) {
	for c := n.FirstChild; c != nil && *w.room >= 0; c = c.NextSibling {
		w.node(c)
	}
}

func (w *writer) node(n *html.Node) {
	w.meter.Check()
	switch {
	case n.Type == html.TextNode && w.inCode:
		w.words(code, n.Data)
	case n.Type == html.TextNode:
		w.words(plain, n.Data)
	case htmltree.IsBlock(n):
		w.flush()
		w.blockElement(n)
		w.flush()
	default:
		w.inlineElement(n)
	}
}

func (w *writer) blockElement(n *html.Node) {
	switch {
	case n.DataAtom == atom.Pre:
		w.codeBlock(n)
	case htmltree.Is(n, atom.Ul, atom.Ol, atom.Menu):
		w.list(n)
	case n.DataAtom == atom.Li:
		w.indented(n, "- ", "  ")
	case w.joint != "":
		w.children(n)
	case htmltree.HeadingLevel(n) > 0:
		if text := w.oneLine(n, " "); text != "" {
			if bare := strings.TrimRight(text, "#"); bare == "" || bare != text && strings.HasSuffix(bare, " ") {
				text = bare + `\` + text[len(bare):] // or it would be taken for a closing mark
			}
			w.block(strings.Repeat("#", htmltree.HeadingLevel(n)) + " " + text)
		}
	case n.DataAtom == atom.Blockquote:
		w.indented(n, "> ", "> ")
	case n.DataAtom == atom.Table:
		w.table(n)
	case n.DataAtom == atom.Dl && isOutline(n):
		w.outline(n)
	default:
		w.children(n)
	}
}

func (w *writer) inlineElement(n *html.Node) {
	content := func() { w.children(n) }
	switch n.DataAtom {
	case atom.Br:
		if w.gap == breakGap {
			w.flush()
		} else {
			w.gap = breakGap
		}
	case atom.Hr:
		if w.flush(); w.joint == "" && len(w.out) > 0 {
			w.block("***")
		}
	case atom.A:
		w.link(n)
	case atom.Img:
		w.image(n)
	case atom.B, atom.Strong:
		w.emphasis("**", content)
	case atom.I, atom.Em:
		w.emphasis("*", content)
	case atom.S, atom.Del, atom.Strike:
		w.emphasis("~~", content)
	case atom.Code, atom.Kbd, atom.Samp, atom.Tt:
		outer := w.inCode
		w.inCode = true
		content()
		w.inCode = outer
	case atom.Sup, atom.Sub:
		// Without the tag, 2<sup>32</sup> would read 232. A footnote's link is clear as it is.
		if w.inCode || n.FirstChild != nil && n.FirstChild.DataAtom == atom.A {
			content()
		} else {
			w.within("<"+n.Data+">", "</"+n.Data+">", content)
		}
	case atom.Math:
		w.mathML(n)
	case atom.Script:
		w.formula(rawText(n), strings.Contains(htmltree.Attr(n, "type"), "display"))
	case atom.Input:
		if htmltree.Attr(n, "type") == "checkbox" && len(w.pieces) == 0 && n.Parent.DataAtom == atom.Li {
			box := "[ ]"
			if htmltree.Has(n, "checked") {
				box = "[x]"
			}
			w.add(markup, box)
			w.gap = spaceGap
		}
	default:
		content()
	}
}

func (w *writer) emphasis(mark string, content func()) {
	if w.inCode {
		content()
	} else {
		w.within(mark, mark, content)
	}
}

func (w *writer) indented(n *html.Node, first, rest string) {
	w.under(first, rest, func() { w.children(n) })
}

func (w *writer) under(first, rest string, content func()) {
	if len(w.indents) >= maxIndent {
		content()
		w.flush()
		return
	}
	w.indents = append(w.indents, indent{first: first, rest: rest})
	content()
	w.flush()
	w.indents = w.indents[:len(w.indents)-1]
}

func (w *writer) inItem() bool {
	return len(w.indents) > 0 && w.indents[len(w.indents)-1].rest[0] == ' '
}

func (w *writer) list(n *html.Node) {
	number, step := numbering(n)
	start := len(w.out)
	// Only a list that starts at 1 may follow a line of text directly.
	w.tight = w.tight || w.inItem() && number == 1
	rest := "  "
	for c := range n.ChildNodes() {
		switch {
		case c.DataAtom == atom.Li:
			w.flush()
			marker := "- "
			if n.DataAtom == atom.Ol {
				number = numberOr(htmltree.Attr(c, "value"), max(number, 0))
				marker = strconv.Itoa(number) + ". "
				number += step
			}
			rest = strings.Repeat(" ", len(marker))
			w.tight = w.tight || len(w.out) > start
			w.indented(c, marker, rest)
		case htmltree.Is(c, atom.Ul, atom.Ol) && len(w.out) > start: // meant to be in the item before it
			w.flush()
			w.under(rest, rest, func() { w.list(c) })
		default:
			w.tight = w.tight && strings.Trim(c.Data, htmlSpace) == ""
			w.node(c)
		}
	}
	w.tight = w.tight && len(w.out) == start && !w.inItem()
}

// numbering returns the number of a list's first item, and what is added for each.
func numbering(list *html.Node) (first, step int) {
	if !htmltree.Has(list, "reversed") {
		return numberOr(htmltree.Attr(list, "start"), 1), 1
	}
	items := 0
	for c := range list.ChildNodes() {
		if c.DataAtom == atom.Li {
			items++
		}
	}
	return numberOr(htmltree.Attr(list, "start"), items), -1
}

func numberOr(text string, otherwise int) int {
	number, err := strconv.Atoi(text)
	if err != nil || number < 0 || number >= 1e8 {
		return otherwise
	}
	return number
}

// isOutline reports whether a definition list defines nothing, and only nests its terms.
func isOutline(dl *html.Node) bool {
	terms := 0
	for c := range dl.ChildNodes() {
		switch {
		case c.DataAtom == atom.Dt:
			terms++
		case c.DataAtom == atom.Dd:
			for inner := range c.ChildNodes() {
				if inner.DataAtom != atom.Dl && strings.Trim(inner.Data, htmlSpace) != "" {
					return false
				}
			}
		case c.Type == html.ElementNode:
			return false
		}
	}
	return terms > 1 || dl.Parent.DataAtom == atom.Dd && htmltree.Find(dl, func(n *html.Node) bool { return n.DataAtom == atom.Dd }) == nil
}

func (w *writer) outline(dl *html.Node) {
	start := len(w.out)
	for c := range dl.ChildNodes() {
		switch c.DataAtom {
		case atom.Dt:
			w.tight = len(w.out) > start || w.inItem()
			w.indented(c, "- ", "  ")
		case atom.Dd:
			w.indented(c, "  ", "  ")
		default:
			w.node(c)
		}
	}
	w.tight = false
}

func (w *writer) codeBlock(pre *html.Node) {
	text := strings.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, rawText(pre))
	if text = strings.TrimLeft(strings.TrimRight(text, htmlSpace), "\n"); text == "" {
		return
	}
	if w.joint == "" {
		ticks := fence(text, 3)
		w.block(ticks + language(pre) + "\n" + text + "\n" + ticks)
		return
	}
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimSpace(line) != "" {
			w.block(string(appendCode(nil, line)))
		}
	}
}

var languageClass = regexp.MustCompile(`(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush: ?)([\w+#.-]+)`)

// language returns the language that a highlighter was told a code block is in.
func language(pre *html.Node) string {
	for _, n := range []*html.Node{pre.FirstChild, pre, pre.Parent, pre.Parent.Parent} {
		if n == nil {
			continue
		}
		class := htmltree.Attr(n, "class")
		if m := languageClass.FindStringSubmatch(class[:min(len(class), 200)]); m != nil && m[1] != "default" && m[1] != "none" {
			return m[1]
		}
	}
	return ""
}
