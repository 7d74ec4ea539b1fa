package repair

import (
	"context"

	"github.com/trawl/trawl/internal/learn/spiderfile"
)

// A parserChecker checks a parser's rules in the order of the spider's file.
type parserChecker struct {
	fieldChecker
	history *history
}

// check is given the parser's pages that can serve as evidence.
func (r parserChecker) check(ctx context.Context, p *parser, pages []*sampled) error {
	for _, item := range p.items {
		if err := r.checkItems(ctx, item, pages); err != nil {
			return err
		}
	}
	links := linkChecker{r.editor, r.probe, r.history}
	for _, to := range p.targets() {
		if err := links.checkLinks(ctx, p, to, pages); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r parserChecker) checkItems(ctx context.Context, item *itemRule, pages []*sampled) error {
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
		err = listChecker{r.fieldChecker}.checkList(ctx, rec, listRule{name: rec.name + ".each", path: path, ways: r.file.At(path).Ways()})
	} else {
		err = r.checkFields(ctx, rec, rec.wholePages())
	}
	r.updateCondition(rec, item.path.To("if"), before.file)
	return err
}

// updateCondition gives an "if" the new source of the field whose source it shared.
func (r parserChecker) updateCondition(rec *record, path spiderfile.Path, before *spiderfile.File) {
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
