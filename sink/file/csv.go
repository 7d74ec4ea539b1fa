package file

import (
	"strings"

	"github.com/trawl/trawl/sink/internal/filesink"
	"github.com/trawl/trawl/sink/internal/table"
)

const (
	// maxCSVFields keeps a file within Excel's 16,384 columns.
	maxCSVFields = 16_000
	// byteOrderMark is how Excel knows UTF-8 from the system's code page.
	byteOrderMark = "\ufeff"
	// formulaStarts includes the white space that spreadsheets drop before they look.
	formulaStarts = "=+-@\t\r"
	// needQuotes includes the separators that spreadsheets use in other locales.
	needQuotes = ",\"\r\n;\t"
)

// csv is RFC 4180. Package encoding/csv will not do: with CRLF line ends it
// changes those inside a cell, and it writes an empty text as it does a null.
func (c Config) csv(columns []table.Column) syntax {
	var names []table.Value
	for _, column := range columns {
		names = append(names, table.Value{Kind: table.Text, Text: column.Name})
	}
	return syntax{
		header: string(c.appendRow([]byte(byteOrderMark), names)),
		record: func(buf []byte, r filesink.Record) []byte { return c.appendRow(buf, r.Row) },
	}
}

func (c Config) appendRow(buf []byte, row []table.Value) []byte {
	for i, cell := range row {
		if i > 0 {
			buf = append(buf, ',')
		}
		text := cell.Text
		if cell.Kind == table.Text && !c.RawCSV && text != "" && strings.IndexByte(formulaStarts, text[0]) >= 0 {
			text = "'" + text
		}
		if strings.ContainsAny(text, needQuotes) || text == "" && cell.Kind != table.Null {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		buf = append(buf, text...)
	}
	return append(buf, "\r\n"...)
}
