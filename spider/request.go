package spider

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/weburl"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

// requestForm is all of a request but its URL and args, with templates in it.
type requestForm struct {
	fixed       trawl.Request
	headers     []header
	query       template // a form that is sent by GET
	body        template
	contentType string
	actions     []actionForm

	vault    *vault
	encoding encoding.Encoding
}

type header struct {
	name  string
	value template
}

// requestCompiler compiles the parts of requests, and the start requests.
type requestCompiler struct {
	*nodeReader
	browser *actionCompiler

	charset  string
	encoding encoding.Encoding // of charset, or nil
}

// requestForm reads the requestKeys of a map, but for url, parser and args.
func (c *requestCompiler) requestForm(n *node, in scope) *requestForm {
	r := &requestForm{headers: c.headers(n.Get("headers"), in), vault: c.vault, encoding: c.encoding}
	r.fixed.Method, _ = read(c.nodeReader, n.Get("method"), func(method string) (string, error) {
		if !httpguts.ValidHeaderFieldName(method) {
			return "", fmt.Errorf("%q is not an HTTP method", clip(method))
		}
		return strings.ToUpper(method), nil
	})
	r.fixed.Priority, _ = read(c.nodeReader, n.Get("priority"), func(text string) (int, error) {
		priority, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			err = errors.New("give a whole number; higher goes first")
		}
		return int(priority), err
	})
	r.fixed.WaitFor, _ = read(c.nodeReader, n.Get("wait_for"), func(css string) (string, error) {
		_, err := dom.CSS(css)
		return css, err
	})
	r.actions = c.browser.actions(n.Get("actions"), in)
	if capture := c.regex(n.Get("capture")); capture != nil {
		r.fixed.Capture = capture.String()
	}
	r.fixed.Render = c.flag(n.Get("render")) || r.fixed.WaitFor != "" || len(r.actions) > 0 || r.fixed.Capture != ""
	r.fixed.Worker, r.fixed.Sitemap = c.text(n.Get("worker")), c.flag(n.Get("sitemap"))

	switch form, body := n.Get("form"), n.Get("body"); {
	case form != nil && body != nil:
		c.fail(body, "a request has a form or a body, not both")
	case form != nil && r.fixed.Method == http.MethodGet:
		r.query = joinForm(c.form(form, in))
	case form != nil:
		r.body, r.contentType = joinForm(c.form(form, in)), formType
	case body != nil && body.Kind >= yamltree.List:
		r.body, r.contentType = c.jsonBody(nil, body, in), "application/json"
	case body != nil:
		r.body, r.contentType = c.template(body, in), "text/plain; charset=utf-8"
		if start := strings.TrimSpace(body.Text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
			r.contentType = "application/json"
		}
	}
	if r.contentType != "" {
		r.fixed.Method = cmp.Or(r.fixed.Method, http.MethodPost)
	}
	return r
}

func (c *requestCompiler) headers(n *node, in scope) (all []header) {
	for _, p := range c.pairs(n) {
		h := header{http.CanonicalHeaderKey(p.Key.Text), c.template(p.Value, in)}
		if !httpguts.ValidHeaderFieldName(h.name) {
			c.fail(p.Key, "%q is not a header's name", clip(h.name))
		}
		for _, part := range h.value {
			if !httpguts.ValidHeaderFieldValue(part.text) {
				c.fail(p.Value, "the header %s holds a line break or another control character", h.name)
			}
		}
		all = append(all, h)
	}
	return all
}

// formField is a name and a value of a form.
type formField struct {
	name  string
	value template
}

func (c *requestCompiler) form(n *node, in scope) (all []formField) {
	for _, p := range c.pairs(n) {
		for _, value := range list(p.Value) {
			all = append(all, formField{p.Key.Text, c.template(value, in).escaped()})
		}
	}
	return all
}

func joinForm(fields []formField) (t template) {
	for i, f := range fields {
		if i > 0 {
			t = t.plus(literal, "&")
		}
		t = append(t.plus(setting, f.name).plus(literal, "="), f.value...)
	}
	return t
}

// jsonBody adds a value to a template of JSON. A string that is one arg or one
// expression, and no more, keeps that value's type.
func (c *requestCompiler) jsonBody(t template, n *node, in scope) template {
	switch n.Kind {
	case yamltree.String:
		text := c.template(n, in).escaped()
		if len(text) == 1 && text[0].kind == argument {
			return t.plus(argJSON, text[0].text)
		}
		if len(text) == 1 && text[0].expr != nil {
			return append(t, c.asJSON(n, text[0]))
		}
		return append(t.plus(literal, `"`), text...).plus(literal, `"`)
	case yamltree.List:
		t = t.plus(literal, "[")
		for i, item := range n.Items {
			t = c.jsonBody(t.plus(literal, ","[:min(i, 1)]), item, in)
		}
		return t.plus(literal, "]")
	case yamltree.Map:
		t = t.plus(literal, "{")
		for i, p := range n.Pairs {
			t = c.jsonBody(t.plus(literal, ","[:min(i, 1)]+`"`+inJSON(p.Key.Text)+`":`), p.Value, in)
		}
		return t.plus(literal, "}")
	}
	return t.plus(literal, string(appendJSON(nil, c.constant(n))))
}

// asJSON returns an expression's part for the place of a whole JSON value.
func (c *requestCompiler) asJSON(n *node, p part) part {
	if p.kind == computed {
		p.kind = computedJSON
		return p
	}
	typed := *p.expr
	typed.asJSON = true
	p.text, p.expr = c.vault.declare(&typed), &typed
	c.usePlaceholder(n, p.text)
	return p
}

// urlTemplate reads a URL, in whose host no secret may stand.
func (c *requestCompiler) urlTemplate(n *node, in scope) template {
	t := c.template(n, in)
	var before string
	for _, p := range t {
		_, host, absolute := strings.Cut(before, "//")
		if p.kind == secret && (before == "" || absolute && !strings.ContainsAny(host, "/?")) {
			c.fail(n, "in a URL, a secret is allowed only in the path or query; use a var for the site, and a header for a password")
		}
		before += p.text
	}
	return t
}

// distinct reads the names of the args that make a request a page of its own.
func (c *requestCompiler) distinct(n *node, args []string, inherited bool) (names []string) {
	for _, name := range list(n) {
		if inherited {
			names = append(names, c.text(name))
		} else {
			names = append(names, c.choice(name, "arg", args))
		}
	}
	return names
}

func (r *requestForm) draft(args map[string]any) draft {
	return draft{vault: r.vault, encoding: r.encoding, args: args}
}

// withQuery returns a link with the request's form as a part of its query.
func (r *requestForm) withQuery(d *draft, link string) string {
	if r.query == nil {
		return link
	}
	route := weburl.Route(link)
	link, _, _ = strings.Cut(link, "#")
	form := string(d.body(r.query, formType))
	path, query, _ := strings.Cut(link, "?")
	// A link may repeat the signature of the request that gave it.
	for param := range strings.SplitSeq(form, "&") {
		if len(namesIn(param)) > 0 && !isEnv(namesIn(param)[0]) {
			query = withoutParam(query, paramName(param))
		}
	}
	if query == "" {
		return path + "?" + form + route
	}
	return path + "?" + query + "&" + form + route
}

func withoutParam(query, name string) string {
	params := slices.DeleteFunc(strings.Split(query, "&"), func(param string) bool { return paramName(param) == name })
	return strings.Join(params, "&")
}

// fill returns the request without its URL and args.
func (r *requestForm) fill(d *draft) trawl.Request {
	req := r.fixed
	req.Actions = r.fillActions(d)
	if len(r.headers) == 0 && r.contentType == "" {
		return req
	}
	req.Header = http.Header{}
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	for _, h := range r.headers {
		req.Header.Set(h.name, d.text(h.value, verbatim))
	}
	if r.body != nil {
		req.Body = d.body(r.body, req.Header.Get("Content-Type"))
	}
	return req
}

func (c *requestCompiler) readCharset(n *node) {
	c.charset, _ = read(c.nodeReader, n, func(label string) (_ string, err error) {
		if c.encoding, err = htmlindex.Get(label); err != nil {
			return "", fmt.Errorf("unknown charset %q; give one such as utf-8, gbk, big5, shift_jis or euc-jp", clip(label))
		}
		return label, nil
	})
}

func (c *requestCompiler) spiderHeader(n *node) http.Header {
	headers := c.headers(n, scope{secrets: true})
	if len(headers) == 0 {
		return nil
	}
	header := http.Header{}
	for _, h := range headers {
		d := draft{vault: c.vault}
		if header.Set(h.name, d.text(h.value, verbatim)); len(d.secrets) > 0 {
			c.vault.headers = append(c.vault.headers, sealedHeader{h.name, header.Get(h.name), d.secrets})
		}
		if d.err != nil {
			c.fail(n, "%v", d.err)
		}
	}
	return header
}
