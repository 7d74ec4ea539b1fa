package spider

import (
	"strings"

	"github.com/trawl/trawl/internal/web/dom"
)

// isPlain reports whether the rule takes the links of a selector's matches, and its requests
// differ only in their URLs. Most rules do, and some match hundreds of links on each page.
func (r *followRule) isPlain() bool {
	plainSource := r.selector != nil && r.in == nil && r.attr == "" && r.regex == nil
	plainLink := r.when == nil && r.urlField == nil && r.urlTemplate == nil && r.args == nil && !r.usesValue
	plainForm := r.form.query == nil && r.form.headers == nil && r.form.contentType == "" && r.form.actions == nil
	return plainSource && plainLink && plainForm && r.form.vault.empty()
}

// followPlain does what followEach does, for a plain rule.
func (r *followRule) followPlain(p *page) {
	root, ok := p.tree(match{whole: true})
	if !ok {
		return
	}
	req := r.form.fixed
	r.inherit(p, &req, nil)
	r.selector(root.Metered(p.work), func(n dom.Node) bool {
		p.work.Check()
		link, ok := elementRef(n)
		if !ok {
			link = p.ref(match{node: n}, false)
		}
		if link == "" || !p.linked.Add(link) {
			return true
		}
		var err error
		req.URL, err = r.resolve(p, link)
		if r.pattern != nil && (err != nil || !r.pattern.MatchString(req.URL)) {
			return true
		}
		if err != nil { // the engine accounts for it
			req.URL = strings.Clone(link)
		}
		p.out.FollowRequest(req)
		return true
	})
}
