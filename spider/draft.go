package spider

import (
	"cmp"
	"html"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/weburl"
)

const formType = "application/x-www-form-urlencoded"

// draft fills in the templates of one request.
type draft struct {
	vault    *vault
	encoding encoding.Encoding // of queries and forms; nil for UTF-8
	args     map[string]any
	mask     func(any) any // for the args that expressions see, if they are from a page

	secrets []string // that the request needs
	lacking bool     // a template names an arg that has no value
	err     error    // of the first expression that failed
}

// An escaper makes a part's text fit to follow the text before it.
type escaper func(before string, p part) string

func verbatim(_ string, p part) string { return p.text }

// text fills in a header or a body.
func (d *draft) text(t template, escape escaper) string {
	return d.fill(t, escape, func(run string) string {
		if d.vault.empty() {
			return run
		}
		run, disarmed := disarm(run)
		if disarmed {
			d.secrets = append(d.secrets, "")
		}
		run, names := d.vault.mask(run)
		d.secrets = append(d.secrets, names...)
		return run
	})
}

// link fills in a URL, which may be relative.
func (d *draft) link(t template) string {
	return d.fill(t, func(before string, p part) string {
		afterHost := before
		if _, rest, absolute := strings.Cut(before, "//"); absolute {
			_, afterHost, _ = strings.Cut(strings.Replace(rest, "/", "//", 1), "/")
		}
		switch {
		case strings.Contains(before, "?"):
			return percent(d.encode(p.text))
		case p.kind == setting || afterHost == "": // it may be a whole URL or path
			return p.text
		}
		return strings.NewReplacer("?", "%3F", "#", "%23", `\`, "%5C").Replace(p.text)
	}, d.vault.disarmURL)
}

// fill gives seal each run of text between the template's secrets.
func (d *draft) fill(t template, escape escaper, seal func(string) string) string {
	var done, plain strings.Builder
	var sealed int // bytes of plain that are in done
	for _, p := range t {
		switch value := d.valueOf(p); p.kind {
		case literal:
			plain.WriteString(p.text)
		case setting:
			plain.WriteString(escape(plain.String(), p))
		case argument, computed:
			p.text, d.lacking = textOf(value), d.lacking || value == nil
			plain.WriteString(escape(plain.String(), p))
		case argJSON, computedJSON:
			d.lacking = d.lacking || value == nil
			plain.Write(appendJSON(nil, value))
		case secret:
			done.WriteString(seal(plain.String()[sealed:]) + placeholderFor(p.text))
			sealed, d.secrets = plain.Len(), append(d.secrets, p.text)
		}
	}
	return done.String() + seal(plain.String()[sealed:])
}

func (d *draft) valueOf(p part) any {
	if p.kind != computed && p.kind != computedJSON {
		return d.args[p.text]
	}
	args := d.args
	if d.mask != nil {
		args, _ = d.mask(args).(map[string]any)
	}
	value, err := p.expr.evaluate(nil, args, nil) // it reads no secret
	d.err = cmp.Or(d.err, err)
	return value
}

// body fills in a body, with each value escaped as its type requires.
func (d *draft) body(t template, contentType string) []byte {
	escape := d.escapeFor(contentType)
	return []byte(d.text(t, func(_ string, p part) string { return escape(p.text) }))
}

func (d *draft) encode(text string) string {
	if d.encoding == nil {
		return text
	}
	encoded, err := encoding.HTMLEscapeUnsupported(d.encoding.NewEncoder()).String(text)
	if err != nil {
		return text
	}
	return encoded
}

// address gives a request its URL and its list of secrets. from is the request of
// the page, whose own URL may have lent it placeholders.
func (d *draft) address(req *trawl.Request, u weburl.URL, from *trawl.Request) {
	if req.URL = u.String(); d.vault.empty() {
		return
	}
	if from != nil {
		for _, name := range granted(from.Secrets, u) {
			if slices.Contains(namesIn(req.URL), name) {
				d.secrets = append(d.secrets, name)
			}
		}
	}
	var echoed []string
	req.URL, echoed = d.vault.maskURL(u)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(d.secrets, echoed...)))) {
		req.Secrets = append(req.Secrets, name+"@"+u.Origin())
		if s := d.vault.signatures[name]; s != nil && s.args != nil { // its args may be nowhere else in the request
			req.Distinct = slices.Compact(slices.Sorted(slices.Values(slices.Concat(req.Distinct, s.args))))
		}
	}
	if len(req.Secrets) > 0 && d.encoding != nil {
		if label, _ := htmlindex.Name(d.encoding); label != "utf-8" { // it came from that index
			req.Secrets = append(req.Secrets, charsetEntry+label)
		}
	}
}

func (d *draft) escapeFor(contentType string) func(string) string {
	switch contentType = strings.ToLower(contentType); {
	case strings.HasPrefix(contentType, formType):
		return func(text string) string { return percent(d.encode(text)) }
	case strings.Contains(contentType, "json"):
		return inJSON
	case strings.Contains(contentType, "xml"):
		return html.EscapeString
	}
	return func(text string) string { return text }
}

// percent escapes text for any part of a URL.
func percent(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// inJSON escapes text for the inside of a JSON string.
func inJSON(text string) string {
	quoted := appendJSON(nil, text)
	return string(quoted[1 : len(quoted)-1])
}
