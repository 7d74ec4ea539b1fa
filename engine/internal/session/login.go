package session

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/private"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/web/logintoken"
	"github.com/trawl/trawl/internal/web/weburl"
)

// loginKey holds the number of the run's logins, so that its cookies serve after
// a resume and on every node.
const loginKey = "login"

// loginPagesKey holds the URLs that the last login used.
const loginPagesKey = "login pages"

// loginTokenKey holds the last login's token. Its value is stored only if other nodes need
// it, so a run that resumes alone logs in again.
const loginTokenKey = "login token"

// LoginConfig is what a Login needs.
type LoginConfig struct {
	Plan    *plan.Plan
	Queue   frontier.Queue
	Slots   *flow.Slots
	Share   *flow.Share
	Barrier *flow.Barrier
	Log     *slog.Logger
	Client  *Client
	// Shared says that other nodes may use the run's login.
	Shared bool
	// Lock waits until no other node holds a name.
	Lock func(ctx context.Context, name string) (unlock func(), err error)
	// Send makes one request within the host's limits. The route has failed so many attempts.
	Send func(ctx context.Context, r *task.Route, attempts int) (task.Attempt, error)
	// Exempt reports whether a refusal of a page says nothing about the login.
	Exempt func(*task.Task) bool
}

// Login keeps a run logged in. It numbers the logins, so that all pages that find one
// expired cause a single new one. It does nothing for a spider that has no login.
type Login struct {
	LoginConfig
	number  atomic.Int64
	expired atomic.Int64 // the number that a page found expired, plus one
	pages   atomic.Pointer[loginPages]
	guest   guestTest
}

// Number returns the number of the current login.
func (l *Login) Number() int64 { return l.number.Load() }

// Ensure runs the spider's Login if the run has no valid login.
func (l *Login) Ensure(ctx context.Context) error {
	if l.Plan.Spider.Login == nil {
		return nil
	}
	if err := l.testSession(ctx); err != nil {
		return err
	}
	valid, err := l.loggedIn(ctx)
	if valid || err != nil {
		return err
	}
	if err := l.acquireAlone(ctx); err != nil {
		return err
	}
	defer l.Share.Release()
	unlock, err := l.Lock(ctx, loginKey)
	if err != nil {
		return err
	}
	defer unlock()
	valid, err = l.loggedIn(ctx) // another node may have logged in meanwhile
	if valid || err != nil {
		return err
	}
	return l.logIn(ctx)
}

// acquireAlone takes a place in l.Share once no page is in flight. Such a page could overwrite
// new cookies with its own.
func (l *Login) acquireAlone(ctx context.Context) error {
	if err := l.Slots.AwaitIdle(ctx); err != nil {
		return err
	}
	return l.Share.Acquire(ctx)
}

func (l *Login) logIn(ctx context.Context) (err error) {
	defer task.Recover("login panic", &err)
	l.Client.token.stopTimer() // it would interrupt the login
	ctx, token := logintoken.Collect(ctx)
	recorder := &loginRecorder{Next: private.Login(l.fetch)}
	if err := l.Plan.Spider.Login(ctx, recorder); err != nil {
		return fmt.Errorf("logging in: %w", err)
	}
	pages := recorder.Pages()
	l.pages.Store(&pages)
	l.guest.noteLogin(recorder.member)
	stored, _ := json.Marshal(pages) // it has only text and numbers
	l.Queue.Save(loginPagesKey, stored)
	number := l.number.Add(1)
	if token.Value != "" {
		l.saveToken(newLoginToken(number, *token))
	}
	l.Queue.Save(loginKey, binary.AppendVarint(nil, number))
	l.Log.Info("logged in")
	return nil
}

// fetch makes a request of the spider's Login, with redirects and retries.
func (l *Login) fetch(ctx context.Context, req *trawl.Request, trusted bool) (*trawl.Response, error) {
	u, err := weburl.Parse(req.URL)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", req.URL, err)
	}
	r := task.Route{Request: *req, URL: u, Trusted: trusted}
	r.Request.Purpose = trawl.ForLogin
	r.Request.URL, r.Request.Method = u.String(), strings.ToUpper(req.Method)
	var failures int
	send := func() (task.Attempt, error) { return l.Send(ctx, &r, failures) }
	for {
		a, bad, err := FollowRedirects(&r, math.MaxInt, send) // Redirect has its own limit
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.URL, err)
		}
		cause := cmp.Or(a.Failure, bad)
		if cause == nil {
			cause = task.StatusError(a.Response.Status)
			if !cause.Retry {
				return a.Response, nil
			}
		}
		if !cause.Blameless {
			failures++
			if !cause.Retry || failures > l.Plan.Limits.Retries {
				return nil, fmt.Errorf("%s: %w", r.URL, cause)
			}
		}
		if err := backoff.Sleep(ctx, backoff.After(failures)); err != nil {
			return nil, err
		}
	}
}

// loggedIn reports whether the run has a login that no page here has found expired.
func (l *Login) loggedIn(ctx context.Context) (bool, error) {
	stored, err := l.Queue.Load(ctx, loginKey)
	if err != nil {
		return false, err
	}
	number, _ := binary.Varint(stored)
	l.number.Store(number)
	if number > 0 && l.pages.Load() == nil {
		if err := l.loadLoginPages(ctx); err != nil {
			return false, err
		}
	}
	if number == 0 || l.pages.Load() == nil || l.expired.Load() > number {
		return false, nil
	}
	return l.hasValidToken(ctx, number)
}

func (l *Login) saveToken(token loginToken) {
	l.Client.token.set(token, l.Barrier.Interrupt)
	if !l.Shared {
		token.Value = ""
	}
	stored, _ := json.Marshal(token) // it has only text, a number and a time
	l.Queue.Save(loginTokenKey, stored)
}

// hasValidToken reports whether the token of a login can be used, if it gave one.
func (l *Login) hasValidToken(ctx context.Context, number int64) (bool, error) {
	holder := &l.Client.token
	if holder.get().Login >= number {
		return !holder.due(), nil
	}
	stored, err := l.Queue.Load(ctx, loginTokenKey)
	if err != nil || stored == nil {
		return err == nil, err
	}
	var token loginToken
	if json.Unmarshal(stored, &token) != nil || token.Value == "" {
		return false, nil
	}
	holder.set(token, l.Barrier.Interrupt)
	holder.used.Store(true) // by the node that logged in
	return !holder.due(), nil
}

// RenewsToken reports whether a page was refused for a token that the next login replaces.
// Its first retry need not wait.
func (l *Login) RenewsToken(t *task.Task) bool {
	return t.Result.Status == http.StatusUnauthorized && t.Lease.Attempts == 0 && l.Client.token.get().Value != ""
}

// loadLoginPages reads the URLs of a login that another process made. If they are not
// there, a new login finds them.
func (l *Login) loadLoginPages(ctx context.Context) error {
	stored, err := l.Queue.Load(ctx, loginPagesKey)
	if err != nil {
		return err
	}
	var pages loginPages
	if err := json.Unmarshal(stored, &pages); err == nil {
		l.pages.Store(&pages)
	}
	return nil
}

// Expire asks for a new login, unless there has been one since the page was fetched.
func (l *Login) Expire(t *task.Task) {
	if l.Plan.Spider.Login != nil && t.Login == l.number.Load() {
		l.expired.Store(t.Login + 1)
		l.Barrier.Interrupt()
	}
}

// CheckResponse returns an error if a page's response shows that the login has expired.
func (l *Login) CheckResponse(t *task.Task, resp *trawl.Response) *trawl.Error {
	switch {
	case resp.Status == http.StatusUnauthorized && l.covers(t):
		return &trawl.Error{Reason: task.StatusError(resp.Status).Reason, Blocked: true}
	case resp.Status/100 == 2 && l.match(t) == maybeLogin && asksForPassword(resp):
		return sentToLogin(t)
	case resp.Status/100 == 2:
		return l.checkForGuestPage(t, resp)
	}
	return nil
}

// CheckRedirect returns an error if a page has just been redirected to the login page.
func (l *Login) CheckRedirect(t *task.Task) *trawl.Error {
	if l.match(t) == isLogin {
		return sentToLogin(t)
	}
	return nil
}

// IsEntryPage reports whether the login ended at a URL. That page is the way into the site,
// and its nofollow is meant for search engines.
func (l *Login) IsEntryPage(u weburl.URL) bool {
	pages := l.pages.Load()
	return pages != nil && pages.IsLanding(u)
}

// covers reports whether a page is one that the login is for.
func (l *Login) covers(t *task.Task) bool {
	pages := l.pages.Load()
	if pages == nil || l.Exempt(t) {
		return false
	}
	return l.Plan.Scope.IsHome(t.URL) || pages.HasSite(t.URL) || l.Client.mayGetToken(t)
}

// match says whether a page has been redirected to the login page, which it did not ask for.
func (l *Login) match(t *task.Task) loginMatch {
	if len(t.Chain) == 0 || !l.covers(t) {
		return notLogin
	}
	pages := l.pages.Load()
	match := pages.Match(t.URL)
	if first, err := weburl.Parse(t.Chain[0]); err == nil && pages.Match(first) >= match {
		return notLogin
	}
	return match
}

func sentToLogin(t *task.Task) *trawl.Error {
	return &trawl.Error{Reason: "redirected to the login page", Err: errors.New(t.Request.URL), Blocked: true}
}
