package repair

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/spiderfile"
)

// A record is a map of fields that are read together: those of an item, of a nested
// object, or the args of a follow rule.
type record struct {
	name   string
	fields []recordField
	key    []string
	pages  []*sampled
	// isFiltered says that a condition drops some rows.
	isFiltered bool

	// each selects the rows. It is nil if the fields are read from the whole page.
	each way
	// oldOn returns the values that the last run had on a page, and old has those of all pages.
	oldOn func(*sampled) []map[string]any
	old   []map[string]any
}

type recordField struct {
	name string
	path spiderfile.Path
	// reading has keys that are applied to the field's value elsewhere, before an item keeps it.
	reading way
}

// A row is where one record is read: a match of "each", or a whole page.
type row struct {
	page.Scope
	page *sampled
	old  map[string]any // nil if the last run did not have it
}

var readsItem = regexp.MustCompile(`\bitem\b`)

// checkFields checks each field of a record in its rows.
func (r fieldChecker) checkFields(ctx context.Context, rec *record, rows []row) error {
	var above []namedField
	for _, f := range rec.fields {
		if r.file.At(f.path).Ways().Has("from") {
			r.checkLinkedField(ctx, rec, f)
		}
		var err error
		if nested, ok := r.nestedRecord(rec, f); ok {
			err = r.checkNested(ctx, nested, f, rows)
		} else if t := r.newTarget(rec, f, rows); t != nil {
			if slices.ContainsFunc(t.ways, func(w way) bool { return readsItem.MatchString(w.Get("expr").Text()) }) {
				t.above = above
			}
			err = errors.Join(r.checkField(ctx, t), r.checkContinuation(ctx, t))
		}
		if err != nil {
			return err
		}
		above = append(above, namedField{f.name, r.file.At(f.path).Ways()})
	}
	return nil
}

// nestedRecord returns the record of a field that has fields of its own. In a row, an
// object with a source is not one: it is repaired as a single value.
func (r fieldChecker) nestedRecord(outer *record, f recordField) (*record, bool) {
	all := r.file.At(f.path).Ways()
	if len(all) != 1 || !all[0].Has("fields") || all[0].Has("expr", "next") || !readsPage(all[0]) || outer.each != nil && all[0].Has(sourceKeys()...) {
		return nil, false
	}
	objects := func(records []map[string]any) (found []map[string]any) {
		for _, values := range records {
			found = append(found, objectsIn(values[f.name])...)
		}
		return found
	}
	return &record{
		name: outer.name + "." + f.name, fields: r.fieldsAt(f.path.To(0, "fields")), pages: outer.pages, each: outer.each,
		oldOn: func(p *sampled) []map[string]any { return objects(outer.oldOn(p)) }, old: objects(outer.old),
	}, true
}

func objectsIn(value any) (objects []map[string]any) {
	members, isList := value.([]any)
	if !isList {
		members = []any{value}
	}
	for _, member := range members {
		if object, ok := member.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

func (r fieldChecker) checkNested(ctx context.Context, rec *record, f recordField, outer []row) error {
	own := r.file.At(f.path).Ways()[0]
	if len(rec.old) == 0 {
		return nil
	}
	if own.Has(sourceKeys()...) {
		source := own.Only(append(sourceKeys(), "attr", "regex", "as")...)
		list := listRule{name: rec.name, path: f.path, ways: ways{source}, rest: own.Without(append(sourceKeys(), "attr", "regex", "as")...)}
		list.firstOnly = own.Get("all").Text() != "true"
		return listChecker{r}.checkList(ctx, rec, list)
	}
	rows := slices.Clone(outer)
	for i := range rows {
		rows[i].old, _ = rows[i].old[f.name].(map[string]any)
	}
	return r.checkFields(ctx, rec, rows)
}

// wholePages pairs each page with the record that it had. Where several requests had one
// URL, the page's values tell their records apart.
func (rec *record) wholePages() (all []row) {
	for _, p := range rec.pages {
		rows, old := []row{{Scope: p.Whole(), page: p}}, rec.oldOn(p)
		switch {
		case len(old) == 1:
			rows[0].old = old[0]
		case len(old) > 1:
			newIndex(old).align(rows, nil)
		}
		all = append(all, rows...)
	}
	return all
}
