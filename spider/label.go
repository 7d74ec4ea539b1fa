package spider

import (
	"fmt"
	"slices"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/values"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/labels"
	"github.com/trawl/trawl/internal/web/table"
)

// maxLabelledNodes is for how many nodes a page keeps the pairs, so that the fields of a row share them.
const maxLabelledNodes = 16

// knownLabels returns the labels of the current parser. The set is complete once the spider is read.
func (set *parserSet) knownLabels() labels.Known {
	if set.current == nil {
		return labels.Known{}
	}
	if set.current.labels == nil {
		set.current.labels = labels.Known{}
	}
	return set.current.labels
}

// labelSearch reads a label. In a row of a table, it names a column.
func (c *sourceCompiler) labelSearch(n *node) search {
	known := c.parsers.knownLabels()
	label, _ := read(c.nodeReader, n, func(label string) (string, error) {
		if !known.Add(label) {
			return "", fmt.Errorf("the label %q has no words; give the text that the page prints beside the value", label)
		}
		return label, nil
	})
	key, looseKey := labels.Key(label), labels.LooseKey(label)
	return func(p *page, at match, yield func(match) bool) {
		if at.row != nil {
			if i := at.row.labelled(key, looseKey); i >= 0 {
				at.row.yieldCell(i, yield)
				return
			}
		}
		for _, pair := range p.pairsIn(at, known).Find(label) {
			if !yield(match{node: pair.Value(), isCell: true}) {
				return
			}
		}
	}
}

func (p *page) pairsIn(at match, known labels.Known) labels.Pairs {
	root, ok := p.tree(at)
	if !ok {
		return nil
	}
	pairs, cached := p.pairs[root.Unwrap()]
	if !cached {
		if p.pairs == nil || len(p.pairs) == maxLabelledNodes {
			p.pairs = map[*html.Node]labels.Pairs{}
		}
		pairs = labels.Read(root, known, p.work)
		p.pairs[root.Unwrap()] = pairs
	}
	return pairs
}

// pairsOf returns the labels and values in a match as an object.
func (p *page) pairsOf(m match, known labels.Known) (record, error) {
	pairs := p.pairsIn(m, known)
	if len(pairs) == 0 {
		return nil, values.ErrNone
	}
	names := make([]string, len(pairs))
	for i, pair := range pairs {
		names[i] = pair.Label
	}
	object := make(record, len(pairs))
	for i, name := range table.Distinct(names) {
		object[i] = entry{name, pairs[i].Value().Text()}
		p.limiter.addValue(object[i].value)
	}
	return object, nil
}

// holder returns the first element in a cell that has one of the attributes, or else the cell.
// A label's value and a table's cell have no selector of their own that could name that element.
func (m match) holder(attrs ...string) dom.Node {
	has := func(n dom.Node) bool {
		return slices.ContainsFunc(attrs, func(attr string) bool {
			_, ok := n.Attr(attr)
			return ok
		})
	}
	if !m.isCell || has(m.node) {
		return m.node
	}
	for n := range m.node.Unwrap().Descendants() {
		if has(dom.Wrap(n)) {
			return dom.Wrap(n)
		}
	}
	return m.node
}
