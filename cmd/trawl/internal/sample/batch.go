package sample

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn/repair"
	"github.com/trawl/trawl/internal/linked"
)

// visitArg is the arg that tells which visit a page is, whatever redirects make of its URL.
const visitArg = "trawl:visit"

// A batch is the parser of one run. It keeps each page, and makes the requests that were asked for.
type batch struct {
	visits  []*repair.Visit // with those that lead to them
	parsers map[string]trawl.Parser
	memory  *memory

	mu    sync.Mutex
	pages map[*repair.Visit]*trawl.Response
}

func newBatch(visits []*repair.Visit, parsers map[string]trawl.Parser, m *memory) *batch {
	b := &batch{parsers: parsers, memory: m, pages: map[*repair.Visit]*trawl.Response{}}
	for _, visit := range visits {
		for ; visit != nil && !slices.Contains(b.visits, visit); visit = visit.From {
			b.visits = append(b.visits, visit)
		}
	}
	return b
}

// requests returns those that a page leads to, or the start requests for nil.
func (b *batch) requests(from *repair.Visit) (all []trawl.Request) {
	for i, visit := range b.visits {
		if visit.From != from {
			continue
		}
		request := visit.Request
		args := map[string]json.RawMessage{}
		_ = json.Unmarshal(request.Args, &args) // there may be none
		args[visitArg] = json.RawMessage(strconv.Itoa(i))
		request.Args, _ = json.Marshal(args) // each is JSON
		request.Parser, request.Distinct = parserName, []string{visitArg}
		all = append(all, request)
	}
	return all
}

// Parse implements trawl.Parser.
func (b *batch) Parse(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
	var args struct {
		Index int `json:"trawl:visit"`
	}
	if err := json.Unmarshal(page.Request.Args, &args); err != nil {
		return err
	}
	visit := b.visits[args.Index]
	if parser := b.parsers[visit.Request.Parser]; parser != nil {
		withoutLinks := linked.WithSource(ctx, nil)
		trial := *page // a parser leaves its errors in the response
		if e, ok := errors.AsType[*trawl.Error](parser.Parse(withoutLinks, &trial, new(trawl.Output))); ok && e.Blocked {
			b.memory.forget(page.Request)
			return e
		}
	}
	b.mu.Lock()
	b.pages[visit] = copyOf(page)
	b.mu.Unlock()
	for _, request := range b.requests(visit) {
		out.FollowRequest(request)
	}
	return nil
}
