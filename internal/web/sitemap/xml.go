package sitemap

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/trawl/trawl/internal/web/xmltoken"
)

// readXML keeps no stack of elements, so nesting costs nothing.
func readXML(text io.Reader, emit func(Entry) error) error {
	tokens, doc := xmltoken.NewReader(text, maxToken), document{emit: emit}
	for {
		token, err := tokens.Next()
		switch {
		case errors.Is(err, io.EOF):
			return doc.finish()
		case errors.Is(err, xmltoken.ErrTooLong):
			return errLongToken
		case err != nil:
			return err
		}
		if err := doc.take(token); err != nil {
			return err
		}
	}
}

// document follows the elements that matter.
type document struct {
	emit   func(Entry) error
	root   string
	prefix string // the root's; other prefixes are extensions, as in <image:loc>
	closed bool

	inRecord   bool      // in an RSS item or an Atom entry
	link, guid string    // the record's
	bases      [3]string // see Entry
	foreign    string    // an open element whose links are not the record's own

	reading string // the element whose text is being collected
	text    []byte

	// What follows is for URL sets and indexes whose entries have no <loc>.
	inSitemap bool   // in a <sitemap>
	bare      bool   // text here is directly in the root, a <url> or a <sitemap>
	bareText  []byte // since the last tag
	located   bool   // the current entry has a <loc> or a URL
	filled    bool   // it has other text, or attributes
	unread    int    // entries that are filled but not located

	listed int
}

func (d *document) take(token xmltoken.Token) error {
	if token.Kind == xmltoken.Text {
		return d.addText(token.Text)
	}
	if err := d.listBareURLs(); err != nil {
		return err
	}
	prefix, name := splitName(token.Name)
	own := prefix == d.prefix || prefix == ""
	switch {
	case token.Kind == xmltoken.Start:
		d.start(token, prefix, name)
		d.bare = !d.isFeed() && !d.closed && (name == d.root || own && isEntry(name))
	case token.Kind == xmltoken.End && own:
		err := d.end(name)
		d.bare = !d.isFeed() && !d.closed && isEntry(name)
		return err
	}
	return nil
}

func splitName(written string) (prefix, name string) {
	prefix, name, ok := strings.Cut(written, ":")
	if !ok {
		prefix, name = "", written
	}
	return prefix, strings.ToLower(name)
}

func isEntry(name string) bool { return name == "url" || name == "sitemap" }

func (d *document) addText(text []byte) error {
	switch {
	case d.reading != "":
		d.text = append(d.text, text...)
	case d.bare:
		d.bareText = append(d.bareText, text...)
	}
	if d.root != "" && !d.closed && len(bytes.Trim(text, space)) > 0 {
		d.filled = true
	}
	if len(d.text) > maxToken || len(d.bareText) > maxToken {
		return errLongToken
	}
	return nil
}

func (d *document) listBareURLs() error {
	text := string(d.bareText)
	d.bareText = d.bareText[:0]
	for word := range strings.FieldsSeq(text) {
		if !isURL(word) {
			continue
		}
		d.located = true
		if err := d.list(word); err != nil {
			return err
		}
	}
	return nil
}

func (d *document) list(url string) error {
	d.listed++
	return d.emit(Entry{URL: url, Sitemap: d.root == "sitemapindex" || d.inSitemap, Bases: d.bases})
}

// finish makes sure that a file that could not be understood is not taken for an empty one.
func (d *document) finish() error {
	switch {
	case d.root == "":
		return fmt.Errorf("%w: it has no <urlset>, <sitemapindex>, <rss> or <feed>", ErrNotSitemap)
	case !d.closed:
		return fmt.Errorf("%w: it ends before </%s>", ErrCut, d.root)
	case d.isFeed() && d.listed == 0 && d.unread > 0:
		return fmt.Errorf("%w: none of its entries has a link", ErrNotSitemap)
	case d.isFeed():
		return nil
	case d.unread > 0:
		return fmt.Errorf("%w: there is no <loc> in %d of its entries", ErrNotSitemap, d.unread)
	case d.listed == 0 && d.filled:
		return fmt.Errorf("%w: it has text, but no URL in a <loc>", ErrNotSitemap)
	}
	return nil
}

func (d *document) isFeed() bool { return d.root != "urlset" && d.root != "sitemapindex" }

func (d *document) start(t xmltoken.Token, prefix, name string) {
	if d.root == "" || d.closed {
		switch name {
		case "urlset", "sitemapindex", "rss", "rdf", "feed":
			d.root, d.prefix, d.closed = name, prefix, false
			d.bases = [3]string{attr(t, "base")}
		}
		return
	}
	if prefix != d.prefix && prefix != "" || d.foreign != "" {
		return
	}
	switch {
	case !d.isFeed():
		switch name {
		case "url", "sitemap":
			d.inSitemap = d.inSitemap || name == "sitemap"
			d.located, d.filled = false, len(t.Attrs) > 0
		case "loc":
			d.located = true
			d.reading, d.text = name, d.text[:0]
		case "image", "video":
			d.foreign = name
		}
	case name == "item" || name == "entry":
		d.inRecord, d.link, d.guid = true, "", ""
		d.bases[1], d.bases[2] = attr(t, "base"), ""
	case !d.inRecord:
	case d.root == "feed" && (name == "source" || name == "content" || name == "summary"):
		d.foreign = name
	case name == "link" && attr(t, "href") != "":
		if rel := attr(t, "rel"); d.link == "" && (rel == "" || rel == "alternate") {
			d.link, d.bases[2] = attr(t, "href"), attr(t, "base")
		}
	case name == "link", name == "guid" && attr(t, "isPermaLink") != "false":
		d.reading, d.text = name, d.text[:0]
	}
}

func attr(t xmltoken.Token, name string) string {
	for _, a := range t.Attrs {
		if _, local := splitName(a.Name); strings.EqualFold(local, name) {
			return strings.Trim(a.Value, space)
		}
	}
	return ""
}

func (d *document) end(name string) error {
	var url string
	switch name {
	case d.root:
		d.closed = true
	case d.foreign:
		d.foreign = ""
	case d.reading:
		text := strings.Trim(string(d.text), space)
		if d.reading = ""; name == "loc" {
			url = text
		} else if name == "link" {
			d.link = cmp.Or(d.link, text)
		} else if isURL(text) {
			d.guid = text
		}
	case "item", "entry":
		d.foreign = ""
		if d.inRecord {
			url, d.inRecord = cmp.Or(d.link, d.guid), false
			if url == "" {
				d.unread++
			}
		}
	case "url", "sitemap":
		d.foreign = ""
		if !d.isFeed() && d.filled && !d.located {
			d.unread++
		}
		d.inSitemap, d.filled = false, false
	}
	if url == "" {
		return nil
	}
	return d.list(url)
}
