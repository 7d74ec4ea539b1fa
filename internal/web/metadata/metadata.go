// Package metadata reads a page's headline, author, date, language and canonical URL.
//
// It uses what the page declares in JSON-LD, microdata and <meta> elements, and what it
// shows in the byline near its headline. A value that would be a guess is left empty.
package metadata

import (
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/web/weburl"
)

// Metadata describes a page. A field is "" if it is not known.
type Metadata struct {
	Headline  string // without the site's name
	Author    string // several are joined with ", "
	Published string // ISO 8601: a date, with the time and its offset if the page has them
	Language  string // BCP 47
	Canonical string // an absolute URL
}

// Read returns the metadata of a whole, unchanged page, and does not change it. mainText is
// the page's main content, with a line for each block. It decides the language. If it is "",
// the page's longer paragraphs stand in for it.
func Read(root *html.Node, pageURL, mainText string) Metadata {
	address, _ := weburl.Parse(pageURL) // without a URL, an absolute canonical link still resolves
	p := scan(root, address.Anonymous())
	headline, position := p.headline()
	if mainText == "" {
		mainText = p.paragraphs(position)
	}
	language := p.language(mainText)

	byline := p.byline(headline, position)
	published := p.published(byline, newDateReader(language))
	author := p.author(byline, published != "")
	if strings.HasPrefix(language, "zh") {
		author = separateChineseNames(author)
	}
	return Metadata{
		Headline:  headline,
		Author:    author,
		Published: published,
		Language:  language,
		Canonical: p.canonical(),
	}
}

// canonical returns the target of <link rel=canonical>. Links that disagree give "".
func (p *page) canonical() string {
	if len(p.canonicals) == 0 {
		return p.sharedURL()
	}
	base, err := p.url.Resolve(p.base)
	if err != nil {
		base = p.url
	}
	var found string
	for _, ref := range p.canonicals {
		target, err := base.Resolve(ref)
		if err != nil {
			continue
		}
		address := target.Anonymous().String()
		if found != "" && address != found {
			return ""
		}
		found = address
	}
	return found
}

// sharedURL returns Open Graph's canonical URL. Templates often give every page that of the home page.
func (p *page) sharedURL() string {
	shared, err := weburl.Parse(p.metas["og:url"])
	if err != nil || shared.Target() == "/" && p.url.Path() != "/" {
		return ""
	}
	return shared.Anonymous().String()
}
