package browser

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/web/action"
)

// maxScreens is how many screens of scrolling count as one repeat, if nothing loads.
const maxScreens = 20

// A performer does a visit's actions.
type performer struct {
	visit    *visit
	requests *interceptor
	page     *frame

	current  trawl.Action
	scroller *string // the selector of the last scroll, if there has been one
	partial  string  // see trawl.Response.Partial
}

// actionError returns the failure of a page, with a reason that names the action.
func actionError(a trawl.Action, cause error, retry bool) error {
	return &trawl.Error{Reason: "cannot " + action.Name(a), Err: cause, Retry: retry}
}

// run does the actions on a document that has begun to load. The request's selector must
// match before the first action that repeats, or else after the last.
func (p *performer) run(deadline time.Time) error {
	actions, waitFor := p.visit.req.Actions, p.visit.req.WaitFor
	first := slices.IndexFunc(actions, action.Repeats)
	if first < 0 {
		first = len(actions)
	}
	initial := ""
	if first == 0 {
		initial = waitFor
	}
	if err := p.visit.await(initial, deadline); err != nil {
		return err
	}
	if err := p.visit.checkLoaded(); err != nil {
		return err
	}
	if err := p.doEach(0, first); err != nil {
		return err
	}
	if initial != waitFor {
		if err := p.visit.await(waitFor, p.visit.allow(p.timeout(), nil)); err != nil {
			return err
		}
	}
	if err := p.doEach(first, len(actions)); err != nil {
		return err
	}
	return p.finish()
}

func (p *performer) timeout() time.Duration { return cmp.Or(p.visit.req.Timeout, defaultTimeout) }

func (p *performer) doEach(from, to int) error {
	for i := from; i < to; i++ {
		p.current = p.visit.req.Actions[i]
		if err := p.do(p.current); err != nil {
			return err
		}
		p.requests.setProgress(i+1, nil)
	}
	return nil
}

func (p *performer) do(a trawl.Action) error {
	if pause, isPause := action.Pause(a); isPause {
		p.visit.allow(pause+p.timeout(), nil)
		return backoff.Sleep(p.visit.ctx, pause)
	}
	found, err := p.find(a)
	if err != nil || !found {
		return err
	}
	if action.Repeats(a) {
		p.requests.setProgress(p.requests.actionsDone(), &a)
	} else if a.Wait == "" { // the page may leave as soon as it is done
		p.requests.setProgress(p.requests.actionsDone()+1, nil)
	}
	if err := p.beginStep(); err != nil {
		return err
	}
	switch {
	case a.Scroll != "":
		p.scroller = new(action.Selector(a))
		return p.scroll()
	case action.Repeats(a):
		return p.repeat(p.clickForMore)
	case a.Click != "":
		err = p.page.click(a.Click)
	case a.Fill != "":
		err = p.page.fill(a)
	case a.Press != "":
		err = p.page.press(a.Press)
	default:
		return p.settle(matchedQuietTime)
	}
	if err != nil {
		return err
	}
	return p.settle(quietTime)
}

// allowStep gives the page the time for one step of an action.
func (p *performer) allowStep() {
	allowed := p.timeout() + timerTime
	p.visit.allow(allowed, actionError(p.current, fmt.Errorf("the page was still loading after %v", allowed), true))
}

// beginStep renews the page's time and its allowance of requests, and watches its timers.
func (p *performer) beginStep() error {
	p.allowStep()
	p.requests.beginStep()
	_, err := p.timers(timerQuery{Watch: true})
	return err
}

// find waits for an action's element, if it has one. Only an optional one may be absent.
func (p *performer) find(a trawl.Action) (found bool, err error) {
	selector := action.Selector(a)
	if selector == "" {
		return true, nil
	}
	// A list may have nothing more to load, and then its button is often hidden or disabled.
	mustBeUsable := a.Wait == "" && !action.Repeats(a)
	var element elementState
	isThere := func() (bool, error) {
		element, err = p.page.find(selector)
		return element.Usable || element.Present && !mustBeUsable, err
	}
	if a.Optional {
		if err := p.beginStep(); err != nil {
			return false, err
		}
		return p.poll(endTime, isThere)
	}
	p.visit.allow(p.timeout(), nil)
	for {
		if found, err := isThere(); found || err != nil {
			return found, err
		}
		problem := "no element matches"
		if element.Present {
			problem = "the element is hidden or disabled"
		}
		p.visit.timeUp = actionError(a, fmt.Errorf("%s after %v", problem, p.timeout()), true)
		if err := backoff.Sleep(p.visit.ctx, pollInterval); err != nil {
			return false, err
		}
	}
}

// repeat calls once until it reports that nothing more came, or the action's limit is reached.
func (p *performer) repeat(once func() (more bool, err error)) error {
	limit := action.Limit(p.current)
	for done := 1; ; done++ {
		more, err := once()
		if err = cmp.Or(err, p.requests.missingData()); err != nil || !more {
			return err
		}
		if done == p.current.Times {
			return nil
		}
		if done > limit {
			p.partial = fmt.Sprintf("%s still loaded more after %d repeats", action.Name(p.current), limit)
			return nil
		}
	}
}

// scroll scrolls to the end. The page is partly read if it has more beside what was scrolled,
// as a table has that draws only the columns on the screen.
func (p *performer) scroll() error {
	err := p.repeat(p.scrollForMore)
	if err != nil || p.visit.req.Capture != "" {
		return err
	}
	var wide, more bool
	if err := errors.Join(p.beginStep(), p.page.do(&wide, "showFarSides", nil)); err != nil || !wide {
		return err
	}
	if err := errors.Join(p.settle(quietTime), p.page.do(&more, "drewMore", nil)); err != nil {
		return err
	}
	if more {
		p.partial = "a table or list draws more when it is scrolled sideways; capture its JSON instead"
	}
	return p.settle(matchedQuietTime)
}

// scrollForMore scrolls to what is now the end, and reports whether more has come.
func (p *performer) scrollForMore() (more bool, err error) {
	if err := p.page.do(nil, "markEnds", *p.scroller); err != nil {
		return false, err
	}
	for range maxScreens {
		moved, err := p.scrollOneScreen()
		if err != nil {
			return false, err
		}
		if moved {
			continue
		}
		var end struct{ Grown, CanScroll bool }
		changed, err := p.poll(endTime, func() (bool, error) {
			err := p.page.do(&end, "endState", nil)
			return end.Grown || end.CanScroll, err
		})
		if err != nil || !changed {
			return false, err
		}
		if end.Grown {
			p.allowStep()
			return true, p.keepRows("scroll")
		}
	}
	return true, nil
}

// scrollOneScreen moves by less than a screen, so that a virtualised list shows every row.
func (p *performer) scrollOneScreen() (moved bool, err error) {
	if err := p.beginStep(); err != nil {
		return false, err
	}
	// A gesture needs its box on the screen, so it comes before the page moves on.
	moved, err = p.page.scrollByGesture()
	if err == nil && !moved {
		err = p.page.do(&moved, "scrollOneScreen", nil)
	}
	if err != nil || !moved {
		return false, err
	}
	return true, p.keepRows("scroll")
}

// keepRows lets the page settle, and then keeps the rows that a step has removed.
func (p *performer) keepRows(step string) error {
	if err := p.settle(matchedQuietTime); err != nil {
		return err
	}
	return p.page.do(nil, "keepRows", step)
}

// clickForMore clicks the action's button if that can be done, and reports whether more has come.
func (p *performer) clickForMore() (more bool, err error) {
	// After a scroll, the list may go on by scrolling until it shows its button again.
	if p.scroller != nil {
		if more, err := p.scrollForMore(); more || err != nil {
			return more, err
		}
	}
	p.allowStep()
	usable, err := p.poll(endTime, func() (bool, error) {
		element, err := p.page.find(p.current.Click)
		return element.Usable, err
	})
	if err != nil || !usable {
		return false, err
	}
	if err := errors.Join(p.beginStep(), p.page.do(nil, "markContent", nil)); err != nil {
		return false, err
	}
	if err := p.page.click(p.current.Click); err != nil {
		return false, err
	}
	var change struct{ Clear, Slight bool }
	_, err = p.poll(endTime, func() (bool, error) {
		err := p.page.do(&change, "contentChange", nil)
		return change.Clear, err
	})
	if err != nil {
		return false, err
	}
	return change.Clear || change.Slight || p.current.Times > 0, p.keepRows("click")
}

// finish waits for what the last action has put off, and for the requests that are captured.
func (p *performer) finish() error {
	req := p.visit.req
	if len(req.Actions) == 0 && req.Capture == "" {
		return nil
	}
	p.visit.allow(p.timeout()+timerTime, nil)
	// After anything else, the page has been waited for already.
	mayFollow := req.WaitFor == "" && p.current.Wait == "" && !action.Repeats(p.current)
	_, err := p.poll(endTime, func() (bool, error) {
		running, err := p.timers(timerQuery{})
		return (running == 0 || !mayFollow) && (req.Capture == "" || p.requests.hasCaptured()), err
	})
	if err != nil {
		return err
	}
	return p.settle(matchedQuietTime)
}
