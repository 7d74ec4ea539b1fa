package browser

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/charset"
	"github.com/trawl/trawl/internal/web/failure"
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

// An interceptor answers the requests of a visit's page, and keeps count of them.
type interceptor struct {
	*source
	next  trawl.Fetcher
	pacer *pacer
	tab   *tab
	ctx   context.Context // of the visit
	end   context.CancelCauseFunc
	clock *clock

	answering sync.WaitGroup
	turns     chan struct{} // bounds the subresources being fetched

	mu         sync.Mutex
	served     bool // the tab has been given the document
	navigation *navigation
	traffic    traffic
	progress   progress
}

// navigation is where a page tried to go.
type navigation struct {
	method, url string
	actionsDone int
}

func newInterceptor(v *visit, next trawl.Fetcher) *interceptor {
	return &interceptor{
		source: v.source, next: next, pacer: newPacer(v.req.Delay), tab: v.tab, ctx: v.ctx, end: v.end, clock: v.clock,
		turns: make(chan struct{}, maxParallel), traffic: traffic{parts: newParts(v.url), data: newDataLog(v.req)},
	}
}

// stop ends the visit, and waits for the requests under way. It returns where the page tried to go, or nil.
func (in *interceptor) stop(cause error) *navigation {
	in.mu.Lock() // no request is taken on after this
	in.end(cause)
	in.mu.Unlock()
	in.answering.Wait()
	return in.navigation
}

// traffic is what a page has asked for.
type traffic struct {
	requests, pending int
	earlier           int // of requests, those before the present step of an action
	bytes             int64
	parts             parts
	data              *dataLog // nil without actions or a capture
}

// intercept takes on a request of the tab's, or reports that it is to be refused.
func (in *interceptor) intercept(paused *fetch.EventRequestPaused) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.ctx.Err() != nil {
		return false
	}
	switch paused.ResourceType {
	case network.ResourceTypeDocument:
		if paused.FrameID != in.tab.frame() {
			return false // a frame is a page of its own, which the engine may come to by its link
		}
		if in.served {
			return in.leave(paused)
		}
		in.served = true
		in.answering.Go(func() { in.serveDocument(paused.RequestID) })
	case network.ResourceTypeImage:
		in.answering.Go(func() {
			header := http.Header{"Content-Type": {"image/svg+xml"}, "Access-Control-Allow-Origin": {"*"}}
			in.fulfil(paused.RequestID, &trawl.Response{Status: http.StatusOK, Header: header, Body: []byte(blankImage)})
		})
	case network.ResourceTypeScript, network.ResourceTypeStylesheet, network.ResourceTypeXHR, network.ResourceTypeFetch,
		network.ResourceTypePreflight, network.ResourceTypeOther:
		return in.takeSubresource(paused)
	default:
		return false
	}
	return true
}

func (in *interceptor) serveDocument(id fetch.RequestID) {
	header := withoutCoding(in.document.Header)
	header.Del("Content-Disposition")
	encoding := encodingOf(in.document)
	header.Set("Content-Type", in.document.MediaType()+"; charset="+encoding)
	in.fulfil(id, &trawl.Response{Status: http.StatusOK, Header: header, Body: in.document.Body})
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

func (in *interceptor) fulfil(id fetch.RequestID, resp *trawl.Response) {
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
	tell(in.ctx, in.tab, fetch.FulfillRequest, answer)
}

// takeSubresource is called with in.mu held.
func (in *interceptor) takeSubresource(paused *fetch.EventRequestPaused) bool {
	u, err := weburl.Parse(paused.Request.URL)
	if err != nil {
		return false
	}
	req := in.subrequest(paused.Request, u)
	if needless(paused.ResourceType, req.Header) {
		return false
	}
	if in.traffic.requests++; in.traffic.requests-in.traffic.earlier > maxRequests {
		in.end(&trawl.Error{Reason: "too many subresources", Err: fmt.Errorf("the page makes over %d requests", maxRequests)})
		return false
	}
	kind := paused.ResourceType
	part := in.traffic.parts.start(kind, req, u)
	data := in.traffic.data.start(kind, req, u, part)
	pacedHost := in.pacedHost(data)
	in.traffic.pending++
	in.answering.Go(func() {
		resp, err := in.get(req, kind == network.ResourceTypeScript || kind == network.ResourceTypeStylesheet, pacedHost)
		body := data.readJSON(resp)
		if err != nil {
			in.tab.refuse(paused.RequestID, network.ErrorReasonFailed)
		} else if in.fulfil(paused.RequestID, resp); resp.Status >= 500 || resp.Status == http.StatusTooManyRequests {
			err = fmt.Errorf("HTTP %d", resp.Status)
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		in.traffic.pending--
		if part != nil {
			in.traffic.parts.finish(part, req.Method, err)
		}
		if data != nil {
			in.traffic.data.finish(data, resp, body, err)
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
func (in *interceptor) missingPart() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.traffic.parts.missing()
}

// get fetches for the page. If pacedHost is not "", it keeps that host's delay.
func (in *interceptor) get(req *trawl.Request, static bool, pacedHost string) (resp *trawl.Response, err error) {
	if resp = in.tab.cache.get(req.URL); resp != nil && static && (!resp.Private || in.document.Private) {
		return resp, nil
	}
	select {
	case in.turns <- struct{}{}:
		defer func() { <-in.turns }()
	case <-in.ctx.Done():
		return nil, in.ctx.Err()
	}
	ctx := in.ctx
	if pacedHost != "" {
		resume := in.clock.pause()
		sending, done, err := in.pacer.wait(ctx, pacedHost)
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
			in.end(err)
		}
	}()
	if resp, err = in.next.Fetch(ctx, req); err != nil {
		return nil, err
	}
	if static {
		in.tab.cache.put(req.URL, resp)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.traffic.bytes += int64(len(resp.Body)); in.traffic.bytes/maxBodies > in.maxBody {
		in.end(&trawl.Error{Reason: failure.TooLarge, Err: fmt.Errorf("the page loads over %d bytes", maxBodies*in.maxBody)})
	}
	return resp, nil
}
