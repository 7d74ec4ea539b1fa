package trawl

import (
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/web/charset"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/weburl"
)

// maxResolved bounds the work and memory for one page's links, which a long
// <base> multiplies.
const maxResolved = 128 << 20

// Links returns the absolute http and https URLs, without fragments, of the
// page's <a>, <area>, <frame> and <iframe> elements, and of a refresh in a <meta> or
// in the Refresh header.
func (r *Response) Links() []string {
	r.LinksListed = true
	outline := r.scanned()
	if outline.TooMany {
		r.fail(&Error{Reason: "too many links", Err: fmt.Errorf("over %d on one page", dom.MaxLinks)})
		return nil
	}
	links := r.resolveLinks(outline.Links)
	if link := r.refreshLink(); link != "" && !slices.Contains(links, link) {
		links = append(links, link)
	}
	return links
}

// resolveLinks leaves out the links that are known, if the parser wants no others. Which are
// known depends on timing, so they must decide nothing else. It keeps all links of a page that
// may pass a limit, and the first in any case, since a page without a request may count as empty.
func (r *Response) resolveLinks(refs []string) []string {
	if !r.known.Enabled() || r.mayPassLimit(refs) {
		return r.appendResolved(make([]string, 0, len(refs)), refs)
	}
	links := make([]string, 0, 8)
	for ; len(links) == 0 && len(refs) > 0; refs = refs[1:] {
		links = r.appendResolved(links, refs[:1])
	}
	return r.appendResolved(links, r.known.AppendOthers(nil, r.linkBase(), refs))
}

func (r *Response) mayPassLimit(refs []string) bool {
	return len(refs) > dom.MaxLinks/2 || len(refs)*r.linkBase().Len()+len(r.text) > maxResolved/2
}

func (r *Response) appendResolved(links, refs []string) []string {
	for _, ref := range refs {
		if link, err := r.Resolve(ref); err == nil {
			links = append(links, link)
		}
	}
	return links
}

// refreshLink returns where the Refresh header leads, or "". A <base> does not apply to it.
func (r *Response) refreshLink() string {
	ref := dom.RefreshTarget(r.Header.Get("Refresh"))
	if ref == "" {
		return ""
	}
	page, _ := weburl.Parse(r.URL) // without a URL, an absolute link still resolves
	to, err := page.Resolve(ref)
	if err != nil {
		return ""
	}
	return to.String()
}

// Resolve returns the absolute URL, without a fragment, that ref means as a
// link on this page. It is an error if that is not an http or https URL. As in a
// browser, the query is in the encoding of an HTML page. On a rendered page, a route
// such as "#/shop" is kept.
func (r *Response) Resolve(ref string) (string, error) {
	if r.resolved += r.linkBase().Len() + len(ref); r.resolved > maxResolved {
		r.fail(&Error{Reason: "too many links", Err: fmt.Errorf("over %d MiB of URLs on one page", maxResolved>>20)})
		return "", r.err
	}
	to, err := r.base.Resolve(r.encodeQuery(ref))
	if err == nil && r.Request != nil && r.Request.Render {
		to += weburl.Route(ref)
	}
	return to, err
}

func (r *Response) linkBase() *weburl.Base {
	if r.base == nil {
		base, _ := weburl.Parse(r.URL) // without a URL, absolute links still resolve
		if declared, err := base.Resolve(r.encodeQuery(r.directives().Base)); err == nil {
			base = declared
		}
		r.base = weburl.NewBase(base)
	}
	return r.base
}

func (r *Response) encodeQuery(ref string) string {
	if encoded := charset.EncodeQuery(ref, r.encoding); encoded != ref && r.IsHTML() {
		return encoded
	}
	return ref
}
