package page

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/spider"
)

// A Reader evaluates fields by compiling them into a spider, so its values are those that
// a crawl would give. They are nil, string, json.Number, bool, []any or map[string]any.
type Reader struct {
	parser trawl.Parser
	fields int
}

// NewReader compiles fields that are read in each match of a rule, or once if the rule is zero.
func NewReader(each rule.Rule, fields []rule.Field) (*Reader, error) {
	var text strings.Builder
	text.WriteString("start: []\nparsers:\n page:\n  items:\n   type: item\n")
	if !each.IsZero() {
		fmt.Fprintf(&text, "   each: %s\n", each)
	}
	text.WriteString("   fields:\n")
	for i, f := range fields {
		fmt.Fprintf(&text, "    f%d: %s\n", i, f)
	}
	def, err := spider.Parse([]byte(text.String()), spider.Options{File: "rules.yaml", Confined: true})
	if err != nil {
		return nil, err
	}
	return &Reader{def.Spider.Parsers["page"], len(fields)}, nil
}

// Read returns the fields' values for each row of a page. A value that would fail the
// page, such as an ambiguous date, is nil.
func (r *Reader) Read(p *Page) [][]any {
	out, _ := p.Run(context.Background(), r.parser, nil) // a page that fails still has its items
	rows := make([][]any, len(out.Items))
	for i, item := range out.Items {
		data := Decode(item.Data)
		rows[i] = make([]any, r.fields)
		for j := range rows[i] {
			rows[i][j] = data["f"+strconv.Itoa(j)]
		}
	}
	return rows
}

// Run parses the page with a spider's parser. The output is never nil.
func (p *Page) Run(ctx context.Context, parser trawl.Parser, args json.RawMessage) (*trawl.Output, error) {
	resp := *p.Response // a parser leaves its errors in the response
	resp.Request = &trawl.Request{URL: p.URL, Args: args}
	var out trawl.Output
	err := trawl.Parse(ctx, parser, &resp, &out)
	return &out, err
}

// Decode returns the fields of an item's data, with exact numbers.
func Decode(data json.RawMessage) (fields map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&fields) // an item's data is an object
	return fields
}

// Read returns, for each scope, the values of the fields as a [Reader] gives them.
func Read(scopes []Scope, fields []rule.Field) ([][]any, error) {
	type list struct {
		page *Page
		each string
	}
	readers := map[string]*Reader{}
	lists := map[list][][]any{}
	values := make([][]any, len(scopes))
	if len(fields) == 0 {
		return values, nil
	}
	for i, s := range scopes {
		key := list{s.Page, s.Each.String()}
		if readers[key.each] == nil {
			r, err := NewReader(s.Each, fields)
			if err != nil {
				return nil, err
			}
			readers[key.each] = r
		}
		if _, done := lists[key]; !done {
			lists[key] = readers[key.each].Read(s.Page)
		}
		if rows := lists[key]; s.Index < len(rows) {
			values[i] = rows[s.Index]
		} else {
			values[i] = make([]any, len(fields))
		}
	}
	return values, nil
}
