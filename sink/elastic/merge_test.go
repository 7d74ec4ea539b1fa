package elastic_test

import (
	"encoding/json"
	"path"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
)

// annotateAndRewrite adds a field to an item's document, writes the item again with
// other data, and checks that the document then has each text.
func (n node) annotateAndRewrite(t *testing.T, sink trawl.Sink, index string, item trawl.Item, want ...string) {
	t.Helper()
	n.call(t, "POST", index+"/_update/"+item.ID, `{"doc":{"note":{"by":"ann","id":9007199254740993}}}`)
	item.Data = json.RawMessage(`{"n":7}`)
	outboxtest.Deliver(t, sink, []trawl.Item{item}, nil)
	got := n.call(t, "GET", index+"/_source/"+item.ID, "")
	for _, text := range append(want, `"data":{"n":7}`, `"by":"ann"`, `"id":9007199254740993`) {
		if !strings.Contains(got, text) {
			t.Errorf("%s is missing from %s", text, got)
		}
	}
}

func (n node) usersFields(t *testing.T) {
	destination, items := n.fresh(t), sinktest.Items(0, 2)
	sink := outboxtest.Open(t, open, destination)
	outboxtest.Deliver(t, sink, items, nil)
	n.annotateAndRewrite(t, sink, path.Base(destination), items[0])
}

func (n node) pipeline(t *testing.T) {
	n.call(t, "PUT", "_ingest/pipeline/strict", `{"processors":[
		{"fail":{"if":"ctx.data?.n == null || ctx.data.n == 1","message":"not wanted"}}, {"append":{"field":"steps","value":"strict"}}]}`)
	named, byDefault := n.fresh(t), n.fresh(t)
	n.call(t, "PUT", path.Base(byDefault), `{"settings":{"default_pipeline":"strict"}}`)
	for destination, options := range map[string]string{named: "?pipeline=strict", byDefault: ""} {
		sink, items := outboxtest.Open(t, open, destination+options), sinktest.Items(0, 3)
		outboxtest.Deliver(t, sink, items, map[int]string{1: "not wanted"})
		outboxtest.Count(t, n.read(t, destination), 2)
		n.annotateAndRewrite(t, sink, path.Base(destination), items[0], `"steps":["strict"]`)
	}
}

func (n node) alias(t *testing.T) {
	destination, items := "elastic+http://"+n.Addr+"/shop", sinktest.Items(0, 2)
	n.call(t, "PUT", "shop-000001", `{"aliases":{"shop":{"is_write_index":true}}}`)
	sink := outboxtest.Open(t, open, destination)
	outboxtest.Deliver(t, sink, items, nil)
	n.call(t, "POST", "shop/_rollover", "")
	if err := sink.Write(t.Context(), items); err == nil || outboxtest.Retries(err) {
		t.Errorf("after a rollover in mid-run, Write gave %v", err)
	}
	outboxtest.Count(t, n.read(t, destination), 2)
	outboxtest.Unusable(t, open, map[string]string{destination: "several indexes"})
}

// usersMapping has the job as text, and as no field at all.
func (n node) usersMapping(t *testing.T) {
	for _, mapping := range []string{`{}`, `{"mappings":{"dynamic":false}}`} {
		destination, items := n.fresh(t), sinktest.Items(0, 3)
		n.call(t, "PUT", path.Base(destination), mapping)
		items[2].Job = "suite-2"
		sink := outboxtest.Open(t, open, destination)
		outboxtest.Deliver(t, sink, items, nil)
		db := sink.(trawl.Database)
		sinktest.ExpectHas(t, db, "suite", "", true)
		sinktest.ExpectHas(t, db, "2", "", false)
		sinktest.ExpectList(t, db, "suite", sinktest.Type, items[:2], nil)

		n.call(t, "DELETE", path.Base(destination), "")
		sinktest.ExpectHas(t, db, "suite", "", false)
		sinktest.ExpectList(t, db, "suite", sinktest.Type, nil, nil)
	}
}
