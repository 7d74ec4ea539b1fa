package boilerplate

import (
	"slices"

	"golang.org/x/net/html"
)

// Examples are the blocks of a page, for training a model.
type Examples struct {
	Texts    []string
	Labels   []string    // the names of the features
	Features [][]float32 // for each block
}

// A Variant changes a page, so that a model learns from more kinds of page than the data has.
type Variant struct {
	Omit    []int // blocks to leave out
	Unnamed bool  // as if tags and classes said nothing
}

// Describe returns a page's blocks with their features.
func Describe(document *html.Node, variant Variant) Examples {
	p := divide(nil, document, nil)
	variant.apply(p)
	p.index()
	d := newDescriber(p)
	var examples Examples
	r := &row{labels: new([256][2]string)}
	for i, b := range p.blocks {
		r.length = 0
		d.describe(r, i)
		examples.Texts = append(examples.Texts, b.text)
		examples.Features = append(examples.Features, slices.Clone(r.values[:r.length]))
	}
	for _, label := range r.labels[:r.length] {
		examples.Labels = append(examples.Labels, label[0]+"."+label[1])
	}
	return examples
}

func (v Variant) apply(p *page) {
	for _, i := range v.Omit {
		p.blocks[i].text = ""
	}
	p.blocks = slices.DeleteFunc(p.blocks, func(b block) bool { return b.text == "" })
	if !v.Unnamed {
		return
	}
	const oldTags = 1<<formTag | 1<<quoteTag | 1<<tableTag | 1<<listTag | 1<<definitionTag | 1<<codeTag | 1<<linkTag
	for _, e := range p.elements {
		e.names &= oldTags
	}
	for i := range p.blocks {
		p.blocks[i].names &= oldTags
	}
	p.head.article, p.head.forum, p.head.product = false, false, false
}
