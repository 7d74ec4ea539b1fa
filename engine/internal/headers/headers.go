// Package headers decides which of a spider's headers each request gets.
package headers

import (
	"fmt"
	"net/http"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/referrer"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Builder makes the headers of a run's requests.
type Builder struct {
	// Starts are the hosts of the run's start URLs.
	Starts *credential.Hosts
	// SchemesUnknown says that Starts may lack some, since the run was stored without
	// them. A start host that it lacks counts as given for https.
	SchemesUnknown bool

	userAgent         string
	harmless, private http.Header // the two parts of Spider.Header
	credentials       []hostHeader
}

type hostHeader struct {
	hosts  credential.Hosts
	header http.Header
}

// New returns the builder for a spider. It has no start hosts yet.
func New(spider *trawl.Spider) (*Builder, error) {
	b := &Builder{Starts: &credential.Hosts{}, userAgent: spider.UserAgent, harmless: http.Header{}, private: http.Header{}}
	for name, values := range spider.Header {
		if credential.Harmless(name, values...) {
			b.harmless[name] = values
		} else {
			b.private[name] = values
		}
	}
	for _, given := range spider.Credentials {
		h := hostHeader{header: given.Header}
		for _, host := range given.Hosts {
			u, err := weburl.Typed(host)
			if err != nil {
				return nil, fmt.Errorf("the host %q of a credential: %w", host, err)
			}
			h.hosts.Add(u)
		}
		b.credentials = append(b.credentials, h)
	}
	return b, nil
}

// Target is where a request goes.
type Target struct {
	URL       weburl.URL
	StartHost bool   // it is on a start URL's host, over either scheme
	Parent    string // the URL of the page that linked to it, if any
	Cookie    string // from the jar
}

// Build returns a new header for a request. Its own fields beat the spider's.
func (b *Builder) Build(req *trawl.Request, to Target) http.Header {
	header := http.Header{}
	if b.userAgent != "" {
		header.Set("User-Agent", b.userAgent)
	}
	if from := referrer.Header(to.Parent, to.URL, req.ReferrerPolicy); from != "" {
		header["Referer"] = []string{from}
	}
	for i := range b.credentials {
		if c := &b.credentials[i]; c.hosts.Allows(to.URL) {
			merge(header, c.header)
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

func (b *Builder) startAllows(u weburl.URL) bool {
	return b.Starts.Allows(u) || b.SchemesUnknown && u.Scheme() == "https"
}

func merge(to, from http.Header) {
	for name, values := range from {
		to[http.CanonicalHeaderKey(name)] = values[:len(values):len(values)]
	}
}
