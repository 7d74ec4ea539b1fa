package markdown

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/htmltree"
)

// target returns the absolute URL of a reference with its fragment, or "" if a
// reader could not follow it.
func (w *writer) target(ref string) string {
	ref = strings.Trim(ref, htmlSpace)
	if scheme, _, ok := strings.Cut(ref, ":"); ok && slices.Contains([]string{"mailto", "tel", "ftp"}, strings.ToLower(scheme)) {
		return destination(ref)
	}
	*w.room -= len(w.base.String()) / maxGrowth // the work is done even if nothing is written
	to, err := w.base.Resolve(ref)
	if err != nil {
		return ""
	}
	if _, fragment, _ := strings.Cut(ref, "#"); fragment != "" {
		return destination(to.String() + "#" + fragment)
	}
	return destination(to.String())
}

func (w *writer) link(a *html.Node) {
	var url string
	if htmltree.Has(a, "href") {
		url = w.target(htmltree.Attr(a, "href"))
	}
	if url == "" {
		w.children(a)
		return
	}
	w.within("[", "]("+url+")", func() { w.children(a) })
}

func (w *writer) image(img *html.Node) {
	var url string
	if ref := imageSource(img); ref != "" {
		url = w.target(ref)
	}
	if url == "" {
		w.words(plain, htmltree.Attr(img, "alt"))
		return
	}
	// A page that loads an image lazily often has it again in a <noscript>.
	repeated := img.Parent.DataAtom == atom.Noscript && url == w.lastImage
	if repeated || isTrackingPixel(img) {
		return
	}
	w.lastImage = url
	alt := strings.Join(strings.FieldsFunc(htmltree.Attr(img, "alt"), isSpace), " ")
	*w.room -= len(url)
	w.add(markup, "!["+string(appendEscaped(nil, alt, false))+"]("+url+")")
}

func isTrackingPixel(img *html.Node) bool {
	return htmltree.Attr(img, "width") == "1" && htmltree.Attr(img, "height") == "1" && ownSource(img) == strings.TrimSpace(htmltree.Attr(img, "src"))
}

// imageSource returns the address of the image that is shown once it has loaded.
func imageSource(img *html.Node) string {
	ref := ownSource(img)
	if img.Parent.DataAtom != atom.Picture || !dom.IsPlaceholderImage(ref) {
		return ref
	}
	for source := range img.Parent.ChildNodes() {
		if other := ownSource(source); source.DataAtom == atom.Source && !dom.IsPlaceholderImage(other) {
			return other
		}
	}
	return ref
}

func ownSource(n *html.Node) string {
	return dom.ImageSource(func(name string) string { return htmltree.Attr(n, name) })
}
