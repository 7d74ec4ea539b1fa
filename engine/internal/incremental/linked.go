package incremental

import (
	"encoding/json"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/linked"
)

// DependsOnOtherPages says that a task's output may change although its page does not. Its
// memo then serves only a parser that fetches once.
func (c *Cache) DependsOnOtherPages(t *task.Task) {
	m := memoOf(t)
	if m == nil || !slices.Contains(c.plan.Spider.Once, t.Request.Parser) {
		c.Forget(t)
		return
	}
	m.ETag, m.Modified, m.Content = "", "", ""
}

// LaterPages returns the pages on which a task's item continues. They are those that its
// parser has found, which the memo then keeps, or the memo's if that has replaced the parser.
func (c *Cache) LaterPages(t *task.Task, found []linked.Page) []linked.Page {
	m := memoOf(t)
	if m == nil {
		return found
	}
	if t.Response.Parser != trawl.Parser(m) {
		m.Later = found
	}
	return m.Later
}

// Forget gives a task no memo, so that the next run fetches and parses its page.
func (c *Cache) Forget(t *task.Task) { t.HandlerState = nil }

// Export returns a task's memo, or nil, for Restore in a later step of its page.
func (c *Cache) Export(t *task.Task) json.RawMessage {
	m := memoOf(t)
	if m == nil {
		return nil
	}
	exported, _ := json.Marshal(m) // it has no output yet
	return exported
}

// Restore undoes Export.
func (c *Cache) Restore(t *task.Task, exported json.RawMessage) {
	var m memo
	if json.Unmarshal(exported, &m) == nil {
		t.HandlerState = &m
	}
}
