package repair

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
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

func (r *repairer) fieldsAt(path spiderfile.Path) (fields []recordField) {
	for _, name := range r.file.At(path).Keys() {
		fields = append(fields, recordField{name: name, path: path.To(name)})
	}
	return fields
}

func (r *repairer) checkItems(ctx context.Context, item *itemRule, pages []*sampled) error {
	rec := &record{
		name: item.itemType, fields: r.fieldsAt(item.path.To("fields")), key: item.key, pages: pages,
		oldOn: func(p *sampled) []map[string]any { return itemsOn(p.old, item) }, old: r.history.items(item),
	}
	rec.isFiltered = r.file.At(item.path).Ways().Has("if", "where")
	if len(rec.old) == 0 {
		return nil
	}
	before := r.draft
	var err error
	if item.hasEach {
		path := item.path.To("each")
		err = r.checkList(ctx, rec, listRule{name: rec.name + ".each", path: path, ways: r.file.At(path).Ways()})
	} else {
		err = r.checkFields(ctx, rec, r.wholePages(rec))
	}
	r.updateCondition(rec, item.path.To("if"), before.file)
	return err
}

// updateCondition gives an "if" the new source of the field whose source it shared.
func (r *repairer) updateCondition(rec *record, path spiderfile.Path, before *spiderfile.File) {
	condition := r.file.At(path).Ways()
	for _, fix := range r.fixes {
		for _, f := range rec.fields {
			old, now := before.At(f.path).Ways(), r.file.At(f.path).Ways()
			if fix.Rule != rec.name+"."+f.name || len(condition) != 1 || !condition.Equal(ways{old[0].Only(sourceKeys()...)}) {
				continue
			}
			now = withoutKeys(now, "as", "locale", "format", "add", "all", "expr", "required", "default")
			fix.Rule, fix.Old, fix.New = rec.name+".if", condition.String(), now.String()
			r.apply(fix, path, now)
			return
		}
	}
}

// wholePages pairs each page with the record that it had. Where several requests had one
// URL, the page's values tell their records apart.
func (r *repairer) wholePages(rec *record) (all []row) {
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

var readsItem = regexp.MustCompile(`\bitem\b`)

// checkFields checks each field of a record in its rows.
func (r *repairer) checkFields(ctx context.Context, rec *record, rows []row) error {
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
func (r *repairer) nestedRecord(outer *record, f recordField) (*record, bool) {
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

func (r *repairer) checkNested(ctx context.Context, rec *record, f recordField, outer []row) error {
	own := r.file.At(f.path).Ways()[0]
	if len(rec.old) == 0 {
		return nil
	}
	if own.Has(sourceKeys()...) {
		source := own.Only(append(sourceKeys(), "attr", "regex", "as")...)
		list := listRule{name: rec.name, path: f.path, ways: ways{source}, rest: own.Without(append(sourceKeys(), "attr", "regex", "as")...)}
		list.firstOnly = own.Get("all").Text() != "true"
		return r.checkList(ctx, rec, list)
	}
	rows := slices.Clone(outer)
	for i := range rows {
		rows[i].old, _ = rows[i].old[f.name].(map[string]any)
	}
	return r.checkFields(ctx, rec, rows)
}

// pageValues returns a record's values that were read from the page.
func (r *repairer) pageValues(rec *record, old map[string]any) (values []any) {
	for _, f := range rec.fields {
		if !field.IsEmpty(old[f.name]) && slices.ContainsFunc(r.file.At(f.path).Ways(), readsPage) {
			values = append(values, old[f.name])
		}
	}
	return values
}
