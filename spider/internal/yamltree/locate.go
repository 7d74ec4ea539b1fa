package yamltree

import (
	"bytes"
	"strings"
	"unicode"
)

// Locate returns the line and column of the character at an offset in a scalar of a file.
// Quotes, escapes and indentation are in the file but not in the scalar, so it finds the
// scalar's characters one by one. If it cannot, it returns the scalar's own place.
func Locate(file []byte, n *Node, offset int) (line, column int) {
	scalar := []rune(n.Text)
	wanted := []rune(strings.Join(strings.Fields(string(scalar[:min(offset+1, len(scalar))])), ""))
	for text := range bytes.Lines(file) {
		if line++; line < n.Line {
			continue
		}
		column = 0
		for _, c := range string(text) {
			column++
			isFirst := line == n.Line && column == n.Column
			if isFirst && (c == '|' || c == '>') { // a block begins on the next line
				break
			}
			if line == n.Line && column < n.Column || isFirst && (c == '"' || c == '\'') || unicode.IsSpace(c) {
				continue
			}
			if len(wanted) > 0 && c == wanted[0] {
				if wanted = wanted[1:]; len(wanted) == 0 {
					return line, column
				}
			}
		}
	}
	return n.Line, n.Column
}
