package startlist

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The faults in a row's quoting. encoding/csv either refuses the inch mark in
// `5" disk`, or lets one open quote swallow the rest of the file in silence.
var (
	errOpenQuote  = errors.New("a quote opens here and never closes")
	errStrayQuote = errors.New("text follows a closing quote")
)

// split returns a row's cells, trimmed. With errOpenQuote, the row may go on in the next line.
func split(row, separator string) (cells []string, err error) {
	for more := true; more; {
		var cell, tail string
		if rest, quoted := strings.CutPrefix(strings.TrimLeft(row, " "), `"`); quoted {
			end := closingQuote(rest)
			if end < 0 {
				return cells, errOpenQuote
			}
			cell = strings.ReplaceAll(rest[:end], `""`, `"`)
			if tail, row, more = strings.Cut(rest[end+1:], separator); trim(tail) != "" {
				if strings.Contains(cell, "\n") {
					err = errStrayQuote
				}
				cell = `"` + rest[:end+1] + tail
			}
		} else {
			cell, row, more = strings.Cut(row, separator)
		}
		cells = append(cells, trim(cell))
	}
	return cells, err
}

func closingQuote(s string) int {
	for i := 0; i < len(s); i++ {
		if s[i] == '"' {
			if i+1 == len(s) || s[i+1] != '"' {
				return i
			}
			i++
		}
	}
	return -1
}

// maxRowLines is how many lines with quotes in them one row may span.
const maxRowLines = 1000

// cells reads the row that starts at l.
func (t layout) cells(l line, lines *lines) ([]string, error) {
	cells, err := split(l.text, t.separator)
	row := []byte(nil)
	for tries := 0; errors.Is(err, errOpenQuote) && len(row) < maxRow && tries < maxRowLines; {
		next, ok := lines.next()
		if !ok {
			break
		}
		if row == nil {
			row = []byte(l.text)
		}
		if row = append(append(row, '\n'), next.text...); strings.Contains(next.text, `"`) {
			cells, err = split(string(row), t.separator)
			tries++
		}
	}
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", l.number, errOpenQuote)
	}
	return cells, nil
}

// row appends the entries of a row of a table.
func (t layout) row(starts []Start, l line, lines *lines) ([]Start, error) {
	if text := trim(l.text); text == "#" || strings.HasPrefix(text, "#") && t.column == 0 || strings.HasPrefix(text, "# ") && !t.hasURL(text) {
		return starts, nil
	}
	cells, err := t.cells(l, lines)
	if err != nil {
		return starts, err
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	var url string
	if t.column < len(cells) {
		url = cells[t.column]
	}
	switch {
	case len(cells) == 0, t.isHeading(url), url == "" && isComment(l), isRule(l):
		return starts, nil
	case t.names != nil && len(cells) > len(t.names):
		return append(starts, faulty(l.number, trim(l.text), fmt.Errorf("it has %d cells, the header %d; put quotes round a cell that holds a %q", len(cells), len(t.names), t.separator))), nil
	case url == "":
		return append(starts, faulty(l.number, trim(l.text), errors.New("its URL cell is empty"))), nil
	case t.names == nil && t.mayOwnSeparator(l, cells):
		return append(starts, faulty(l.number, trim(l.text), errUnclearEnd)), nil
	}
	var args json.RawMessage
	if t.names != nil {
		args = t.args(slices.Concat(cells, make([]string, len(t.names)-len(cells))))
	}
	for i, cell := range cells {
		// With no header, nothing says that one column of URLs is meant and another is not.
		if i != t.column && (t.names != nil || !hasScheme(cell)) {
			continue
		}
		urls := []string{cell}
		if !isBareURL(cell) {
			urls = splitURLs(withoutMarker(cell))
		}
		for _, url := range urls {
			start := newStart(l.number, url)
			if start.Fault == nil {
				start.Args = args
			}
			starts = append(starts, start)
		}
	}
	return starts, nil
}

// isRule reports whether a line is the one under the header of a Markdown table.
func isRule(l line) bool {
	return strings.Trim(l.text, "-:|+ ") == "" && strings.Contains(l.text, "--")
}

// mayOwnSeparator reports whether the cell after a row's URL could be the rest of the URL.
func (t layout) mayOwnSeparator(l line, cells []string) bool {
	url := cells[t.column]
	if t.separator == "\t" || t.column+1 == len(cells) || strings.Contains(l.text, url+`"`) || isComplete(url) {
		return false
	}
	next := cells[t.column+1]
	return !hasScheme(next) && (hasExtension(next) || len(cells) > t.width && strings.Contains(l.text, url+t.separator+next))
}

// hasURL reports whether a line has a URL in its column, which makes "# 2" a cell
// and no comment.
func (t layout) hasURL(text string) bool {
	cells, _ := split(text, t.separator)
	if t.column >= len(cells) {
		return false
	}
	_, err := readURL(unquote(cells[t.column]))
	return err == nil
}

func (t layout) args(cells []string) json.RawMessage {
	args := make(map[string]string, len(cells))
	for i, cell := range cells {
		// Spreadsheets save the empty columns that were once touched.
		if i != t.column && (cell != "" || !strings.HasPrefix(t.names[i], "column_")) {
			args[t.names[i]] = cell
		}
	}
	if len(args) == 0 {
		return nil
	}
	raw, _ := json.Marshal(args) // strings always can be
	return raw
}
