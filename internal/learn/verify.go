package learn

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/spider"
)

// A trial is what a draft's compiled spider gives for the sampled pages.
type trial struct {
	draft    draft
	yaml     string
	items    []Item
	steps    []Step
	warnings []string
}

// run compiles the draft and parses each sampled page with its level's parser.
func (d draft) run(ctx context.Context) (*trial, error) {
	t := &trial{draft: d, yaml: d.yaml()}
	def, err := spider.Parse([]byte(t.yaml), spider.Options{File: "learned.yaml", Confined: true})
	if err != nil {
		return nil, fmt.Errorf("the learned spider is not valid: %w", err)
	}
	args := map[*page.Page]json.RawMessage{}
	for _, lv := range d.levels() {
		step := Step{Parser: d.parserName(lv), Pages: len(lv.pages), Paginated: lv.isPaginated()}
		linked := map[string]bool{}
		for _, p := range lv.pages {
			out, err := p.Run(ctx, def.Spider.Parsers[step.Parser], args[p])
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if err != nil {
				t.warnings = append(t.warnings, fmt.Sprintf("%s would fail: %v", p.URL, err))
			}
			for _, req := range out.Requests {
				if req.Parser != step.Parser {
					linked[req.URL] = true
					args[d.sample.pages[req.URL]] = req.Args
				}
			}
			for _, item := range out.Items {
				t.addItem(p, page.Decode(item.Data))
			}
			step.Items += len(out.Items)
		}
		step.Links = len(linked)
		t.steps = append(t.steps, step)
	}
	return t, nil
}

func (t *trial) addItem(p *page.Page, data map[string]any) {
	item := Item{URL: p.URL}
	for _, f := range t.draft.fields {
		item.Values = append(item.Values, data[f.name])
	}
	t.items = append(t.items, item)
}

// firstWrong returns an example's value that the spider does not give, or nil.
func (t *trial) firstWrong() *Failure {
	levels := t.draft.levels()
	last := levels[len(levels)-1]
	for _, e := range last.examples {
		items := slices.DeleteFunc(slices.Clone(t.items), func(item Item) bool { return item.URL != e.scope.Page.URL })
		for _, v := range e.values {
			column := slices.IndexFunc(t.draft.fields, func(f *learnedField) bool { return f.name == v.Field && f.level == last })
			if column < 0 || field.IsEmpty(v.Value) {
				continue
			}
			var got any
			if e.scope.Index < len(items) {
				got = items[e.scope.Index].Values[column]
			}
			if !field.Reproduces(v.Value, got) {
				return &Failure{Field: v.Field, URL: e.scope.Page.URL, Value: v.Value, Reason: "the spider gives " + Describe(got) + " here"}
			}
		}
	}
	return nil
}

func (t *trial) countFilled(column int) (n int) {
	for _, item := range t.items {
		if !field.IsEmpty(item.Values[column]) {
			n++
		}
	}
	return n
}

func (t *trial) report(r *Result) {
	r.Spider, r.Items, r.Steps, r.Warnings = t.yaml, t.items, t.steps, t.warnings
	for i, f := range t.draft.fields {
		r.Fields = append(r.Fields, Field{Name: f.name, Rule: f.rule.String(), Filled: t.countFilled(i), Doubt: cmp.Or(f.doubt, t.emptyRowDoubt(i))})
	}
}

// emptyRowDoubt names a row in which a field is empty. Rules are compared on only some of a long list's rows.
func (t *trial) emptyRowDoubt(column int) *Doubt {
	if t.draft.detail != nil || len(t.items) <= maxRows {
		return nil
	}
	isEmpty := func(item Item) bool { return field.IsEmpty(item.Values[column]) }
	i := slices.IndexFunc(t.items, isEmpty)
	if i < 0 {
		return nil
	}
	url := t.items[i].URL
	row := i - slices.IndexFunc(t.items, func(item Item) bool { return item.URL == url })
	return &Doubt{fmt.Sprintf("it is empty in %d of %d items (see row %d)", len(t.items)-t.countFilled(column), len(t.items), row+1), url}
}
