package spider

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/linked"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/weburl"
)

// linkedWay is a way that reads other pages: the one that "from" links to, and those that
// "next" continues on. Package linked says how a parser gets them.
type linkedWay struct {
	*way
	reader     string // its name among those of its parser
	path       string // of its field
	from, next *followRule
	optional   bool     // the item does without the page from "from"
	readsArgs  bool     // a page from "from" then gets the first page's args
	meters     meterSet // the spider's
}

// linkedWay compiles a way that has "from" or "next".
func (c *fieldCompiler) linkedWay(n *node, path string, metered bool) *way {
	at := cmp.Or(n.Get("from"), n.Get("next"))
	if !metered || c.inLinked {
		c.fail(at, "from and next are allowed only in an item's fields, and not inside another from or next; to go further, use follow and args")
		return c.way(n, path, metered)
	}
	l := &linkedWay{reader: strconv.Itoa(len(c.parsers.current.linkedWays)), path: path, meters: c.meters}
	l.from = c.linkRule(n.Get("from"), path+".from", linkKeys()+" optional")
	l.optional = c.flag(n.Get("from").Get("optional"))
	uses := len(c.parsers.argUses)
	l.next = c.linkRule(n.Get("next"), path+".next", linkKeys())

	c.inLinked = true
	l.way = c.way(n, path, metered)
	c.inLinked = false
	switch {
	case l.computed:
		c.fail(at, "this expr reads no value, so it would ignore the other page; give the field a source, such as page: url")
	case l.next != nil && l.fields != nil && !l.all:
		c.fail(n.Get("next"), "next cannot join objects; put it on each field that continues, or add all: true for an object from each page")
	}
	l.readsArgs = len(c.parsers.argUses) > uses
	if l.from != nil {
		l.from.again = false // the other page may be of another kind, which needs no browser
		l.label = strings.TrimSpace(l.label + " from " + l.from.description)
	}
	l.pages = l
	c.parsers.current.linkedWays = append(c.parsers.current.linkedWays, l)
	return l.way
}

// nestedFields compiles the fields inside a way. On another page they cannot see the item's.
func (c *fieldCompiler) nestedFields(n *node, path string, metered bool) []*field {
	outer := c.above
	defer func() { c.above = outer }()
	if n.Get("from") != nil || n.Get("next") != nil {
		c.above = nil
	}
	return c.fields(n.Get("fields"), path, metered)
}

func (c *fieldCompiler) linkRule(n *node, path, keys string) *followRule {
	if n == nil {
		return nil
	}
	n, ok := c.sources.selection(n, path, keys)
	if !ok {
		return nil
	}
	return c.requestRule(n, path)
}

// linkKeys are the keys of a follow rule, without those that are about a page of its own.
func linkKeys() string {
	own := []string{"parser", "distinct", "priority", "sitemap"}
	return strings.Join(slices.DeleteFunc(strings.Fields(followKeys), func(key string) bool { return slices.Contains(own, key) }), " ")
}

// links returns the rule's distinct requests at a match, or only the first. A link that
// leads nowhere, such as href="#" or "javascript:", is none.
func (r *followRule) links(p *page, at match, all bool) (requests []trawl.Request) {
	if r == nil {
		return nil
	}
	p.linked = dom.NewLinkSet()
	defer p.linked.Release()
	seen := map[string]bool{}
	for m := range r.find(p, at, "", true) {
		around := m.surroundings()
		if !r.when.holds(p, around) || r.urlTemplate == nil && isFragment(p.ref(m, false)) {
			continue
		}
		link, ok := r.link(p, m, around)
		if !ok {
			continue
		}
		req, _, ok := r.request(p, m, around, link)
		if !ok || seen[identity(&req)] || !strings.HasPrefix(req.URL, "http") {
			continue
		}
		seen[identity(&req)] = true
		requests = append(requests, req)
		if !all {
			break
		}
	}
	return requests
}

func isFragment(ref string) bool { return strings.HasPrefix(ref, "#") && weburl.Route(ref) == "" }

// identity is equal for requests that ask for the same page.
func identity(req *trawl.Request) string {
	if req.Distinct != nil {
		return req.URL + "\n" + string(req.Body) + "\n" + string(req.Args)
	}
	return req.URL + "\n" + string(req.Body)
}

// read returns the way's values at a match, from all of its pages. f is its field.
func (l *linkedWay) read(p *page, at match, f *field) (all reading) {
	if l.from == nil {
		return l.join(p, l.ownPart(p, at))
	}
	for _, req := range l.from.links(p, at, l.all) {
		if l.readsArgs {
			req.Args = mergeArgs(p.args, req.Args)
		}
		first, result := l.fetch(p, linked.Link{Request: req, FromPrivate: p.Private, Optional: l.optional})
		if first != nil {
			r := l.join(p, first)
			all.found, all.unreadable = append(all.found, r.found...), cmp.Or(r.unreadable, all.unreadable)
		} else if f.required && len(f.ways) == 1 && result.State != linked.Pending && !p.defersItem() {
			p.fail("missing "+l.path, "the field is required, and %s is %s (%s)", req.URL, result.State, result.Reason)
		}
	}
	return all
}

// mergeArgs returns a page's args, and over them a request's own.
func mergeArgs(page map[string]any, own []byte) []byte {
	all := map[string]any{}
	maps.Copy(all, page)
	decoded, _ := decodeStrictly(string(own)) // there may be none
	ownArgs, _ := decoded.(map[string]any)
	maps.Copy(all, ownArgs)
	return appendJSON(nil, all)
}

// fetch returns what the way reads on another page, or nil and why not.
func (l *linkedWay) fetch(p *page, link linked.Link) (*pagePart, linked.Result) {
	link.Reader = l.reader
	result := p.others.get(p, link)
	if result.State != linked.Done {
		return nil, result
	}
	part, err := decodePart(result.Data)
	if err != nil {
		p.fail("damaged request", "the values from %s: %w", result.URL, err)
		return nil, result
	}
	part.names, part.private = []string{identity(&link.Request), identity(&trawl.Request{URL: result.URL, Body: link.Request.Body})}, result.Private
	part.page = linked.PageOf(result.URL, nil)
	if result.URL == link.Request.URL { // a redirect drops the body
		part.page = linked.PageOf(result.URL, link.Request.Body)
	}
	return part, result
}

// otherPages is a page's access to the pages that it links to.
type otherPages struct {
	source     linked.Source
	checked    bool            // for secrets
	itemFailed bool            // a page that the item at hand needs has failed
	continued  map[string]bool // the URLs of the pages on which the page's own item continues
	later      []linked.Page   // those whose values the item rule at hand has joined
}

func (o *otherPages) get(p *page, link linked.Link) linked.Result {
	if o.source == nil {
		return linked.Result{State: linked.Skipped, Reason: "not fetched outside a crawl"}
	}
	if !o.checked && !p.vault.empty() {
		o.checked = true
		_, names := p.vault.mask(fmt.Sprint(p.Header) + p.Text())
		if slices.ContainsFunc(names, func(name string) bool { return !p.vault.needsToken(name) }) { // the page has only its alias
			o.source.NoStore()
		}
	}
	result := o.source.Get(link)
	o.itemFailed = o.itemFailed || result.State == linked.Failed && !link.Optional
	return result
}

// endItem returns what to do with the item that has just been read.
func (o *otherPages) endItem() linked.Verdict {
	if o.source == nil {
		return linked.Give
	}
	o.itemFailed = false
	return o.source.EndItem()
}

// defersItem reports whether the item at hand is left for a retry. A trial shows it anyway.
func (p *page) defersItem() bool { return p.others.itemFailed && p.reasons == nil }
