package spider

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/weburl"
	"github.com/trawl/trawl/spider/internal/form"
)

// submission returns the request that submits a form of the page p, with placeholders
// for its secrets. home is the login's own URL.
func (l *login) submission(p *page, found *form.Form, home weburl.URL) (*trawl.Request, error) {
	s := found.Submit(l.entries())
	if s.Method == "dialog" {
		return nil, errors.New("the form only closes a dialog, and a script sends the login; give that request as url and body")
	}
	from, _ := weburl.Parse(p.URL) // it was fetched
	to := from
	var sameURL *trawl.Request // lends its secrets to a form that is sent to the page itself
	if s.Action == "" {
		sameURL = p.Request
	} else {
		link, err := p.Resolve(p.vault.disarmURL(s.Action))
		if err != nil {
			return nil, fmt.Errorf("the form's action %q: %w", clip(s.Action), err)
		}
		to, _ = weburl.Parse(link) // Resolve gave it
	}
	if credential.Downgrade(home, to) {
		return nil, fmt.Errorf("the form would send the login to %s, without TLS; if that is right, write the login's url with http://", to.Origin())
	}
	if !p.vault.hosts.allowsLogin(home, to) {
		return nil, fmt.Errorf("the form would send the login to %s; if that is right, add it to secret_hosts", to.Origin())
	}

	// A browser's default is GET. But a password form that names no method is meant
	// for a script, and no password belongs in a URL.
	post := s.Method == "post" || s.Method == "" && (found.HasPassword() || l.hasSecret())
	if !post {
		s.Encoder.Type = form.URLEncoded
	}
	body, contentType := s.Encoder.Encode(p.vault.maskEntries(s.Entries))

	r := requestForm{vault: p.vault, headers: slices.Concat(formHeaders(from, to, post), l.request.headers)}
	r.encoding, _ = htmlindex.Get(s.Encoder.Charset) // nil is UTF-8
	d := new(r.draft(nil))
	if post {
		r.fixed.Method, r.body, r.contentType = http.MethodPost, templateOf(body), contentType
	} else {
		query := d.text(templateOf(body), verbatim)
		to, _ = weburl.Parse(to.Origin() + to.Path() + "?" + query) // the query is escaped
	}
	req := r.fill(d)
	d.address(&req, to, sameURL)
	if post && len(req.Secrets) > 0 {
		req.Secrets = append(req.Secrets, enctypeEntry+s.Encoder.Type)
	}
	return &req, nil
}

// formHeaders returns the Referer and Origin that a browser sends by its default policy.
func formHeaders(from, to weburl.URL, post bool) (headers []header) {
	referer, origin := from.Anonymous().String(), from.Origin()
	if from.Scheme() == "https" && to.Scheme() == "http" {
		referer, origin = "", "null"
	} else if from.Origin() != to.Origin() {
		referer = from.Origin() + "/"
	}
	if referer != "" {
		headers = append(headers, header{"Referer", template{}.plus(literal, referer)})
	}
	if post {
		headers = append(headers, header{"Origin", template{}.plus(literal, origin)})
	}
	return headers
}

func (l *login) hasSecret() bool {
	for _, field := range l.fields {
		if slices.ContainsFunc(field.value, func(p part) bool { return p.kind == secret }) {
			return true
		}
	}
	return false
}

// entries returns the values that the spider fills in.
func (l *login) entries() (entries []form.Entry) {
	var d draft
	for _, field := range l.fields {
		entry := form.Entry{Name: field.name}
		for _, p := range field.value {
			if p.kind == computed {
				p.text = textOf(d.valueOf(p))
			}
			entry.Value = append(entry.Value, form.Part{Text: p.text, Secret: p.kind == secret})
		}
		entries = append(entries, entry)
	}
	return entries
}

// maskEntries replaces each value that the page gave back and that is a secret. It must
// happen before encoding, since a secret is not recognized in another charset's bytes.
func (v *vault) maskEntries(entries []form.Entry) []form.Entry {
	for _, name := range v.names {
		value, _ := v.getenv(name)
		if len(value) < shortestMasked {
			continue
		}
		for i, entry := range entries {
			if slices.Equal(entry.Value, []form.Part{{Text: value}}) {
				entries[i].Value = []form.Part{{Text: name, Secret: true}}
			}
		}
	}
	return entries
}

func templateOf(parts []form.Part) (t template) {
	for _, p := range parts {
		if p.Secret {
			t = t.plus(secret, p.Text)
		} else {
			t = t.plus(literal, p.Text)
		}
	}
	return t
}
