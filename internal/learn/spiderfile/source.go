package spiderfile

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// source finds the text of a node. The YAML parser gives only where each one begins.
type source struct {
	text    string
	lines   []int // the offset of each
	newline string
}

var (
	lineEnd = regexp.MustCompile("\r\n|[\n\r\u0085\u2028\u2029]")
	comment = regexp.MustCompile(`#[^\r\n]*`)
	// The rest match at the start of a text.
	properties   = regexp.MustCompile(`^(?:[&!][^\s,\]}]*(?:\s+#[^\r\n]*)*\s*)*`)
	singleQuoted = regexp.MustCompile(`^'(?:[^']|'')*'`)
	doubleQuoted = regexp.MustCompile(`^(?s)"(?:[^"\\]|\\.)*"`)
	flowEnd      = regexp.MustCompile(`^(?:[\s,:\[{]|#[^\r\n]*)*[\]}]`)
)

func newSource(text string) source {
	s := source{text: text, lines: []int{0}, newline: "\n"}
	for i, at := range lineEnd.FindAllStringIndex(text, -1) {
		s.lines = append(s.lines, at[1])
		if i == 0 && text[at[0]] == '\r' {
			s.newline = text[at[0]:at[1]]
		}
	}
	return s
}

// start returns the offset of a node, after its anchor and its tag.
func (s source) start(n *yaml.Node) int {
	offset := s.lines[min(n.Line, len(s.lines))-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[offset:])
		offset += size
	}
	return offset + len(properties.FindString(s.text[offset:]))
}

func (s source) end(n *yaml.Node) int {
	offset := s.start(n)
	switch {
	case n.Kind == yaml.AliasNode:
		return offset + len("*") + len(n.Value)
	case n.Style&yaml.SingleQuotedStyle != 0:
		return offset + len(singleQuoted.FindString(s.text[offset:]))
	case n.Style&yaml.DoubleQuotedStyle != 0:
		return offset + len(doubleQuoted.FindString(s.text[offset:]))
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		return s.after(s.endOfLine(offset), n.Value)
	case n.Kind == yaml.ScalarNode:
		return s.after(offset, n.Value)
	}
	if len(n.Content) > 0 {
		offset = s.end(n.Content[len(n.Content)-1])
	}
	if n.Style&yaml.FlowStyle != 0 {
		offset += len(flowEnd.FindString(s.text[offset:]))
	}
	return offset
}

// after returns the end of a value that is written as it is, but for white space.
func (s source) after(offset int, value string) int {
	for word := range strings.FieldsSeq(value) {
		offset += max(0, strings.Index(s.text[offset:], word)) + len(word)
	}
	return min(offset, len(s.text))
}

func (s source) endOfLine(offset int) int {
	if at := lineEnd.FindStringIndex(s.text[offset:]); at != nil {
		return offset + at[0]
	}
	return len(s.text)
}

func (s source) startOfLine(offset int) int {
	return strings.LastIndexAny(s.text[:offset], "\r\n") + 1
}

// newlineAt returns a line end, and the spaces that lead to the column of an offset.
func (s source) newlineAt(offset int) string {
	return s.newline + strings.Repeat(" ", utf8.RuneCountInString(s.text[s.startOfLine(offset):offset]))
}

// comments returns the comments of a node that lie between two offsets.
func (s source) comments(n *yaml.Node, from, to int) (found []string) {
	var visit func(n *yaml.Node)
	visit = func(n *yaml.Node) {
		for _, child := range n.Content {
			visit(child)
		}
		start := s.start(n)
		if n.Kind != yaml.ScalarNode || start < from || start >= to {
			return
		}
		if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			start = s.endOfLine(start)
		}
		found = append(found, comment.FindAllString(s.text[from:start], -1)...)
		from = s.end(n)
	}
	visit(n)
	return append(found, comment.FindAllString(s.text[min(from, to):to], -1)...)
}
