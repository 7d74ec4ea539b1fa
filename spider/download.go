package spider

import (
	"slices"

	"github.com/trawl/trawl/spider/internal/yamltree"
)

// downloadItems reads a parser's download key, and returns its items with the
// fields of the saved file added. The parser gets those as a page of JSON.
func (c *parserCompiler) downloadItems(p *parser, n *node, items []*node) (all []*node) {
	at := n.Get("download")
	text := func(text string) *node {
		return &node{Kind: yamltree.String, Text: text, Line: at.Line, Column: at.Column}
	}
	if p.folder = c.text(at); at.Kind == yamltree.Bool || at.Kind == yamltree.String && p.folder == "" {
		c.fail(at, "give the folder for the files, as in download: images")
	}
	if follow := n.Get("follow"); follow != nil {
		c.fail(follow, "a parser that downloads does not read its page, so it can follow nothing")
	}
	if items == nil {
		items = []*node{{Kind: yamltree.Map, Pairs: []yamltree.Pair{{Key: text("type"), Value: text("file")}}}}
	}
	for _, item := range items {
		fields := node{Kind: yamltree.Map}
		if own := item.Get("fields"); own != nil {
			fields = *own
		}
		for _, name := range []string{"path", "sha256", "size"} {
			if fields.Get(name) == nil {
				fields.Pairs = append(slices.Clip(fields.Pairs), yamltree.Pair{Key: text(name), Value: text("$." + name)})
			}
		}
		with := *item
		with.Pairs = slices.DeleteFunc(slices.Clone(item.Pairs), func(p yamltree.Pair) bool { return p.Key.Text == "fields" })
		with.Pairs = append(with.Pairs, yamltree.Pair{Key: text("fields"), Value: &fields})
		all = append(all, &with)
	}
	return all
}
