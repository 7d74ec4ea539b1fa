package spider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/charset"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/weburl"
	"github.com/trawl/trawl/spider/internal/form"
)

// login submits a page's form as a browser would, or else sends one request.
type login struct {
	link    template
	request *requestForm
	fields  []formField // nil if no page has the form
	forms   dom.Selector
	success conditions
	token   *field
	blocks  conditions
	charset string
}

var (
	formControls = dom.MustCSS(":is(input, select, textarea, button)[name]:not([disabled])")
	allForms     = dom.MustCSS("form")
)

// loginCompiler compiles a spider's login.
type loginCompiler struct {
	*nodeReader
	sources  *sourceCompiler
	requests *requestCompiler
	fields   *fieldCompiler
	rules    *parserCompiler
}

func (c *loginCompiler) login(n *node) func(context.Context, trawl.Fetcher) error {
	if !c.object(n, "login", loginKeys) {
		return nil
	}
	token := c.tokenField(n.Get("token"))
	c.inLogin = true
	defer func() { c.inLogin = false }()
	in, before := scope{secrets: true}, len(c.problems)
	l := &login{link: c.loginURL(c.need(n, "url", "login"), in), token: token, blocks: c.rules.blocks, charset: c.requests.charset}
	if _, err := weburl.Typed((&draft{vault: c.vault}).link(l.link)); err != nil && n.Get("url") != nil && len(c.problems) == before {
		c.fail(n.Get("url"), "login URL: %v", err)
	}
	l.request, l.success = c.requests.requestForm(n, in), c.sources.conditions(n.Get("success"), "success")
	if n.Get("body") == nil && n.Get("method") == nil {
		l.fields = append([]formField{}, c.requests.form(c.need(n, "form", "login"), in)...)
	}
	if at := n.Get("select"); at != nil && n.Get("method") != nil {
		c.fail(at, "with a method, the login is one request, and no page's form is selected")
	}
	c.vault.hosts.addLogin(l)
	if l.forms, _ = read(c.nodeReader, n.Get("select"), dom.CSS); l.forms == nil {
		l.forms = allForms
	}
	return func(ctx context.Context, session trawl.Fetcher) error {
		return l.request.vault.maskError(l.run(ctx, session))
	}
}

// loginURL reads the url of a login. A path, such as /api/token, is on the spider's first host.
func (c *loginCompiler) loginURL(n *node, in scope) template {
	link := c.requests.urlTemplate(n, in)
	text, _ := link.fixedStart()
	if origins := c.vault.hosts.origins; len(origins) > 0 && strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "//") {
		return append(template{{kind: literal, text: origins[0]}}, link...)
	}
	return link
}

func (l *login) run(ctx context.Context, session trawl.Fetcher) error {
	first := *l.request
	if l.fields != nil {
		first.fixed.Method, first.body, first.contentType = "", nil, ""
	}
	d := new(first.draft(nil))
	home, _ := weburl.Typed(first.withQuery(d, d.link(l.link))) // it was checked
	req := first.fill(d)
	if d.err != nil {
		return d.err
	}
	d.address(&req, home, nil)
	p, err := l.send(ctx, session, &req)
	if err != nil {
		return err
	}
	if l.fields != nil {
		found := l.findForm(p)
		if found == nil && l.succeeded(p) {
			return p.limited(ctx, func() error { return l.readToken(ctx, p) }) // the cookies still serve
		} else if found == nil {
			return fmt.Errorf("%s has no form with any of the fields given%s", p.URL, describeControls(p))
		}
		submission, err := l.submission(p, found, home)
		if err != nil {
			return err
		}
		if p, err = l.send(ctx, session, submission); err != nil {
			return err
		}
	}
	return p.limited(ctx, func() error {
		if err := l.judge(p); err != nil {
			return err
		}
		return l.readToken(ctx, p)
	})
}

func (l *login) send(ctx context.Context, session trawl.Fetcher, req *trawl.Request) (*page, error) {
	resp, err := session.Fetch(ctx, req)
	if err != nil {
		return nil, err
	}
	if resp.Status >= http.StatusBadRequest {
		return nil, fmt.Errorf("%s %s answered HTTP %d", cmp.Or(req.Method, http.MethodGet), resp.URL, resp.Status)
	}
	return newPage(resp, l.charset, l.request.vault, new(trawl.Output)), nil
}

func (l *login) succeeded(p *page) bool {
	return slices.ContainsFunc(l.success, func(cond condition) bool { return cond.holds(p) })
}

func (l *login) judge(p *page) error {
	if l.success != nil {
		if !l.succeeded(p) {
			return fmt.Errorf("the login was refused: %s does not match success (%s)", p.URL, l.success[0].label)
		}
		return nil
	}
	if again := l.findForm(p); again != nil && again.HasPassword() {
		return fmt.Errorf("the login was refused: %s asks for the password again", p.URL)
	}
	if err := l.blocks.check(p); err != nil {
		return fmt.Errorf("the login was refused: at %s, %w", p.URL, errors.Unwrap(err))
	}
	return nil
}

// findForm returns the first of the forms that have the most of the login's fields, or nil.
func (l *login) findForm(p *page) (best *form.Form) {
	text, encoding := charset.Decode(p.Body, p.Header.Get("Content-Type"), p.Charset)
	forms, _ := form.Find(text, encoding, l.forms) // a page that cannot be read has none
	most := min(1, len(l.fields)) - 1
	for _, candidate := range forms {
		names := candidate.Names()
		var count int
		for _, field := range l.fields {
			if slices.Contains(names, field.name) {
				count++
			}
		}
		if count > most {
			best, most = candidate, count
		}
	}
	return best
}

func describeControls(p *page) string {
	var names []string
	if root, ok := p.tree(match{whole: true}); ok {
		for _, control := range formControls.All(root) {
			name, _ := control.Attr("name")
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	return "; its fields are " + clip(strings.Join(names, ", "))
}
