package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/spiderfile"
	"github.com/trawl/trawl/spider"
)

// A probe evaluates rules by compiling them into a spider that has the settings of the one
// being repaired. So every value that is compared is one that a crawl would give.
type probe struct {
	preamble string
	options  spider.Options
}

func newProbe(file *spiderfile.File, l *layout, options spider.Options) *probe {
	var text strings.Builder
	for _, key := range []string{"vars", "locale", "timezone"} {
		if setting := file.At(spiderfile.Path{key}); setting.Exists() {
			fmt.Fprintf(&text, "%s: %s\n", key, setting)
		}
	}
	var args []string
	for _, p := range l.parsers {
		args = append(args, p.args...)
	}
	for _, start := range file.At(spiderfile.Path{"start"}).Members() {
		args = append(args, start.At("args").Keys()...)
	}
	for i := range args {
		args[i] = rule.Key(args[i])
	}
	slices.Sort(args)
	text.WriteString("start: []\nparsers:\n")
	if l.hasPrograms() {
		text.WriteString(" program: {remote: true}\n") // like a program, it may pass any arg
	}
	fmt.Fprintf(&text, " page:\n  args: [%s]\n", strings.Join(slices.Compact(args), ", "))
	return &probe{text.String(), options}
}

func (p *probe) compile(rules string) (trawl.Parser, error) {
	def, err := spider.Parse([]byte(p.preamble+rules), p.options)
	if err != nil {
		return nil, err
	}
	return def.Spider.Parsers["page"], nil
}

// A namedField is a field that an expression may read as item.NAME.
type namedField struct {
	name string
	ways ways
}

// A reader evaluates several fields in each row of a page.
type reader struct {
	parser trawl.Parser
	fields int
}

// reader compiles fields that are read in each match of a rule, or once if that is nil. A
// field that is not valid, as an odd name on a page can make it, has no values.
func (p *probe) reader(each way, above []namedField, fields []ways) (*reader, error) {
	head := "  items:\n   type: item\n"
	if each != nil {
		head += "   each: " + each.String() + "\n"
	}
	head += "   fields:\n"
	for _, f := range above {
		head += "    " + rule.Key(f.name) + ": " + withoutKeys(f.ways, "required").String() + "\n"
	}
	lines := make([]string, len(fields))
	for i, f := range fields {
		lines[i] = fmt.Sprintf("    %s: %s\n", probeName(i), withoutKeys(f, policyKeys()...))
	}
	parser, err := p.compile(head + strings.Join(lines, ""))
	if mistakes, ok := errors.AsType[spider.Mistakes](err); ok {
		for _, mistake := range mistakes {
			if i := mistake.Line - strings.Count(p.preamble+head, "\n") - 1; i >= 0 && i < len(lines) {
				lines[i] = fmt.Sprintf("    %s: ':not(*)'\n", probeName(i))
			}
		}
		parser, err = p.compile(head + strings.Join(lines, ""))
	}
	return &reader{parser, len(fields)}, err
}

func probeName(index int) string { return "probe_" + strconv.Itoa(index) }

func withoutKeys(all ways, keys ...string) (kept ways) {
	for _, w := range all {
		kept = append(kept, w.Without(keys...))
	}
	return kept
}

// read returns the fields' values for each row.
func (r *reader) read(ctx context.Context, p *sampled) [][]any {
	out, _ := p.Run(ctx, r.parser, p.visit.Request.Args) // a page that fails still has its items
	rows := make([][]any, len(out.Items))
	for i, item := range out.Items {
		data := page.Decode(item.Data)
		rows[i] = make([]any, r.fields)
		for j := range rows[i] {
			rows[i][j] = data[probeName(j)]
		}
	}
	return rows
}

// readRows returns each field's values in some rows.
func (r *reader) readRows(ctx context.Context, rows []row) [][]any {
	values := make([][]any, r.fields)
	byPage := map[*sampled][][]any{}
	for _, row := range rows {
		if _, done := byPage[row.page]; !done {
			byPage[row.page] = r.read(ctx, row.page)
		}
		for i := range values {
			var value any
			if all := byPage[row.page]; row.Index < len(all) {
				value = all[row.Index][i]
			}
			values[i] = append(values[i], value)
		}
	}
	return values
}

// links returns the URLs that a follow rule gives on each page. A rule that is not valid gives none.
func (p *probe) links(ctx context.Context, follow way, pages []*sampled) [][]string {
	urls := make([][]string, len(pages))
	follow = follow.Only(append(sourceKeys(), "arg", "value", "header", "attr", "regex", "pattern", "if", "url", "args")...)
	parser, err := p.compile("  follow: [" + follow.String() + "]\n")
	if err != nil {
		return urls
	}
	for i, page := range pages {
		out, _ := page.Run(ctx, parser, page.visit.Request.Args) // a page that fails still has its requests
		for _, request := range out.Requests {
			urls[i] = append(urls[i], request.URL)
		}
	}
	return urls
}
