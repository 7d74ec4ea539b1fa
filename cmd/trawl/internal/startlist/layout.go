package startlist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// headLines is how many lines decide what kind of list it is.
const headLines = 50

// layout is how a list is arranged. The zero value is a URL on each line.
type layout struct {
	headerLine int    // the data starts after it
	heading    string // of the URL column
	separator  string // "" if there is one column
	column     int    // of the URL
	names      []string
	width      int // the cells in the first row of a table without a header
}

func separators() []string {
	return []string{"\t", ";", ",", "|", "，", "；", "^", "~", "¦", "\x1f", "\x01", ":"}
}

// layoutOf looks for a header above the first URL: by the name of a column, or else
// by the URLs under one.
func layoutOf(head []line) (layout, error) {
	first := slices.IndexFunc(head, holdsURL)
	above := head
	if first >= 0 {
		above = head[:first]
	}
	var best layout
	var bestRank int
	for i, l := range above {
		if bestRank > 0 && best.fits(l) { // a URL with no scheme
			return best, nil
		}
		// A later line wins a tie, since a title stands above a header.
		if t, rank := headerOf(l); rank > 0 && rank >= bestRank {
			best, bestRank = t, rank
		} else if t, ok := spacedHeader(head[i:]); ok {
			return t, nil
		}
	}
	if first >= 0 && best.separator != "" && rankHeading(best.heading) == 1 { // "image_url" may stand before the page's
		cells, _ := split(head[first].text, best.separator)
		if len(slices.DeleteFunc(cells, func(cell string) bool { return !hasScheme(cell) })) > 1 {
			return layout{}, fmt.Errorf(`line %d: several columns hold URLs; name the one to crawl "url"`, best.headerLine)
		}
	}
	if first < 0 || bestRank > 0 && (best.separator != "" || best.headerLine == above[len(above)-1].number) {
		return best, nil
	}
	t, err := layoutByData(above, slices.DeleteFunc(slices.Clone(head[first:]), isComment))
	if t.separator == "" && bestRank > 0 {
		return best, nil
	}
	return t, err
}

// fits reports whether a line is a row of the layout, with a URL in its place.
func (t layout) fits(l line) bool {
	cells := []string{trim(l.text)}
	if t.separator != "" {
		cells, _ = split(l.text, t.separator)
	}
	if len(cells) != max(len(t.names), 1) || isComment(l) {
		return false
	}
	_, err := readURL(unquote(cells[t.column]))
	return err == nil
}

// spacedHeader reads the first line as a header with spaces between its cells. Only
// the row under it tells that from a title.
func spacedHeader(lines []line) (layout, bool) {
	cells, _ := split(lines[0].text, " ")
	column := slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(cell, "url") })
	if len(lines) < 2 || len(cells) < 2 || column < 0 || isComment(lines[0]) {
		return layout{}, false
	}
	t := layout{headerLine: lines[0].number, heading: cells[column], separator: " ", column: column, names: columnNames(cells)}
	return t, t.fits(lines[1])
}

func isComment(l line) bool { return strings.HasPrefix(trim(l.text), "#") || isFence(l) }

// holdsURL reports whether a line or one of its cells is surely a URL.
func holdsURL(l line) bool {
	if isComment(l) {
		return false
	}
	for _, separator := range separators()[:len(separators())-1] {
		if cells, _ := split(l.text, separator); slices.ContainsFunc(cells, hasScheme) {
			return true
		}
	}
	text := withoutMarker(trim(l.text))
	return hasScheme(unwrap(text)) || strings.Contains(text, "/") && !strings.ContainsAny(text, " "+strings.Join(separators(), "")) && looksLikeURL(text)
}

// headerOf reads a line as a header. The rank says how sure that is, and is 0 for not at all.
func headerOf(l line) (best layout, bestRank int) {
	for _, separator := range separators() {
		cells, _ := split(l.text, separator)
		if len(cells) == 0 || isComment(l) && (cells[0] != "#" && !strings.EqualFold(cells[0], "#url") || len(cells) == 1) {
			continue
		}
		for i, cell := range cells {
			rank := rankHeading(cell)
			if len(cells) == 1 && rank == 1 || separator == ":" && (len(cells) == 1 || rank < 3 || slices.Contains(cells, "")) {
				continue // a title, such as "My URL list" or "URL: all"
			}
			if rank > 0 && len(cells) > 1 {
				rank += 3
			}
			if rank > bestRank {
				best, bestRank = layout{headerLine: l.number, heading: cell, column: i}, rank
				if len(cells) > 1 {
					best.separator, best.names = separator, columnNames(cells)
				}
			}
		}
	}
	return best, bestRank
}

func rankHeading(cell string) int {
	name := strings.ToLower(strings.TrimLeft(cell, "#"))
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	switch {
	case strings.ContainsAny(name, "./"): // it is a URL itself
		return 0
	case name == "url", name == "ｕｒｌ":
		return 3
	case slices.Contains([]string{"urls", "uri", "link", "links", "href", "website", "网址", "網址", "链接", "連結", "リンク"}, name):
		return 2
	case len(words) <= 3 && slices.Contains(words, "url"), name == "domain", name == "address":
		return 1
	case len(words) == 1 && slices.ContainsFunc([]string{"url", "网址", "網址", "链接", "連結", "リンク"}, func(end string) bool { return strings.HasSuffix(name, end) && name[0] > unicode.MaxASCII }):
		return 1
	}
	return 0
}

// isHeading reports whether a cell repeats the header, as it does in files that were joined.
func (t layout) isHeading(cell string) bool {
	return t.heading != "" && strings.EqualFold(unquote(cell), t.heading)
}

// columnNames gives every column a name of its own.
func columnNames(cells []string) []string {
	names, taken := make([]string, len(cells)), map[string]bool{}
	for i, name := range cells {
		if name == "" {
			name = "column"
			taken[name] = true
		}
		for taken[name] {
			name += "_" + strconv.Itoa(i+1)
		}
		names[i], taken[name] = name, true
	}
	return names
}

// layoutByData finds the columns of a list in which none is named like a URL.
func layoutByData(above, data []line) (layout, error) {
	for _, separator := range separators()[:len(separators())-1] {
		cells, _ := split(data[0].text, separator)
		column := slices.IndexFunc(cells, hasScheme)
		if column < 0 || len(cells) < 2 || slices.ContainsFunc(data, func(l line) bool { return !strings.Contains(l.text, separator) }) {
			continue
		}
		t := layout{separator: separator, column: column, width: len(cells)}
		if len(above) > 0 {
			last := above[len(above)-1]
			if header, _ := split(last.text, separator); len(header) == len(cells) && !isComment(last) && !strings.Contains(header[column], ".") {
				t.headerLine, t.heading, t.names = last.number, header[column], columnNames(header)
				return t, nil
			}
		}
		// With no header, only a URL that comes first and unquoted could own the separator.
		rest := strings.TrimPrefix(trim(data[0].text), cells[0])
		switch {
		case isListOfURLs(data[0].text):
			return layout{}, nil
		case column > 0, separator == "\t", strings.ContainsAny(rest, ` "`), strings.Trim(rest, separator) == "":
			if separator != "\t" || !strings.HasPrefix(cells[1], "#") {
				return t, nil
			}
		case len(data) > 1 && !strings.Contains(cells[0], "?") && strings.ContainsAny(separator, ",;|") && !slices.ContainsFunc(data, func(l line) bool {
			return strings.Count(l.text, separator) != len(cells)-1
		}):
			return layout{}, fmt.Errorf("line %d: each %q may end a URL or be part of it; add a first line that names the columns, such as %q, or %q alone if there is only one",
				data[0].number, separator, "url"+separator+"name", "url")
		}
	}
	return layout{}, nil
}
