package spider

import "github.com/trawl/trawl/internal/web/metadata"

// metadataFacts are the values of "page" that --markdown also gives.
const metadataFacts = "headline author published language canonical"

// metadataFact returns one of metadataFacts, or nil if it is not known.
func (p *page) metadataFact(name string) any {
	if p.facts == nil {
		m := p.readMetadata()
		p.facts = map[string]string{
			"headline": m.Headline, "author": m.Author, "published": m.Published, "language": m.Language, "canonical": m.Canonical,
		}
	}
	if p.facts[name] == "" {
		return nil
	}
	return p.facts[name]
}

func (p *page) readMetadata() metadata.Metadata {
	if d := p.document; d != nil {
		return metadata.Metadata{Headline: d.Headline, Author: d.Author, Published: d.Published, Language: d.Language}
	}
	if !p.IsHTML() {
		return metadata.Metadata{}
	}
	root, ok := p.tree(match{whole: true})
	if !ok {
		return metadata.Metadata{}
	}
	return metadata.Read(root.Unwrap(), p.URL, "")
}
