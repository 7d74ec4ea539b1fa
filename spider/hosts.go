package spider

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/weburl"
)

// maxOwnHosts bounds the hosts that ranges in the start URLs may give a spider's headers.
const maxOwnHosts = 100_000

const nameTheHosts = "the spider has no start URL, so it must name the hosts that may get %s, as in secret_hosts: [api.example.com]"

// ownHosts knows which hosts a spider's credentials were given for. URLs that are added
// to the spider later, and links that pages hold, add none.
type ownHosts struct {
	origins []string         // of start and secret_hosts
	all     credential.Hosts // the same
	// bySecret has the hosts of the URLs that the spider writes beside a secret.
	bySecret map[string]*credential.Hosts
	// byHeader has the same for each header of a follow rule that may be a key.
	byHeader map[fixedHeader]*credential.Hosts
	// unbound are the credentials of the follow rules that write no host.
	unbound []unboundCredential
}

type fixedHeader struct{ name, value string }

type unboundCredential struct {
	at   *node
	what string
}

func (o *ownHosts) add(u weburl.URL) {
	if n := len(o.origins); n == 0 || o.origins[n-1] != u.Origin() {
		o.origins = append(o.origins, u.Origin())
		o.all.Add(u)
	}
}

// addStart adds the hosts of a start URL, which may hold ranges.
func (o *ownHosts) addStart(link string) {
	origin, _ := cutOrigin(link)
	unroll("", origin, func(origin string) bool {
		if u, err := weburl.Typed(origin); err == nil {
			o.add(u)
		}
		return len(o.origins) <= maxOwnHosts
	})
}

// cutOrigin returns a typed URL up to the end of its host, and whether anything follows.
func cutOrigin(link string) (origin string, more bool) {
	start := 0
	if scheme, _, found := strings.Cut(link, "://"); found && !strings.ContainsAny(scheme, "/?#") {
		start = len(scheme) + len("://")
	}
	end := strings.IndexAny(link[start:], "/?#")
	if end < 0 {
		return link, false
	}
	return link[:start+end], true
}

// writtenHost returns the host of a URL, if the spider writes it and no page can change it.
func writtenHost(link template) (weburl.URL, bool) {
	text, whole := link.fixedStart()
	origin, more := cutOrigin(text)
	if !more && !whole {
		return weburl.URL{}, false
	}
	u, err := weburl.Parse(origin)
	return u, err == nil
}

// fixedStart returns a template's text up to its first arg or secret, and whether that is all.
func (t template) fixedStart() (text string, whole bool) {
	for _, p := range t {
		if p.kind != literal && p.kind != setting {
			return text, false
		}
		text += p.text
	}
	return text, true
}

// secretsOf returns the names of the secrets in a request.
func secretsOf(link template, form *requestForm) (names []string) {
	parts := slices.Concat(link, form.query, form.body, form.actionValues())
	for _, h := range form.headers {
		parts = append(parts, h.value...)
	}
	for _, p := range parts {
		if p.kind == secret {
			names = append(names, form.vault.secretsBehind(p.text)...)
		}
	}
	return names
}

func hostsAt[K comparable](sets *map[K]*credential.Hosts, key K) *credential.Hosts {
	if *sets == nil {
		*sets = map[K]*credential.Hosts{}
	}
	if (*sets)[key] == nil {
		(*sets)[key] = &credential.Hosts{}
	}
	return (*sets)[key]
}

// addSecrets lets secrets go to a host that the spider writes beside them.
func (o *ownHosts) addSecrets(names []string, host weburl.URL) {
	for _, name := range names {
		hostsAt(&o.bySecret, name).Add(host)
	}
}

// addRule notes the credentials of a follow rule. link is its url, if it has one.
func (o *ownHosts) addRule(at *node, link template, form *requestForm) {
	host, written := writtenHost(link)
	secrets := secretsOf(link, form)
	if written {
		o.addSecrets(secrets, host)
	} else if len(secrets) > 0 {
		o.unbound = append(o.unbound, unboundCredential{at, placeholderFor(secrets[0])})
	}
	for _, h := range form.headers {
		value, fixed := h.value.fixedStart()
		if !fixed || credential.Harmless(h.name, value) {
			continue
		}
		hosts := hostsAt(&o.byHeader, fixedHeader{h.name, value})
		if written {
			hosts.Add(host)
		} else if credential.Secret(h.name, value) {
			o.unbound = append(o.unbound, unboundCredential{at, "the header " + h.name})
		}
	}
}

func (o *ownHosts) allowsSecret(name string, to weburl.URL) bool {
	written := o.bySecret[name]
	return o.all.Allows(to) || written != nil && written.Allows(to)
}

// withholdHeaders removes the headers of follow rules from a request to another host.
func (o *ownHosts) withholdHeaders(header http.Header, to weburl.URL) {
	if len(o.byHeader) == 0 || o.all.Allows(to) {
		return
	}
	for h, written := range o.byHeader {
		if written.Allows(to) || o.all.Empty() && !credential.Secret(h.name, h.value) {
			continue
		}
		value := header.Get(h.name)
		if value == h.value {
			header.Del(h.name)
		} else if fromJar, ok := strings.CutPrefix(value, h.value+"; "); ok && h.name == "Cookie" {
			header.Set(h.name, fromJar)
		}
	}
}

// addLogin lets a login's secrets go to the host of its url.
func (o *ownHosts) addLogin(l *login) {
	link, _ := l.link.fixedStart()
	origin, _ := cutOrigin(link)
	host, err := weburl.Typed(origin)
	if err != nil { // the compiler reports it
		return
	}
	form := *l.request
	form.query = slices.Concat(form.query, joinForm(l.fields))
	o.addSecrets(secretsOf(l.link, &form), host)
}

// allowsLogin reports whether the form of the login at home may be sent to a URL's host.
func (o *ownHosts) allowsLogin(home, to weburl.URL) bool {
	return credential.Allowed(home, to) || o.all.Allows(to)
}

func parseSecretHost(text string) (weburl.URL, error) {
	u, err := weburl.Typed(text)
	if err != nil || u.Target() != "/" || u.Userinfo() != "" || strings.Contains(text, "*") {
		return u, errors.New("give one host, such as api.example.com or http://intranet:8080, with no path and no *")
	}
	return u, nil
}

// bindCredentials reads secret_hosts, and ties the spider's headers to its own hosts. The
// starts and the parsers must have been read.
func (c *compiler) bindCredentials(s *trawl.Spider) {
	own := &c.vault.hosts
	named := c.root.Get("secret_hosts")
	for _, n := range list(named) {
		if u, ok := read(c.nodeReader, n, parseSecretHost); ok {
			own.add(u)
		}
	}
	start, headers := c.root.Get("start"), c.root.Get("headers")
	if start != nil && len(list(start)) == 0 && len(list(named)) == 0 {
		// Its other headers can only be meant for the URLs that it will be given.
		for _, u := range own.unbound {
			c.fail(u.at, nameTheHosts, u.what)
		}
		for _, p := range c.pairs(headers) {
			if name := http.CanonicalHeaderKey(p.Key.Text); credential.Secret(name, s.Header.Get(name)) {
				c.fail(p.Key, nameTheHosts, "the header "+name)
			}
		}
		return
	}
	private := maps.Clone(s.Header)
	maps.DeleteFunc(private, func(name string, values []string) bool { return credential.Harmless(name, values...) })
	if len(private) == 0 {
		return
	}
	if len(own.origins) > maxOwnHosts {
		c.fail(headers, "headers can be sent to at most %d hosts, and start has more", maxOwnHosts)
	}
	for name := range private {
		delete(s.Header, name)
	}
	s.Credentials = []trawl.Credential{{Hosts: own.origins, Header: private}}
}
