package page

import (
	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/labels"
)

// Pairs returns the labels in a node that are recognised without being named, with their values.
func (p *Page) Pairs(n *html.Node) labels.Pairs {
	type key struct{ node *html.Node }
	return Memo(p, key{n}, func() labels.Pairs { return labels.Read(dom.Wrap(n), nil, nil) })
}

// Labelled returns the pairs in a node that have a label.
func (p *Page) Labelled(n *html.Node, label string) labels.Pairs {
	if pairs := p.Pairs(n).Find(label); len(pairs) > 0 || len(p.Find(n, label)) == 0 {
		return pairs
	}
	known := labels.Known{}
	known.Add(label)
	return labels.Read(dom.Wrap(n), known, nil).Find(label)
}
