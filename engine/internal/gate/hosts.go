package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/compact"
	"github.com/trawl/trawl/internal/web/scope"
)

// EmptyHosts returns the start hosts that gave items in an earlier run, which may be nil,
// and give none in this one.
func EmptyHosts(ctx context.Context, run, earlier *Run, starts *scope.Scope) ([]string, error) {
	oneHost := run.OneHost || run.StartCount == 1
	if earlier == nil || oneHost && run.ItemCount() > 0 {
		return nil, nil
	}
	hosts := map[string]bool{}
	err := eachItem(ctx, earlier, starts, func(host string, _ frontier.Item) bool {
		hosts[host] = true
		return true
	})
	if err != nil {
		return nil, err
	}
	err = eachItem(ctx, run, starts, func(host string, _ frontier.Item) bool {
		delete(hosts, host)
		return len(hosts) > 0
	})
	return slices.Sorted(maps.Keys(hosts)), err
}

// ByHost returns what each start host yielded, by the items' data. A host that gave
// nothing is included.
func ByHost(ctx context.Context, run *Run, starts *scope.Scope) (map[string]trawl.Yield, error) {
	yields := map[string]trawl.Yield{}
	yieldOf := func(host string) trawl.Yield {
		if yields[host].Items == nil {
			yields[host] = trawl.Yield{Items: map[string]int64{}, Counters: map[string]int64{}}
		}
		return yields[host]
	}
	for page, err := range frontier.AllPages(ctx, run.Stored, "") {
		if err != nil {
			return nil, err
		}
		if host := starts.StartHost(page.URL); host != "" && page.Depth == 0 && page.Parent == "" {
			yieldOf(host)
		}
	}
	if run.Trimmed > 0 {
		return nil, nil
	}
	fields := coverage.Fields(run.Counters)
	err := eachItem(ctx, run, starts, func(host string, item frontier.Item) bool {
		yield := yieldOf(host)
		yield.Items[item.Type]++
		filled := map[string]bool{}
		noteFilled(filled, item.Type, item.Data)
		for _, field := range fields {
			counters := coverage.ForField(field.Name)
			if filled[field.Name] {
				yield.Counters[counters.Hit]++
			} else if typeOf(run, field.Name) == item.Type {
				yield.Counters[counters.Miss]++
			}
		}
		return true
	})
	return yields, err
}

// noteFilled adds the path of each field that has a value, nested ones too.
func noteFilled(filled map[string]bool, path string, value []byte) {
	if fill.IsBlank(value) {
		return
	}
	filled[path] = true
	switch value[0] {
	case '{':
		for quoted, member := range compact.Members(value) {
			var name string
			_ = json.Unmarshal(quoted, &name) // the engine stores only valid JSON
			noteFilled(filled, path+"."+name, member)
		}
	case '[':
		var list []json.RawMessage
		_ = json.Unmarshal(value, &list) // as above
		for _, member := range list {
			noteFilled(filled, path, member)
		}
	}
}

// eachItem visits the items of the start hosts until visit returns false. It leaves out
// those of empty pages. If the items were trimmed, each other page stands for one.
func eachItem(ctx context.Context, run *Run, starts *scope.Scope, visit func(host string, item frontier.Item) bool) error {
	empty := map[string]bool{}
	if run.Trimmed > 0 || run.Counters[fill.EmptyPages] > 0 {
		for page, err := range frontier.AllPages(ctx, run.Stored, frontier.PageDone) {
			if err != nil {
				return err
			}
			url := cmp.Or(page.Final, page.URL)
			if page.Reason == frontier.Empty && len(empty) < maxPages {
				empty[url] = true
				continue
			}
			host := starts.StartHost(url)
			if run.Trimmed == 0 || host == "" {
				continue
			}
			more := visit(host, frontier.Item{})
			if !more {
				return nil
			}
		}
	}
	if run.Trimmed > 0 {
		return nil
	}
	for batch, err := range frontier.ItemBatches(ctx, run.Stored) {
		if err != nil {
			return err
		}
		for _, item := range batch {
			host := starts.StartHost(item.URL)
			if host == "" || empty[item.URL] {
				continue
			}
			more := visit(host, item)
			if !more {
				return nil
			}
		}
	}
	return nil
}
