package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/web/weburl"
)

// When a session has expired, many sites answer 200 at the page's own URL: with a notice, a
// login form, or the page as a guest sees it. Such a page offers to log in, where a member's
// page offers to log out. But some sites give such pages to members too, as from a cache.
// So a page that was a member's is requested again, and decides.

// logoutAttribute matches an attribute whose value names a way to log out, as a link's URL does.
var logoutAttribute = lazy.Regexp(`(?i)\s[\w-]+=["']?[^"'\s<>]{0,300}?((?:log|sign)[-_]?(?:out|off))`)

// guestTest is what a Login knows of pages for guests.
type guestTest struct {
	member  atomic.Pointer[memberPage] // the latest
	doubted atomic.Int64               // the number of the login under which a guest's page came, plus one
	// loggedInHere is false in a process that uses the login of an earlier one, or of another node.
	loggedInHere atomic.Bool
	// falseAlarms counts the tests that did not find the session expired.
	falseAlarms atomic.Int64
}

// maxFalseAlarms ends the tests on a site that gives members many pages for guests.
const maxFalseAlarms = 3

// applies is false for the retry of a page that may have caused a false alarm.
func (g *guestTest) applies(t *task.Task) bool {
	mayRepeat := cmp.Or(t.Request.Method, http.MethodGet) == http.MethodGet && !t.Request.Render
	alarms := g.falseAlarms.Load()
	return mayRepeat && (alarms == 0 || alarms < maxFalseAlarms && t.Lease.Attempts == 0)
}

// memberPage is a page that offered to log out.
type memberPage struct {
	request trawl.Request
	trusted bool
}

// checkForGuestPage returns an error if a good response is a guest's, and asks for a test of
// the session. It accepts the last attempt at a page.
func (l *Login) checkForGuestPage(t *task.Task, resp *trawl.Response) *trawl.Error {
	if !l.covers(t) || !l.guest.applies(t) {
		return nil
	}
	pages := l.pages.Load()
	if pages.logoutWord() == "" || pages.Match(t.URL) == isLogin {
		return nil
	}
	if pages.offersLogout(resp) {
		l.guest.member.Store(&memberPage{t.Request, t.Trusted})
		return nil
	}
	canTest := l.guest.member.Load() != nil || !l.guest.loggedInHere.Load()
	if !canTest || t.Lease.Attempts >= l.Plan.Limits.Retries || !pages.offersLogin(resp) {
		return nil
	}
	if t.Login == l.number.Load() {
		l.guest.doubted.Store(t.Login + 1)
		l.Barrier.Interrupt()
	}
	t.Rewind()
	return &trawl.Error{Reason: "logged out", Err: errors.New("the page offers to log in"), Retry: true}
}

// testSession marks the login as expired if a guest's page has come, and a member's page is
// now a guest's too. A process that has seen none and has not logged in does so.
func (l *Login) testSession(ctx context.Context) error {
	doubted := l.guest.doubted.Load()
	if doubted <= l.number.Load() || l.expired.Load() >= doubted {
		return nil
	}
	if err := l.acquireAlone(ctx); err != nil {
		return err
	}
	defer l.Share.Release()
	member := l.guest.member.Load()
	hasExpired := member == nil || l.isNowForGuests(ctx, member)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case hasExpired:
		l.expired.Store(doubted)
		l.guest.member.Store(nil)
	default:
		l.guest.falseAlarms.Add(1)
		l.guest.doubted.Store(0)
	}
	return nil
}

// isNowForGuests is false if the page fails, since that says nothing about the session.
func (l *Login) isNowForGuests(ctx context.Context, member *memberPage) bool {
	resp, err := l.fetch(ctx, &member.request, member.trusted)
	if err != nil {
		return false
	}
	pages := l.pages.Load()
	return resp.Status == http.StatusUnauthorized || !pages.offersLogout(resp) && pages.offersLogin(resp)
}

// noteLogin takes the page where this process's first login ended as a member's page. In an
// incremental run there may be no other.
func (g *guestTest) noteLogin(landing *memberPage) {
	if !g.loggedInHere.Swap(true) {
		g.member.Store(landing)
	}
}

func (pages loginPages) offersLogout(resp *trawl.Response) bool {
	return bytes.Contains(resp.Body, []byte(pages.logoutWord()))
}

func (pages loginPages) offersLogin(resp *trawl.Response) bool {
	leadsToLogin := func(target weburl.URL) bool { return pages.Match(target) == isLogin }
	return slices.ContainsFunc(targets(resp), leadsToLogin) || asksForPassword(resp)
}

// logoutWord returns the word that names a page's way to log out, as the page spells it, or "".
func logoutWord(resp *trawl.Response) string {
	if match := logoutAttribute().FindSubmatch(resp.Body); match != nil {
		return string(match[1])
	}
	return ""
}

// targets returns the URLs of a response's links and forms.
func targets(resp *trawl.Response) (urls []weburl.URL) {
	page := copyOf(resp)
	if !page.IsHTML() {
		return nil
	}
	links := page.Links()
	for form := range page.Find("form[action]").All() {
		action, _ := page.Resolve(form.Attr("action")) // without a URL it is left out below
		links = append(links, action)
	}
	for _, link := range links {
		if u, err := weburl.Parse(link); err == nil {
			urls = append(urls, u)
		}
	}
	return urls
}
