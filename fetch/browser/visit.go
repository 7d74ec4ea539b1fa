package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/failure"
	"github.com/trawl/trawl/internal/web/weburl"
)

// A page is ready once it has loaded and been quiet, with no request and no
// change to its text, for a time. Some never are, so there is a limit. A
// selector that matches is a better sign, and shortens both.
const (
	quietTime, settleLimit               = 500 * time.Millisecond, 5 * time.Second
	matchedQuietTime, matchedSettleLimit = 100 * time.Millisecond, 2 * time.Second
	pollInterval                         = 50 * time.Millisecond
)

var (
	errNavigated = errors.New("the page navigated")
	errTimeUp    = errors.New("time is up")
)

// A visit is one try at rendering a page.
type visit struct {
	next     trawl.Fetcher
	req      *trawl.Request
	document *trawl.Response
	url      weburl.URL
	maxBody  int64

	tab       *tab
	ctx       context.Context
	end       context.CancelCauseFunc
	unmatched bool // the document is there, and what is waited for is not

	answering sync.WaitGroup
	turns     chan struct{} // bounds the subresources being fetched

	mu         sync.Mutex
	served     bool // the tab has been given the document
	navigation *navigation
	traffic    traffic
}

// navigation is where a page tried to go.
type navigation struct{ method, url string }

func newVisit(next trawl.Fetcher, req *trawl.Request, document *trawl.Response) (*visit, error) {
	u, err := weburl.Parse(req.URL)
	if err != nil {
		return nil, &trawl.Error{Reason: "bad request", Err: err}
	}
	return &visit{
		next: next, req: req, document: document, url: u, maxBody: cmp.Or(req.MaxBody, defaultMaxBody),
		turns: make(chan struct{}, maxParallel), traffic: traffic{parts: newParts(u)},
	}, nil
}

func (v *visit) run(ctx context.Context, t *tab, allowed time.Duration) (*trawl.Response, error) {
	v.tab = t
	v.ctx, v.end = context.WithCancelCause(ctx)
	defer context.AfterFunc(t.ctx, func() { v.end(errCrashed) })()
	defer time.AfterFunc(allowed, func() { v.end(errTimeUp) }).Stop()

	var body []byte
	given, err := v.giveCookies()
	if err == nil {
		t.visit.Store(v)
		body, err = v.load(time.Now().Add(allowed))
	}
	t.visit.Store(nil)
	v.mu.Lock() // no request is taken on after this
	v.end(err)
	v.mu.Unlock()
	v.answering.Wait()

	switch cause := context.Cause(v.ctx); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case v.navigation != nil:
		return v.redirect(ctx, given)
	case err == nil:
		header := withoutCoding(v.document.Header)
		header.Set("Content-Type", v.document.MediaType()+"; charset=utf-8")
		// They vouch for the document as it was sent, not for what scripts made of it.
		header.Del("Etag")
		header.Del("Last-Modified")
		return v.respond(ctx, v.document.Status, header, body, given)
	case errors.Is(cause, errTimeUp) && v.unmatched:
		return nil, &trawl.Error{Reason: "selector never matched", Err: fmt.Errorf("no %q after %v", v.req.WaitFor, allowed.Round(time.Second/10)), Retry: true}
	case errors.Is(cause, errTimeUp):
		return nil, &trawl.Error{Reason: "timeout", Err: fmt.Errorf("not rendered in %v", allowed.Round(time.Second/10)), Retry: true}
	default:
		return nil, v.blame(cause)
	}
}

// blame tells a fault of the page from a crash, of which a failed call may be the first sign.
func (v *visit) blame(err error) error {
	if _, ours := errors.AsType[*trawl.Error](err); ours {
		return err
	}
	select {
	case <-v.tab.ctx.Done():
		return errCrashed
	case <-time.After(time.Second):
	}
	// A stall may have used that second up. An answer comes after any news of a crash.
	asking, cancel := context.WithTimeout(v.tab.chromium.ctx, patience)
	defer cancel()
	if _, err := chromedp.Targets(asking); err != nil || v.tab.ctx.Err() != nil {
		return errCrashed
	}
	if strings.Contains(err.Error(), "Cannot find context") { // it left, and made no request
		err = errors.New("a script left the page for a blank one")
	}
	return &trawl.Error{Reason: "not rendered", Err: err, Retry: true}
}

func (v *visit) redirect(ctx context.Context, given cookies) (*trawl.Response, error) {
	if to := v.navigation; to.method != http.MethodGet {
		return nil, &trawl.Error{Reason: "bad redirect", Err: fmt.Errorf("a script sends a %s to %s; make that request in a spider", to.method, to.url)}
	}
	header := http.Header{"Location": {v.navigation.url}, "Set-Cookie": v.document.Header.Values("Set-Cookie")}
	return v.respond(ctx, http.StatusSeeOther, header.Clone(), nil, given)
}

func (v *visit) respond(ctx context.Context, status int, header http.Header, body []byte, given cookies) (*trawl.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(v.tab.ctx, cancel)()
	now, err := v.readCookies(ctx)
	if err != nil {
		return nil, v.blame(err)
	}
	for _, line := range now.changesFrom(given) {
		header.Add("Set-Cookie", line)
	}
	return &trawl.Response{
		Request: v.req, URL: v.req.URL, Status: status, Header: header, Body: body,
		Charset:   "utf-8", // or a spider's charset, which is that of the source, would apply
		FetchedAt: v.document.FetchedAt, Took: v.document.Took, Private: v.document.Private,
	}, nil
}

// load opens the page, waits until it is ready, and returns its markup.
func (v *visit) load(deadline time.Time) ([]byte, error) {
	session := v.tab.session
	if _, err := cdp.Call(v.ctx, session, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: v.userAgent()}); err != nil {
		return nil, err
	}
	opened, err := cdp.Call(v.ctx, session, page.Navigate, page.NavigateParams{URL: v.url.Anonymous().String()})
	if err != nil {
		return nil, err
	}
	if opened.ErrorText != "" {
		return nil, errors.New(opened.ErrorText)
	}
	world, err := cdp.Call(v.ctx, session, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: v.tab.frame()})
	if err != nil {
		return nil, err
	}
	if err := v.await(world.ExecutionContextID, deadline); err != nil {
		return nil, err
	}
	if err := v.missingPart(); err != nil && v.req.WaitFor == "" {
		return nil, &trawl.Error{Reason: "incomplete page", Err: fmt.Errorf("%w; if the page can do without it, give a selector to wait for", err), Retry: !isRefusal(err)}
	}
	var taken snapshot
	switch err := evaluate(v.ctx, session, world.ExecutionContextID, &taken, snapshotScript, v.maxBody); {
	case err != nil:
		return nil, err
	case taken.TooLarge || int64(len(taken.HTML)) > v.maxBody:
		return nil, &trawl.Error{Reason: failure.TooLarge, Err: fmt.Errorf("the rendered page is over %d bytes", v.maxBody)}
	case taken.Protocol != v.url.Scheme()+":":
		return nil, &trawl.Error{Reason: "bad redirect", Err: fmt.Errorf("a script goes to a URL that starts with %q", taken.Protocol)}
	}
	return []byte(taken.HTML), nil
}

func (v *visit) userAgent() string {
	return cmp.Or(v.req.Header.Get("User-Agent"), "trawl/"+trawl.Version)
}

// await returns once the page is ready.
func (v *visit) await(world runtime.ExecutionContextID, deadline time.Time) error {
	quiet, limit := quietTime, settleLimit
	if v.req.WaitFor != "" {
		quiet, limit = matchedQuietTime, matchedSettleLimit
	}
	// A page that is still busy is read with time left for reading it.
	lastCall := deadline.Add(-time.Until(deadline) / 5)
	var polled time.Time   // zero until the page is there
	var busy time.Duration // since then, less any stalls
	// Quiet is counted in polls, so a page that is starved of CPU does not pass for one at rest.
	for quietPolls, last := 0, -1; ; quietPolls++ {
		var state pageState
		if err := evaluate(v.ctx, v.tab.session, world, &state, stateScript, v.req.WaitFor); err != nil {
			return err
		}
		if state.BadSelector {
			return badSelector(v.req.WaitFor)
		}
		v.unmatched = !state.Matched
		v.mu.Lock()
		seen := v.traffic
		v.mu.Unlock()
		if activity := state.Changes + seen.requests; activity != last || seen.pending > 0 || !state.Loaded {
			quietPolls, last = 0, activity
		}
		switch {
		case !state.Parsed || !state.Matched:
			quietPolls, polled, busy = 0, time.Time{}, 0
		case time.Duration(quietPolls)*pollInterval >= quiet:
			return nil
		case polled.IsZero():
			polled = time.Now()
		case time.Now().After(lastCall):
			return nil
		case busy > limit && (seen.parts.pending == 0 || v.req.WaitFor != ""):
			return nil
		default:
			polled, busy = time.Now(), busy+min(time.Since(polled), time.Second)
		}
		select {
		case <-time.After(pollInterval):
		case <-v.ctx.Done():
			return context.Cause(v.ctx)
		}
	}
}

// withoutCoding returns a copy of a header for a body that has been decoded.
func withoutCoding(header http.Header) http.Header {
	decoded := http.Header{}
	for name, values := range header {
		if name != "Content-Encoding" && name != "Content-Length" && name != "Transfer-Encoding" {
			decoded[name] = values[:len(values):len(values)]
		}
	}
	return decoded
}
