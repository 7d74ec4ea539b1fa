package browser

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/chromedp/cdproto/network"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/referrer"
	"github.com/trawl/trawl/internal/web/weburl"
)

// A source is the page to render: its request, and the document as the server sent it.
type source struct {
	req      *trawl.Request
	document *trawl.Response
	url      weburl.URL
	maxBody  int64
}

func newSource(req *trawl.Request, document *trawl.Response) (*source, error) {
	u, err := weburl.Parse(req.URL)
	if err != nil {
		return nil, &trawl.Error{Reason: "bad request", Err: err}
	}
	return &source{req: req, document: document, url: u.WithRoute(req.URL), maxBody: cmp.Or(req.MaxBody, defaultMaxBody)}, nil
}

func (s *source) userAgent() string {
	return cmp.Or(s.req.Header.Get("User-Agent"), "trawl/"+trawl.Version)
}

// subrequest returns the tab's request for the next fetcher. The page's own
// headers and password count as given for the page's host.
func (s *source) subrequest(from *network.Request, u weburl.URL) *trawl.Request {
	req := &trawl.Request{URL: u.String(), Method: from.Method, Header: http.Header{}, Timeout: s.req.Timeout, MaxBody: s.maxBody}
	if credential.Allowed(s.url, u) {
		for name, values := range s.req.Header {
			if name = http.CanonicalHeaderKey(name); !describesRequest(name) {
				req.Header[name] = values
			}
		}
		if user := s.url.Userinfo(); user != "" {
			req.URL = u.Scheme() + "://" + user + "@" + u.Host() + u.Target()
		}
	}
	for name, value := range from.Headers {
		// The browser's language is that of this machine, and the spider's beats it.
		if text, ok := value.(string); ok && (!strings.EqualFold(name, "Accept-Language") || req.Header.Get(name) == "") {
			req.Header.Set(name, text)
		}
	}
	req.Header.Set("User-Agent", s.userAgent())
	s.withholdCredentials(req.Header, u)
	for _, entry := range from.PostDataEntries {
		req.Body = append(req.Body, entry.Bytes...)
	}
	return req
}

// withholdCredentials removes what the browser would send to u against the rule for credentials.
func (s *source) withholdCredentials(header http.Header, u weburl.URL) {
	if credential.Downgrade(s.url, u) {
		header.Del("Cookie")
	}
	// The page's URL may hold a secret, and its policy may be to send all of it to anyone.
	from := referrer.Header(header.Get("Referer"), u, referrer.Default)
	if from == "" {
		header.Del("Referer")
	} else {
		header.Set("Referer", from)
	}
}

// describesRequest reports whether a header is about one request, not about its sender.
func describesRequest(name string) bool {
	return name == "Cookie" || name == "Accept" || name == "Range" || name == "Referer" || strings.HasPrefix(name, "Content-") || strings.HasPrefix(name, "If-")
}
