package session

import (
	"net/http"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/referrer"
	"github.com/trawl/trawl/internal/web/weburl"
)

// headerBuilder decides which of a spider's headers each request gets.
type headerBuilder struct {
	plan              *plan.Plan
	harmless, private http.Header // the two parts of Spider.Header
}

func newHeaderBuilder(p *plan.Plan) *headerBuilder {
	b := &headerBuilder{plan: p, harmless: http.Header{}, private: http.Header{}}
	for name, values := range p.Spider.Header {
		if credential.Harmless(name, values...) {
			b.harmless[name] = values
		} else {
			b.private[name] = values
		}
	}
	return b
}

// headerTarget is where a request goes.
type headerTarget struct {
	URL       weburl.URL
	StartHost bool   // it is on a start URL's host, over either scheme
	Parent    string // the URL of the page that linked to it, if any
	Cookie    string // from the jar
}

// build returns a new header for a request. Its own fields override the spider's.
func (b *headerBuilder) build(req *trawl.Request, to headerTarget) http.Header {
	header := http.Header{}
	if b.plan.Spider.UserAgent != "" {
		header.Set("User-Agent", b.plan.Spider.UserAgent)
	}
	if from := referrer.Header(to.Parent, to.URL, req.ReferrerPolicy); from != "" {
		header["Referer"] = []string{from}
	}
	for i := range b.plan.Credentials {
		if c := &b.plan.Credentials[i]; c.Hosts.Allows(to.URL) {
			merge(header, c.Header)
		}
	}
	if to.StartHost {
		merge(header, b.harmless)
	}
	if to.StartHost && len(b.private) > 0 && b.startAllows(to.URL) {
		merge(header, b.private)
	}
	merge(header, req.Header)
	if header.Get("Referer") == "" { // the user has turned it off
		delete(header, "Referer")
	}
	if given := header.Get("Cookie"); to.Cookie != "" && given != "" {
		header.Set("Cookie", given+"; "+to.Cookie)
	} else if to.Cookie != "" {
		header.Set("Cookie", to.Cookie)
	}
	return header
}

// withholds reports whether a request has credentials that may not be meant for its host.
func (b *headerBuilder) withholds(req *trawl.Request, u weburl.URL) bool {
	if b.startAllows(u) {
		return false
	}
	for i := range b.plan.Credentials {
		if b.plan.Credentials[i].Hosts.Allows(u) {
			return false
		}
	}
	for name, values := range req.Header {
		if !credential.Harmless(name, values...) {
			return true
		}
	}
	return len(b.private) > 0 || len(b.plan.Credentials) > 0
}

func (b *headerBuilder) startAllows(u weburl.URL) bool {
	return b.plan.StartHosts.Allows(u) || b.plan.SchemesUnknown && u.Scheme() == "https"
}

func merge(to, from http.Header) {
	for name, values := range from {
		to[http.CanonicalHeaderKey(name)] = values[:len(values):len(values)]
	}
}
