package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/failure"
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
	*source
	tab       *tab
	ctx       context.Context
	end       context.CancelCauseFunc
	page      *frame
	requests  *interceptor
	data      *siteData
	clock     *clock // ends ctx
	timeUp    error  // if set, why the page fails when it does
	unmatched bool   // the document is there, and what is waited for is not
}

// run renders the page. It gets what the page asks for from next.
func (v *visit) run(ctx context.Context, next trawl.Fetcher, allowed time.Duration) (*trawl.Response, error) {
	v.ctx, v.end = context.WithCancelCause(ctx)
	defer context.AfterFunc(v.tab.ctx, func() { v.end(errCrashed) })()
	v.clock = newClock(allowed, func() { v.end(errTimeUp) })
	defer v.clock.stop()
	v.requests = newInterceptor(v, next)
	v.data = &siteData{source: v.source, tab: v.tab}
	v.page = &frame{ctx: v.ctx, tab: v.tab, replaced: v.requests.hasPosted}

	var read content
	err := v.data.giveCookies(v.ctx)
	if err == nil {
		v.tab.interceptor.Store(v.requests)
		read, err = v.load(time.Now().Add(allowed))
	}
	v.tab.interceptor.Store(nil)
	left := v.requests.stop(err)
	if err == nil || left != nil { // otherwise the tab is closed
		v.page.close()
	}

	switch cause := context.Cause(v.ctx); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case left != nil:
		return v.redirect(ctx, left)
	case err == nil:
		header := withoutCoding(v.document.Header)
		header.Set("Content-Type", read.mediaType+"; charset=utf-8")
		// They vouch for the document as it was sent, not for what scripts made of it.
		header.Del("Etag")
		header.Del("Last-Modified")
		return v.respond(ctx, &trawl.Response{Status: v.document.Status, Header: header, Body: read.body, Partial: read.partial}, nil)
	case errors.Is(cause, errTimeUp) && v.timeUp != nil:
		return nil, v.timeUp
	case errors.Is(cause, errTimeUp) && v.unmatched:
		return nil, &trawl.Error{Reason: "selector never matched", Err: fmt.Errorf("no %q after %v", v.req.WaitFor, allowed.Round(time.Second/10)), Retry: true}
	case errors.Is(cause, errTimeUp):
		return nil, &trawl.Error{Reason: "timeout", Err: fmt.Errorf("not rendered in %v", allowed.Round(time.Second/10)), Retry: true}
	default:
		return nil, v.blame(cause)
	}
}

// allow replaces the time that the visit has left, and returns its new deadline. failure
// may be nil, for a plain timeout.
func (v *visit) allow(d time.Duration, failure error) time.Time {
	v.clock.reset(d)
	v.timeUp, v.unmatched = failure, false
	return time.Now().Add(d)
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

func (v *visit) redirect(ctx context.Context, to *navigation) (*trawl.Response, error) {
	if to.method != http.MethodGet {
		return nil, &trawl.Error{Reason: "bad redirect", Err: fmt.Errorf("a script sends a %s to %s; make that request in a spider", to.method, to.url)}
	}
	location := to.url
	if v.url.Route() != "" && !strings.Contains(location, "#") {
		location += "#" // or the route would be passed on, as by a server's redirect
	}
	header := http.Header{"Location": {location}, "Set-Cookie": v.document.Header.Values("Set-Cookie")}
	return v.respond(ctx, &trawl.Response{Status: http.StatusSeeOther, Header: header.Clone(), ActionsDone: to.actionsDone}, to)
}

// respond completes a response that has its status, header and body. left is where the page went, or nil.
func (v *visit) respond(ctx context.Context, resp *trawl.Response, left *navigation) (*trawl.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(v.tab.ctx, cancel)()
	if err := v.data.addTo(ctx, resp, v.page, left != nil); err != nil {
		return nil, v.blame(err)
	}
	resp.Request, resp.URL = v.req, v.req.URL
	resp.Charset = "utf-8" // or a spider's charset, which is that of the source, would apply
	resp.FetchedAt, resp.Took, resp.Private = v.document.FetchedAt, v.document.Took, v.document.Private
	return resp, nil
}

// content is what a visit reads from its page.
type content struct {
	body      []byte
	mediaType string
	partial   string
}

// load opens the page, waits until it is ready, does its actions, and reads it.
func (v *visit) load(deadline time.Time) (read content, err error) {
	if err := v.open(); err != nil {
		return read, err
	}
	actions := performer{visit: v, requests: v.requests, page: v.page}
	if err := actions.run(deadline); err != nil {
		return read, err
	}
	if err := v.requests.missingData(); err != nil {
		return read, err
	}
	if v.req.Capture == "" {
		read.mediaType = v.document.MediaType()
		read.body, err = v.readWithSlides(&actions)
	} else {
		read.mediaType = "application/json"
		read.body, err = v.captureWithSlides(&actions)
	}
	read.partial = cmp.Or(actions.partial, v.data.lackedStorage())
	return read, err
}

// readWithSlides returns the document as the actions left it, unless its sliders have more.
func (v *visit) readWithSlides(actions *performer) ([]byte, error) {
	body, err := v.readDocument()
	if err != nil {
		return nil, err
	}
	grown, err := actions.advanceSliders()
	if err != nil || !grown {
		return body, err
	}
	return v.readDocument()
}

func (v *visit) captureWithSlides(actions *performer) ([]byte, error) {
	if _, err := actions.advanceSliders(); err != nil {
		return nil, err
	}
	return v.requests.captured()
}

func (v *visit) open() error {
	session := v.tab.session
	if _, err := cdp.Call(v.ctx, session, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: v.userAgent()}); err != nil {
		return err
	}
	if len(v.req.Actions) > 0 {
		if err := v.page.prepareForActions(); err != nil {
			return err
		}
	}
	undo, err := v.data.giveStorage(v.ctx)
	defer undo()
	if err != nil {
		return err
	}
	opened, err := cdp.Call(v.ctx, session, page.Navigate, page.NavigateParams{URL: v.url.Anonymous().String()})
	if err != nil {
		return err
	}
	if opened.ErrorText != "" {
		return errors.New(opened.ErrorText)
	}
	return v.page.attach()
}

// checkLoaded returns an error if the page lacks a part, and no selector decides that.
func (v *visit) checkLoaded() error {
	if err := v.requests.missingPart(); err != nil && v.req.WaitFor == "" {
		return &trawl.Error{Reason: "incomplete page", Err: fmt.Errorf("%w; if the page can do without it, give a selector to wait for", err), Retry: !isRefusal(err)}
	}
	return nil
}

func (v *visit) readDocument() ([]byte, error) {
	var taken snapshot
	switch err := v.page.call(&taken, snapshotScript, snapshotOptions{Limit: v.maxBody, Moved: v.requests.hasPosted()}); {
	case err != nil:
		return nil, err
	case taken.TooLarge || int64(len(taken.HTML)) > v.maxBody:
		return nil, &trawl.Error{Reason: failure.TooLarge, Err: fmt.Errorf("the rendered page is over %d bytes", v.maxBody)}
	case taken.Protocol != v.url.Scheme()+":":
		return nil, &trawl.Error{Reason: "bad redirect", Err: fmt.Errorf("a script goes to a URL that starts with %q", taken.Protocol)}
	}
	return []byte(taken.HTML), nil
}

// await returns once the page is ready, and waitFor matches if it is not empty.
func (v *visit) await(waitFor string, deadline time.Time) error {
	quiet, limit := quietTime, settleLimit
	if waitFor != "" {
		quiet, limit = matchedQuietTime, matchedSettleLimit
	}
	// A page that is still busy is read with time left for reading it.
	lastCall := deadline.Add(-time.Until(deadline) / 5)
	var polled time.Time   // zero until the page is there
	var busy time.Duration // since then, less any stalls
	// Quiet is counted in polls, so a page that is starved of CPU does not pass for one at rest.
	for quietPolls, last := 0, -1; ; quietPolls++ {
		state, err := v.page.state(waitFor)
		if err != nil {
			return err
		}
		v.unmatched = !state.Matched
		seen := v.requests.seen()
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
