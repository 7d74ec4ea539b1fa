package spider

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/weburl"
	"github.com/trawl/trawl/spider/internal/form"
)

// A stored request holds ${env:NAME} where a secret goes, and lists NAME@ORIGIN in
// its Secrets. Only those names are filled in, and only on the way to that origin,
// which must be one of the spider's own hosts.
// If its query and form are not in UTF-8, it also lists charset=NAME. If its body is
// that of a page's form, it lists enctype=TYPE.
// Crawled text that looks like a placeholder is disarmed before it joins them.

const (
	// disarmed stands for "${env:" itself, as the secret without a name.
	disarmed = "${env:}"
	// shortestMasked keeps a secret such as "1" from blotting out all that pages say.
	shortestMasked = 6
	charsetEntry   = "charset="
	enctypeEntry   = "enctype="
)

var (
	placeholder = regexp.MustCompile(`\$\{env:(\w*)\}`)
	// In a URL's path the braces are escaped.
	urlPlaceholder = regexp.MustCompile(`\$(?:\{|%7B)env:(\w+)(?:\}|%7D)`)
	urlLookalike   = regexp.MustCompile(`\$([\t\r\n]*[{%])`)
)

// vault knows a spider's secrets.
type vault struct {
	getenv  func(string) (string, bool)
	names   []string // that requests use
	headers []sealedHeader
	echoes  echoes
	hosts   ownHosts
}

// sealedHeader is a header of the spider's own that holds secrets. The engine adds
// it to requests, which therefore do not list them.
type sealedHeader struct {
	name, value string
	secrets     []string
}

func (v *vault) empty() bool { return len(v.names) == 0 }

// guards reports whether requests must pass through wrap.
func (v *vault) guards() bool { return !v.empty() || len(v.hosts.byHeader) > 0 }

// add notes a secret that requests use, and how a page may spell it.
func (v *vault) add(name string) {
	if slices.Contains(v.names, name) {
		return
	}
	v.names = append(v.names, name)
	value, _ := v.getenv(name)
	if value = strings.TrimSpace(value); len(value) < shortestMasked {
		return
	}
	v.echoes.add(name, value)
}

func (v *vault) get(name string) (string, error) {
	value, _ := v.getenv(name)
	if value == "" {
		return "", fmt.Errorf("the spider needs the environment variable %s, which is not set or not allowed here", name)
	}
	return value, nil
}

func (v *vault) check() (all error) {
	for _, name := range v.names {
		_, err := v.get(name)
		all = errors.Join(all, err)
	}
	return all
}

// destination fills in an output. A secret that follows "://" is escaped.
func (v *vault) destination(t template) (text string, err error) {
	for _, p := range t {
		if p.kind == secret {
			if p.text, err = v.get(p.text); err != nil {
				return "", err
			}
			if strings.Contains(text, "://") && !strings.HasSuffix(text, "@") && strings.ContainsAny(text[len(text)-1:], ":=") {
				p.text = percent(p.text)
			}
		}
		text += p.text
	}
	return text, nil
}

// mask puts placeholders where text holds secrets, and returns their names.
func (v *vault) mask(text string) (_ string, names []string) {
	return v.echoes.mask(text)
}

// maskURL is mask for all of a URL but its origin.
func (v *vault) maskURL(u weburl.URL) (string, []string) {
	target, names := v.mask(u.Target())
	return u.Origin() + target, names
}

func (v *vault) maskError(err error) error {
	if err == nil {
		return nil
	}
	text, names := v.mask(err.Error())
	if names == nil {
		return err
	}
	e, ok := errors.AsType[*trawl.Error](err)
	if !ok {
		return errors.New(text)
	}
	masked := *e
	masked.Err = errors.New(strings.TrimPrefix(text, e.Reason+": "))
	return &masked
}

// disarmURL makes sure that a crawled link holds no placeholder.
func (v *vault) disarmURL(ref string) string {
	if v.empty() {
		return ref
	}
	return urlLookalike.ReplaceAllString(ref, "%24$1")
}

// granted returns the secrets of a request that were listed for u.
func granted(secrets []string, u weburl.URL) (names []string) {
	for _, entry := range secrets {
		name, origin, _ := strings.Cut(entry, "@")
		givenFor, err := weburl.Parse(origin)
		if err == nil && credential.Allowed(givenFor, u) {
			names = append(names, name)
		}
	}
	return names
}

// withhold removes the headers that may not go to u. It is an error if the URL or the
// body needs a secret that may not. The request may be from an older run or from a remote
// parser, so its own list of secrets is not enough.
func (v *vault) withhold(req *trawl.Request, names []string, u weburl.URL) error {
	for _, name := range names {
		if name == "" || v.hosts.allowsSecret(name, u) {
			continue
		}
		marker := "${env:" + name + "}"
		if strings.Contains(req.URL, marker) || strings.Contains(req.URL, "$%7Benv:"+name+"%7D") || bytes.Contains(req.Body, []byte(marker)) {
			cause := fmt.Errorf("%s was not given for %s; if it may go there, add that to secret_hosts", marker, u.Origin())
			return &trawl.Error{Reason: "secret for another host", Err: cause}
		}
		maps.DeleteFunc(req.Header, func(_ string, values []string) bool {
			return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, marker) })
		})
	}
	v.hosts.withholdHeaders(req.Header, u)
	return nil
}

// open returns a copy of a request with its secrets in it.
func (v *vault) open(sealed *trawl.Request) (*trawl.Request, error) {
	u, err := weburl.Parse(sealed.URL)
	if err != nil {
		return nil, err
	}
	fill := func(text string, pattern *regexp.Regexp, names []string, escape func(string) string) string {
		return pattern.ReplaceAllStringFunc(text, func(found string) string {
			name := pattern.FindStringSubmatch(found)[1]
			switch {
			case !slices.Contains(names, name):
				return found
			case name == "":
				return "${env:"
			}
			value, unset := v.get(name)
			err = cmp.Or(err, unset)
			return escape(value)
		})
	}
	req, names := *sealed, granted(sealed.Secrets, u)
	req.Header = sealed.Header.Clone()
	if err := v.withhold(&req, names, u); err != nil {
		return nil, err
	}
	ownHost := v.hosts.all.Allows(u)
	for name, values := range req.Header {
		for i, value := range values {
			values[i] = fill(value, placeholder, names, strings.TrimSpace)
			for _, h := range v.headers {
				if rest, ok := strings.CutPrefix(value, h.value); ok && h.name == name && ownHost { // the jar adds to a Cookie
					values[i] = fill(h.value, placeholder, h.secrets, strings.TrimSpace) + rest
					req.Secrets = slices.Concat(req.Secrets, h.secrets) // so that what follows knows it has some
				}
			}
		}
	}
	if len(names) > 0 {
		var d draft
		var encoder form.Encoder
		for _, entry := range sealed.Secrets {
			if label, ok := strings.CutPrefix(entry, charsetEntry); ok {
				d.encoding, _ = htmlindex.Get(label) // nil is UTF-8
				encoder.Charset = label
			}
			if enctype, ok := strings.CutPrefix(entry, enctypeEntry); ok {
				encoder.Type = enctype
			}
		}
		path, _, _ := strings.Cut(req.URL, "?")
		req.URL = fill(path, urlPlaceholder, names, percent) + fill(req.URL[len(path):], urlPlaceholder, names, d.escapeFor(formType))
		escape := d.escapeFor(req.Header.Get("Content-Type"))
		if encoder.Type != "" {
			escape = encoder.Escape
		}
		req.Body = []byte(fill(string(req.Body), placeholder, names, escape))
	}
	return &req, err
}

// wrap fills in secrets as a request leaves, and takes them out of what would be
// stored of the answer: its error and where it redirects.
func (v *vault) wrap(next trawl.Fetcher) trawl.Fetcher {
	return trawl.FetcherFunc(func(ctx context.Context, sealed *trawl.Request) (*trawl.Response, error) {
		req, err := v.open(sealed)
		if refusal, ok := errors.AsType[*trawl.Error](err); ok {
			return nil, refusal
		}
		if err != nil {
			return nil, &trawl.Error{Reason: "missing secret", Err: err}
		}
		resp, err := next.Fetch(ctx, req)
		if err != nil || resp == nil {
			return nil, v.maskError(err)
		}
		resp.Request, resp.URL = sealed, sealed.URL
		if location := resp.Header.Get("Location"); location != "" {
			from, _ := weburl.Parse(sealed.URL) // open has read it
			location = v.disarmURL(location)
			if to, err := from.Resolve(location); err != nil {
				location, _ = v.mask(location)
			} else if masked, names := v.maskURL(to); names != nil {
				location = masked
			}
			resp.Header.Set("Location", location)
		}
		return resp, nil
	})
}
