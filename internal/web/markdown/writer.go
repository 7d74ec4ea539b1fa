package markdown

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/limits/work"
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
	inCode  bool
	out     []byte
	indents []indent
	tight   bool // no blank line goes before the next block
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
	case isBlock(n):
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
	case is(n, atom.Ul, atom.Ol, atom.Menu):
		w.list(n)
	case n.DataAtom == atom.Li:
		w.indented(n, "- ", "  ")
	case w.joint != "":
		w.children(n)
	case headingLevel(n) > 0:
		if text := w.oneLine(n, " "); text != "" {
			if bare := strings.TrimRight(text, "#"); bare == "" || bare != text && strings.HasSuffix(bare, " ") {
				text = bare + `\` + text[len(bare):] // or it would be taken for a closing mark
			}
			w.block(strings.Repeat("#", headingLevel(n)) + " " + text)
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
		w.formula(n)
	case atom.Input:
		if attr(n, "type") == "checkbox" && len(w.pieces) == 0 && n.Parent.DataAtom == atom.Li {
			box := "[ ]"
			if has(n, "checked") {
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

// target returns the absolute URL of a reference with its fragment, or "" if a
// reader could not follow it.
func (w *writer) target(ref string) string {
	ref = strings.Trim(ref, htmlSpace)
	if scheme, _, ok := strings.Cut(ref, ":"); ok && slices.Contains([]string{"mailto", "tel", "ftp"}, strings.ToLower(scheme)) {
		return destination(ref)
	}
	*w.room -= len(w.base.String()) / maxGrowth // the work is done even if nothing is written
	to, err := w.base.Resolve(ref)
	if err != nil {
		return ""
	}
	if _, fragment, _ := strings.Cut(ref, "#"); fragment != "" {
		return destination(to.String() + "#" + fragment)
	}
	return destination(to.String())
}

func (w *writer) link(a *html.Node) {
	var url string
	if has(a, "href") {
		url = w.target(attr(a, "href"))
	}
	if url == "" {
		w.children(a)
		return
	}
	w.within("[", "]("+url+")", func() { w.children(a) })
}

func (w *writer) image(img *html.Node) {
	if attr(img, "width") == "1" && attr(img, "height") == "1" {
		return
	}
	candidate, _, _ := strings.Cut(strings.TrimSpace(attr(img, "srcset")), " ")
	// Where images load lazily, src is a placeholder.
	for _, ref := range []string{attr(img, "data-src"), attr(img, "src"), strings.TrimSuffix(candidate, ",")} {
		if ref == "" {
			continue
		}
		if url := w.target(ref); url != "" {
			alt := strings.Join(strings.FieldsFunc(attr(img, "alt"), isSpace), " ")
			*w.room -= len(url)
			w.add(markup, "!["+string(appendEscaped(nil, alt, false))+"]("+url+")")
			return
		}
	}
	w.words(plain, attr(img, "alt"))
}

// formula writes MathML as its TeX source, if the page gives that.
func (w *writer) formula(n *html.Node) {
	tex := attr(n, "alttext")
	if source := find(n, func(n *html.Node) bool { return attr(n, "encoding") == "application/x-tex" }); source != nil {
		tex = rawText(source)
	}
	if tex = strings.Join(strings.FieldsFunc(tex, isSpace), " "); tex == "" {
		w.words(plain, rawText(n))
		return
	}
	// Inside backticks, as GitHub allows, nothing in it can be read as Markdown.
	w.add(markup, "$"+string(appendCode(nil, tex))+"$")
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
	number, start := 1, len(w.out)
	if given, err := strconv.Atoi(attr(n, "start")); err == nil && given >= 0 && given < 1e8 {
		number = given
	}
	// Only a list that starts at 1 may follow a line of text directly.
	w.tight = w.tight || w.inItem() && number == 1
	rest := "  "
	for c := range n.ChildNodes() {
		switch {
		case c.DataAtom == atom.Li:
			w.flush()
			marker := "- "
			if n.DataAtom == atom.Ol {
				marker = strconv.Itoa(number) + ". "
				number++
			}
			rest = strings.Repeat(" ", len(marker))
			w.tight = w.tight || len(w.out) > start
			w.indented(c, marker, rest)
		case is(c, atom.Ul, atom.Ol) && len(w.out) > start: // meant to be in the item before it
			w.flush()
			w.under(rest, rest, func() { w.list(c) })
		default:
			w.tight = w.tight && strings.Trim(c.Data, htmlSpace) == ""
			w.node(c)
		}
	}
	w.tight = w.tight && len(w.out) == start && !w.inItem()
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
	return terms > 1 || dl.Parent.DataAtom == atom.Dd && find(dl, func(n *html.Node) bool { return n.DataAtom == atom.Dd }) == nil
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
		class := attr(n, "class")
		if m := languageClass.FindStringSubmatch(class[:min(len(class), 200)]); m != nil && m[1] != "default" && m[1] != "none" {
			return m[1]
		}
	}
	return ""
}
