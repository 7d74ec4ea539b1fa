package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/compact"
	"github.com/trawl/trawl/internal/linked"
)

// CollectItems gives each item its ID. One that is not valid is rejected alone.
func (p *Plan) CollectItems(t *task.Task, out *trawl.Output) {
	if len(out.Items) == 0 && len(out.Rejected) == 0 {
		return
	}
	url := p.Scope.Clean(t.URL).String() // a redirect may have added a session id
	key := PageKey(&t.Request, url)
	page := string(key[:])
	positions := map[string]int{} // by type, so that a new type shifts no other's IDs
	t.Result.Items = make([]frontier.Item, 0, len(out.Items))
	for _, item := range out.Items {
		var id frontier.Key
		if item.Key != "" {
			id = frontier.NewKey(p.Name, item.Type, item.Key)
		} else {
			id = frontier.NewKey(p.Name, item.Type, page, strconv.Itoa(positions[item.Type]))
			positions[item.Type]++
		}
		if string(item.Data) == linked.Placeholder {
			continue
		}
		data := compacted(item.Data)
		if item.Type == "" || len(data) == 0 || data[0] != '{' || !utf8.Valid(data) {
			out.Rejected = append(out.Rejected, fmt.Sprintf("item %q: it needs a type, and a JSON object in UTF-8 as its data", item.Type))
			continue
		}
		t.Result.Items = append(t.Result.Items, frontier.Item{ID: id, Type: item.Type, URL: url, FetchedAt: t.Response.FetchedAt, Data: data, KeepFirst: item.KeepFirst})
	}
	for i, why := range out.Rejected {
		id := frontier.NewKey("rejected", page, strconv.Itoa(i))
		t.Result.Rejected = append(t.Result.Rejected, frontier.Note{ID: id.String(), URL: url, Text: task.Clip(why)})
	}
}

// compacted returns a compact copy of text, or nil if it is not JSON.
func compacted(text []byte) []byte {
	if compact.Is(text) {
		return bytes.Clone(text)
	}
	var buf bytes.Buffer
	if json.Compact(&buf, text) != nil {
		return nil
	}
	return buf.Bytes()
}
