// Package fill counts which items are empty and how often each field has a value,
// for the quality gate. A YAML spider's parsers count that themselves, since they know
// which values are defaults or args. For other parsers it is read from the items' data.
package fill

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/compact"
)

// Types and field names may be crawled text, so the number of counters has a limit.
const (
	maxTypes  = 100
	maxFields = 200
)

// EmptyPages counts the pages from which nothing was extracted.
const EmptyPages = coverage.Internal + "empty-pages"

// The prefixes of counters that end in an item type. A field's also has a line break
// and the field's name.
const (
	measured = coverage.Internal + "measured-items:"
	filled   = coverage.Internal + "filled-field:"
	blank    = coverage.Internal + "blank-field:"
	sample   = coverage.Internal + "blank-sample:"
	overflow = coverage.Internal + "too-many-fields:"
	keyed    = coverage.Internal + "keyed:"
	keyless  = coverage.Internal + "keyless:"
)

// Meter adds counters to pages' outputs. The zero value is ready, for one goroutine.
type Meter struct {
	types   map[string]*typeCounters
	counted []*typeCounters // the types that the current page's parser has counted itself
}

// typeCounters has the counter names of an item type.
type typeCounters struct {
	items                              coverage.Counters
	measured, overflow, keyed, keyless string
	fields                             map[string]*fieldCounters // by quoted name
}

// fieldCounters has the counter names of a field.
type fieldCounters struct {
	filled, blank string
	sample        string // the start of the name of a counter that has a URL; "" once it is used
}

// countersOf returns nil for a type over the limit.
func (m *Meter) countersOf(itemType string) *typeCounters {
	if t := m.types[itemType]; t != nil || len(m.types) >= maxTypes {
		return t
	}
	if m.types == nil {
		m.types = map[string]*typeCounters{}
	}
	t := &typeCounters{
		items: coverage.ForItems(itemType), measured: measured + itemType, overflow: overflow + itemType,
		keyed: keyed + itemType, keyless: keyless + itemType, fields: map[string]*fieldCounters{},
	}
	m.types[strings.Clone(itemType)] = t
	return t
}

// Count adds the counters for a page's valid items to its output. It returns
// frontier.Empty if nothing was extracted: the page has only empty items, or has
// neither items nor requests.
func (m *Meter) Count(items []frontier.Item, out *trawl.Output) (reason string) {
	m.noteTypes(out)
	extracted := len(items) == 0 && len(out.Requests) > 0
	for i := range items {
		t := m.countersOf(items[i].Type)
		if t != nil && !slices.Contains(m.counted, t) {
			t.count(&items[i], out)
		}
		extracted = extracted || t == nil || out.Counters[t.items.Hit] > 0
	}
	if extracted {
		return ""
	}
	out.Count(EmptyPages, 1)
	return frontier.Empty
}

// noteTypes counts the items with and without a key, and fills m.counted.
func (m *Meter) noteTypes(out *trawl.Output) {
	m.counted = m.counted[:0]
	for i := range out.Items {
		t := m.countersOf(out.Items[i].Type)
		if t == nil {
			continue
		}
		if out.Items[i].Key == "" {
			out.Count(t.keyless, 1)
		} else {
			out.Count(t.keyed, 1)
		}
		if out.Counters[t.items.Hit]+out.Counters[t.items.Miss] > 0 && !slices.Contains(m.counted, t) {
			m.counted = append(m.counted, t)
		}
	}
}

// count measures an item by its data. It is empty if some field is blank, and each
// other one is a zero value of Go's or the page's own URL.
func (t *typeCounters) count(item *frontier.Item, out *trawl.Output) {
	var anyBlank, content bool
	for name, value := range compact.Members(item.Data) {
		field := t.field(item.Type, name)
		if IsBlank(value) {
			anyBlank = true
			field.countBlank(item.URL, out)
			continue
		}
		isURL := value[0] == '"' && string(value[1:len(value)-1]) == item.URL
		content = content || !isURL && string(value) != "0" && string(value) != "false"
		out.Count(field.filled, 1)
	}
	out.Count(t.measured, 1)
	if anyBlank && !content {
		out.Count(t.items.Miss, 1)
	} else {
		out.Count(t.items.Hit, 1)
	}
}

func (t *typeCounters) field(itemType string, quoted []byte) *fieldCounters {
	if field := t.fields[string(quoted)]; field != nil {
		return field
	}
	if len(t.fields) >= maxFields {
		return &fieldCounters{filled: t.overflow, blank: t.overflow}
	}
	var name string
	_ = json.Unmarshal(quoted, &name) // the engine has checked the data
	field := &fieldCounters{
		filled: filled + itemType + "\n" + name, blank: blank + itemType + "\n" + name,
		sample: sample + itemType + "." + name + "\n",
	}
	t.fields[string(quoted)] = field
	return field
}

func (f *fieldCounters) countBlank(url string, out *trawl.Output) {
	out.Count(f.blank, 1)
	if f.sample != "" {
		out.Count(f.sample+url, 1)
		f.sample = ""
	}
}

// Sample returns the URL of a page on which a measured field, named as "type.field",
// was blank, or "".
func Sample(counters map[string]int64, field string) (url string) {
	for counter := range counters {
		if one, ok := strings.CutPrefix(counter, sample+field+"\n"); ok {
			url = max(url, one)
		}
	}
	return url
}

// IsBlank reports whether a compact JSON value is null or has nothing in it.
func IsBlank(value []byte) bool {
	switch string(value) {
	case "", "null", `""`, "[]", "{}":
		return true
	}
	return false
}

// Rates returns how often each field of a type had a value, by the field's name, and how
// many items were measured by their data. That is zero if the type has too many fields.
func Rates(counters map[string]int64, itemType string) (hits map[string]int64, items int64) {
	if counters[overflow+itemType] > 0 {
		return nil, 0
	}
	hits = map[string]int64{}
	for counter, n := range counters {
		if field, ok := strings.CutPrefix(counter, filled+itemType+"\n"); ok {
			hits[field] += n
		} else if field, ok := strings.CutPrefix(counter, blank+itemType+"\n"); ok {
			hits[field] += 0 // it is present
		}
	}
	return hits, counters[measured+itemType]
}

// Keyless reports whether the runs with these counters had items of a type, and none
// of them had a key.
func Keyless(itemType string, runs ...map[string]int64) bool {
	var with, without int64
	for _, counters := range runs {
		with += counters[keyed+itemType]
		without += counters[keyless+itemType]
	}
	return with == 0 && without > 0
}

// Counted reports whether a run with items has this package's counters. One of format
// version 1 has none, and does not mark its empty pages.
func Counted(counters map[string]int64) bool {
	for counter := range counters {
		if strings.HasPrefix(counter, keyed) || strings.HasPrefix(counter, keyless) {
			return true
		}
	}
	return false
}
