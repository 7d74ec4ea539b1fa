package spider

import (
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/web/content"
	"github.com/trawl/trawl/internal/web/metadata"
)

// metadataFacts are the values of "page" that --markdown also gives.
const metadataFacts = "headline author published language canonical"

// readContent returns the page's main content and metadata, which are read once.
func (p *page) readContent() (*content.Page, error) {
	if p.content == nil {
		read, err := content.Read(p.work, p.UTF8(), p.URL, content.Options{KeepHeadline: true})
		if err != nil {
			return nil, err
		}
		p.content = &read
	}
	return p.content, nil
}

// mainContent returns the main content of an HTML page, as Markdown.
func (p *page) mainContent() (string, error) {
	document, err := p.readContent()
	if err != nil {
		return "", err
	}
	if counter := coverage.NoText(document.NeedsScripts); document.Markdown == "" && p.out.Counters[counter] == 0 {
		p.out.Count(counter, 1)
	}
	return document.Markdown, nil
}

// metadataFact returns one of metadataFacts, or nil if it is not known.
func (p *page) metadataFact(name string) any {
	m := p.readMetadata()
	fact := map[string]string{
		"headline": m.Headline, "author": m.Author, "published": m.Published, "language": m.Language, "canonical": m.Canonical,
	}[name]
	if fact == "" {
		return nil
	}
	return fact
}

func (p *page) readMetadata() metadata.Metadata {
	if d := p.document; d != nil {
		return metadata.Metadata{Headline: d.Headline, Author: d.Author, Published: d.Published, Language: d.Language}
	}
	if !p.IsHTML() {
		return metadata.Metadata{}
	}
	read, err := p.readContent()
	if err != nil {
		p.fail("unreadable HTML", "%w", err)
		return metadata.Metadata{}
	}
	return read.Metadata
}
