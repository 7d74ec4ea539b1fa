package dom

import (
	"bytes"
	"fmt"
	"slices"
)

// MaxElements is how large a page's tree may be.
const MaxElements = 2_000_000

// checkTree refuses HTML whose tree would be too costly to build. A count of tags
// cannot tell: HTML copies every formatting element that is left open into each
// later block, and merges the attributes of every repeated <body>, so that a few
// kilobytes can take gigabytes. It makes an estimate, in one pass.
func checkTree(b []byte) error {
	var e treeEstimate
	for i := 0; i >= 0 && e.size <= MaxElements; {
		if i = skipPast(b, i, '<'); i+1 >= len(b) {
			return nil
		}
		closing := b[i] == '/' && isLetter(b[i+1])
		if closing {
			i++
		}
		if bytes.HasPrefix(b[i:], []byte("!--")) {
			e.size, i = e.size+1, skipComment(b, i+len("!--"))
		} else if isLetter(b[i]) {
			start, nameEnd := i, skipTo(b, i, endsName)
			if i = skipAttrs(b, nameEnd); i < 0 {
				return nil
			}
			e.tag(b[start:nameEnd], b[start:i], closing)
			if !closing && equalFold(b[start:nameEnd], "script") {
				i = skipScript(b, i)
			}
		}
	}
	if e.size > MaxElements {
		return fmt.Errorf("its tree would have over %d elements", MaxElements)
	}
	return nil
}

type treeEstimate struct {
	size   int
	open   []openTag // formatting elements
	tables []int     // how many of those were open when each open table began
	roots  map[string]bool
	merged int // about how many attributes <html> and <body> have
}

type openTag struct {
	name string
	tag  []byte
}

// mostOpen is the parser's own limit on nesting.
const mostOpen = 512

func (e *treeEstimate) tag(rawName, tag []byte, closing bool) {
	if !closing {
		e.size++
	}
	var outside int // what is open round a table is not copied into its cells
	if len(e.tables) > 0 {
		outside = min(e.tables[len(e.tables)-1], len(e.open))
	}
	switch name := sizingName(rawName); name {
	case "br", "img", "span":
		return
	case "":
	case "html", "body":
		if !closing && !e.roots[string(tag)] {
			if e.roots == nil {
				e.roots = map[string]bool{}
			}
			e.roots[string(tag)], e.merged = true, e.merged+len(tag)/8
		}
		e.size += e.merged
	case "table", "tr", "td", "th":
		if len(e.tables) > 0 && (name != "table" || closing) {
			e.open = e.open[:outside]
		}
		if name == "table" && !closing {
			e.tables = append(e.tables, len(e.open))
		} else if name == "table" && len(e.tables) > 0 {
			e.tables = e.tables[:len(e.tables)-1]
		}
	default:
		e.formatting(openTag{name, tag}, closing, outside)
		return
	}
	e.size += max(0, len(e.open)-outside-2) // a <font><b> round the page is seldom copied
}

// formatting keeps one <a> open, and three tags that are alike, as HTML does.
func (e *treeEstimate) formatting(t openTag, closing bool, outside int) {
	var alike int
	for i := len(e.open) - 1; i >= outside && alike < 3; i-- {
		if e.open[i].name == t.name && (closing || t.name == "a") {
			e.open = slices.Delete(e.open, i, i+1)
			break
		}
		if bytes.Equal(e.open[i].tag, t.tag) {
			alike++
		}
	}
	if !closing && alike < 3 && len(e.open) < mostOpen {
		e.open = append(e.open, t)
	}
}

// sizingName returns the name of a tag that the estimate treats apart, or "".
func sizingName(name []byte) string {
	for _, word := range [...]string{
		"a", "span", "td", "tr", "br", "img", "th", "table", "html", "body",
		"b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u",
	} {
		if equalFold(name, word) {
			return word
		}
	}
	return ""
}
