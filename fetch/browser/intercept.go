package browser

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/charset"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/failure"
	"github.com/trawl/trawl/internal/web/referrer"
	"github.com/trawl/trawl/internal/web/weburl"
)

// What one page may load.
const (
	maxParallel = 6 // at once, as in a browser
	maxRequests = 1000
	maxBodies   = 4 // in all, as a multiple of the largest body
)

// blankImage stands in for every image, so that a page's load handlers run and
// its error handlers do not.
const blankImage = `<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>`

// traffic is what a page has asked for.
type traffic struct {
	requests, pending int
	earlier           int // of requests, those before the present step of an action
	bytes             int64
	parts             parts
	data              *dataLog // nil without actions or a capture
}

// intercept takes on a request of the tab's, or reports that it is to be refused.
func (v *visit) intercept(paused *fetch.EventRequestPaused) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.ctx.Err() != nil {
		return false
	}
	switch paused.ResourceType {
	case network.ResourceTypeDocument:
		if paused.FrameID != v.tab.frame() {
			return false // a frame is a page of its own, which the engine may come to by its link
		}
		if v.served {
			return v.leave(paused)
		}
		v.served = true
		v.answering.Go(func() { v.serveDocument(paused.RequestID) })
	case network.ResourceTypeImage:
		v.answering.Go(func() {
			header := http.Header{"Content-Type": {"image/svg+xml"}, "Access-Control-Allow-Origin": {"*"}}
			v.fulfil(paused.RequestID, &trawl.Response{Status: http.StatusOK, Header: header, Body: []byte(blankImage)})
		})
	case network.ResourceTypeScript, network.ResourceTypeStylesheet, network.ResourceTypeXHR, network.ResourceTypeFetch,
		network.ResourceTypePreflight, network.ResourceTypeOther:
		return v.takeSubresource(paused)
	default:
		return false
	}
	return true
}

func (v *visit) serveDocument(id fetch.RequestID) {
	header := withoutCoding(v.document.Header)
	header.Del("Content-Disposition")
	encoding := encodingOf(v.document)
	header.Set("Content-Type", v.document.MediaType()+"; charset="+encoding)
	v.fulfil(id, &trawl.Response{Status: http.StatusOK, Header: header, Body: v.document.Body})
}

// encodingOf returns the encoding in which a page would be read without a browser.
// Its scripts inherit that, so a page of ASCII that declares none is given UTF-8.
func encodingOf(document *trawl.Response) string {
	contentType := document.Header.Get("Content-Type")
	_, encoding := charset.Decode(document.Body, contentType, document.Charset)
	if encoding == "windows-1252" {
		// One character of UTF-8 changes the answer for such a page and for no other.
		if _, probed := charset.Decode(slices.Concat(document.Body, []byte("é")), contentType, document.Charset); probed == "utf-8" {
			return probed
		}
	}
	return encoding
}

func (v *visit) fulfil(id fetch.RequestID, resp *trawl.Response) {
	// Without a phrase, a status that the browser does not know is an error.
	answer := fetch.FulfillRequestParams{RequestID: id, ResponseCode: int64(resp.Status), ResponsePhrase: http.StatusText(resp.Status), Body: resp.Body}
	if answer.ResponsePhrase == "" {
		answer.ResponsePhrase = "Unknown"
	}
	for name, values := range withoutCoding(resp.Header) {
		for _, value := range values {
			answer.ResponseHeaders = append(answer.ResponseHeaders, &fetch.HeaderEntry{Name: name, Value: value})
		}
	}
	tell(v.ctx, v.tab, fetch.FulfillRequest, answer)
}

// takeSubresource is called with v.mu held.
func (v *visit) takeSubresource(paused *fetch.EventRequestPaused) bool {
	u, err := weburl.Parse(paused.Request.URL)
	if err != nil {
		return false
	}
	req := v.subrequest(paused.Request, u)
	if needless(paused.ResourceType, req.Header) {
		return false
	}
	if v.traffic.requests++; v.traffic.requests-v.traffic.earlier > maxRequests {
		v.end(&trawl.Error{Reason: "too many subresources", Err: fmt.Errorf("the page makes over %d requests", maxRequests)})
		return false
	}
	kind := paused.ResourceType
	part := v.traffic.parts.start(kind, req, u)
	data := v.traffic.data.start(kind, req, u, part)
	pacedHost := v.pacedHost(data)
	v.traffic.pending++
	v.answering.Go(func() {
		resp, err := v.get(req, kind == network.ResourceTypeScript || kind == network.ResourceTypeStylesheet, pacedHost)
		body := data.readJSON(resp)
		if err != nil {
			v.tab.refuse(paused.RequestID, network.ErrorReasonFailed)
		} else if v.fulfil(paused.RequestID, resp); resp.Status >= 500 || resp.Status == http.StatusTooManyRequests {
			err = fmt.Errorf("HTTP %d", resp.Status)
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		v.traffic.pending--
		if part != nil {
			v.traffic.parts.finish(part, req.Method, err)
		}
		if data != nil {
			v.traffic.data.finish(data, resp, body, err)
		}
	})
	return true
}

// needless knows the requests that only their headers tell from scripts and data:
// a page loaded ahead of need, which is the engine's to fetch; a stream of events,
// which never ends; and the tab's icon.
func needless(kind network.ResourceType, header http.Header) bool {
	accept := header.Get("Accept")
	return strings.Contains(header.Get("Sec-Purpose")+header.Get("Purpose"), "prefetch") ||
		accept == "text/event-stream" || kind == network.ResourceTypeOther && strings.HasPrefix(accept, "image/")
}

// missingPart returns what went wrong with a part that the page never got, or nil.
func (v *visit) missingPart() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.traffic.parts.missing()
}

// get fetches for the page. If pacedHost is not "", it keeps that host's delay.
func (v *visit) get(req *trawl.Request, static bool, pacedHost string) (resp *trawl.Response, err error) {
	if resp = v.tab.cache.get(req.URL); resp != nil && static && (!resp.Private || v.document.Private) {
		return resp, nil
	}
	select {
	case v.turns <- struct{}{}:
		defer func() { <-v.turns }()
	case <-v.ctx.Done():
		return nil, v.ctx.Err()
	}
	ctx := v.ctx
	if pacedHost != "" {
		resume := v.clock.pause()
		sending, done, err := v.pacer.wait(ctx, pacedHost)
		resume()
		if err != nil {
			return nil, err
		}
		defer done()
		ctx = sending
	}
	defer func() { // the engine does as much for the fetches on its own goroutines
		if p := recover(); p != nil {
			err = &trawl.Error{Reason: "fetcher panic", Err: fmt.Errorf("%v", p)}
			v.end(err)
		}
	}()
	if resp, err = v.next.Fetch(ctx, req); err != nil {
		return nil, err
	}
	if static {
		v.tab.cache.put(req.URL, resp)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.traffic.bytes += int64(len(resp.Body)); v.traffic.bytes/maxBodies > v.maxBody {
		v.end(&trawl.Error{Reason: failure.TooLarge, Err: fmt.Errorf("the page loads over %d bytes", maxBodies*v.maxBody)})
	}
	return resp, nil
}

// subrequest returns the tab's request for the next fetcher. The page's own
// headers and password count as given for the page's host.
func (v *visit) subrequest(from *network.Request, u weburl.URL) *trawl.Request {
	req := &trawl.Request{URL: u.String(), Method: from.Method, Header: http.Header{}, Timeout: v.req.Timeout, MaxBody: v.maxBody}
	if credential.Allowed(v.url, u) {
		for name, values := range v.req.Header {
			if name = http.CanonicalHeaderKey(name); !describesRequest(name) {
				req.Header[name] = values
			}
		}
		if user := v.url.Userinfo(); user != "" {
			req.URL = u.Scheme() + "://" + user + "@" + u.Host() + u.Target()
		}
	}
	for name, value := range from.Headers {
		// The browser's language is that of this machine, and the spider's beats it.
		if text, ok := value.(string); ok && (!strings.EqualFold(name, "Accept-Language") || req.Header.Get(name) == "") {
			req.Header.Set(name, text)
		}
	}
	req.Header.Set("User-Agent", v.userAgent())
	v.withholdCredentials(req.Header, u)
	for _, entry := range from.PostDataEntries {
		req.Body = append(req.Body, entry.Bytes...)
	}
	return req
}

// withholdCredentials removes what the browser would send to u against the rule for credentials.
func (v *visit) withholdCredentials(header http.Header, u weburl.URL) {
	if credential.Downgrade(v.url, u) {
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
