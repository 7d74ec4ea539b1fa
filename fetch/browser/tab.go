package browser

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/chromedp"
)

// resetTime is how long a page may take to leave a tab that is to be used again.
const resetTime = 20 * time.Second

// A tab has cookies and storage of its own, and renders the pages of one origin.
type tab struct {
	chromium *chromium
	origin   string
	session  *chromedp.Target
	profile  cdp.BrowserContextID
	ctx      context.Context // ends when the tab crashes or is closed
	end      context.CancelFunc
	dispose  context.CancelFunc
	uses     int
	cache    cache

	interceptor atomic.Pointer[interceptor] // nil between pages
}

func openTab(ctx context.Context, c *chromium, origin string) (*tab, error) {
	t := &tab{chromium: c, origin: origin}
	t.ctx, t.end = context.WithCancel(c.ctx)
	own, dispose := chromedp.NewContext(c.ctx, chromedp.WithNewBrowserContext(), chromedp.WithRuntimeDisabled(), chromedp.WithListener(t.hear))
	t.dispose = sync.OnceFunc(dispose)
	stuck := time.AfterFunc(patience, func() { _ = c.stop() })
	defer stuck.Stop()
	defer context.AfterFunc(ctx, t.dispose)()

	err := chromedp.Do(own, chromedp.Func(func(ctx context.Context, session *chromedp.Target) error {
		t.session, t.profile = session, chromedp.FromContext(own).BrowserContextID
		// It would keep a copy of every response.
		if _, err := cdp.Call(ctx, session, network.Disable, cdp.Empty{}); err != nil {
			return err
		}
		_, err := cdp.Call(ctx, session, fetch.Enable, fetch.EnableParams{})
		return err
	}))
	if err != nil {
		if t.close(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("%w: opening a tab: %w", errCrashed, err)
	}
	return t, nil
}

// hear takes the tab's events, in order. It must not wait for the browser.
func (t *tab) hear(event any) {
	switch event := event.(type) {
	case *fetch.EventRequestPaused:
		if in := t.interceptor.Load(); in == nil || !in.intercept(event) {
			go t.refuse(event.RequestID, network.ErrorReasonAborted)
		}
	case *page.EventJavascriptDialogOpening:
		go tell(t.ctx, t, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: event.Type == page.DialogTypeBeforeunload})
	case *inspector.EventTargetCrashed, *inspector.EventDetached:
		t.end()
	}
}

// tell sends a command whose failure changes nothing: the page has withdrawn
// what it answers, or the tab is gone and the next call says so.
func tell[P, R any](ctx context.Context, t *tab, command cdp.Command[P, R], params P) {
	_, _ = cdp.Call(ctx, t.session, command, params)
}

func (t *tab) refuse(id fetch.RequestID, reason network.ErrorReason) {
	tell(t.ctx, t, fetch.FailRequest, fetch.FailRequestParams{RequestID: id, ErrorReason: reason})
}

// removeScript keeps a script from running in the tab's next documents.
func (t *tab) removeScript(id page.ScriptIdentifier) {
	ctx, cancel := context.WithTimeout(t.ctx, resetTime)
	defer cancel()
	tell(ctx, t, page.RemoveScriptToEvaluateOnNewDocument, page.RemoveScriptToEvaluateOnNewDocumentParams{Identifier: id})
}

func (t *tab) frame() cdp.FrameID { return cdp.FrameID(t.session.TargetID) }

// reset ends the page and removes what it stored, so that no page's result
// depends on which one had the tab before.
func (t *tab) reset() error {
	ctx, cancel := context.WithTimeout(t.ctx, resetTime)
	defer cancel()
	_, forget := cdp.Call(ctx, t.session, runtime.Evaluate, runtime.EvaluateParams{Expression: forgetScript})
	_, leave := cdp.Call(ctx, t.session, page.Navigate, page.NavigateParams{URL: "about:blank"})
	_, left := cdp.Call(ctx, t.session, runtime.Evaluate, runtime.EvaluateParams{Expression: "0"})
	_, stored := cdp.Call(ctx, t.session, storage.ClearDataForOrigin, storage.ClearDataForOriginParams{Origin: t.origin, StorageTypes: "local_storage,indexeddb,cache_storage"})
	_, cookies := cdp.Call(ctx, t.session, network.ClearBrowserCookies, cdp.Empty{})
	return errors.Join(forget, leave, left, stored, cookies)
}

// close closes the tab. A browser that cannot do that is stuck, and is ended.
func (t *tab) close() {
	t.end()
	t.dispose()
	ctx, cancel := context.WithTimeout(t.chromium.ctx, patience/4)
	defer cancel()
	if _, err := chromedp.Targets(ctx); err != nil {
		_ = t.chromium.stop() // the pool reports its error
	}
}
