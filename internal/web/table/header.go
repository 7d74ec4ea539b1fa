package table

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// countHeaders returns how many of the first rows name the columns: those in <thead>, or else
// those of <th> cells, or else the first row and the rows that its cells span.
func countHeaders(rows []Row) int {
	rows = rows[:min(len(rows), maxHeaders)]
	leading := func(is func(Row) bool) int {
		if i := slices.IndexFunc(rows, func(r Row) bool { return !is(r) }); i >= 0 {
			return i
		}
		return len(rows)
	}
	if n := leading(func(r Row) bool { return r.Element.Parent.DataAtom == atom.Thead }); n > 0 || len(rows) == 0 {
		return n
	}
	if n := leading(Row.hasOnlyHeaders); n > 0 && (n < len(rows) || n == 1) {
		return n
	}
	first := rows[0]
	if len(first.Cells) > 1 && isLabel(first.Cells[0]) && !isLabel(first.Cells[1]) { // the headers are on the left
		return 0
	}
	return max(1, leading(func(r Row) bool {
		return slices.ContainsFunc(r.Cells, func(cell *html.Node) bool { return cell != nil && cell.Parent == first.Element })
	}))
}

func isHeader(cell *html.Node) bool { return cell != nil && cell.DataAtom == atom.Th }

func isLabel(cell *html.Node) bool {
	text := textOf(cell)
	return isHeader(cell) || strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：")
}

func (r Row) hasOnlyHeaders() bool {
	return slices.ContainsFunc(r.Cells, isHeader) &&
		!slices.ContainsFunc(r.Cells, func(cell *html.Node) bool { return !isHeader(cell) && textOf(cell) != "" })
}

// columnNames joins the headers above each column with spaces.
func columnNames(header []Row, width int) []string {
	names := make([]string, width)
	texts := map[*html.Node]string{}
	for column := range names {
		var parts []string
		for _, r := range header {
			if column >= len(r.Cells) {
				continue
			}
			cell := r.Cells[column]
			if _, ok := texts[cell]; !ok {
				text := textOf(cell)
				texts[cell] = strings.ToValidUTF8(text[:min(len(text), maxName)], "")
			}
			if texts[cell] != "" {
				parts = append(parts, texts[cell])
			}
		}
		names[column] = strings.Join(slices.Compact(parts), " ")
		if names[column] == "" {
			names[column] = "column_" + strconv.Itoa(column+1)
		}
	}
	return Distinct(names)
}

// Distinct adds "_2", "_3" and so on to the names that repeat an earlier one.
func Distinct(names []string) []string {
	taken, uses := map[string]bool{}, map[string]int{}
	for _, name := range names {
		taken[name] = true
	}
	distinct := slices.Clone(names)
	for i, name := range names {
		uses[name]++
		for uses[name] > 1 {
			distinct[i] = name + "_" + strconv.Itoa(uses[name])
			if !taken[distinct[i]] {
				break
			}
			uses[name]++
		}
	}
	return distinct
}
