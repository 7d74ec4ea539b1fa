package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/loginpage"
	"github.com/trawl/trawl/engine/internal/private"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/web/weburl"
)

// loginKey holds the number of the run's logins, so that its cookies serve after
// a resume and on every node.
const loginKey = "login"

// loginPagesKey holds the URLs that the last login used.
const loginPagesKey = "login pages"

// session numbers the logins, so that pages which find one lapsed cause a single
// new one.
type session struct {
	number atomic.Int64
	lapsed atomic.Int64 // the number that a page found lapsed, plus one
	pages  atomic.Pointer[loginpage.Pages]
}

// usesLogin reports whether a page is one that the spider's login is for. Where a sitemap
// was only looked for, a refusal just means that there is none.
func (c *crawl) usesLogin(t *task) bool {
	pages := c.session.pages.Load()
	if pages == nil || t.Request.Sitemap && (t.isRobots() || t.sitemapRequest().Guessed) {
		return false
	}
	return c.plan.scope.IsHome(t.url) || pages.HasSite(t.url)
}

// loginMatch says whether a page has been redirected to the login page, which it did not ask for.
func (c *crawl) loginMatch(t *task) loginpage.Match {
	if len(t.Chain) == 0 || !c.usesLogin(t) {
		return loginpage.No
	}
	pages := c.session.pages.Load()
	match := pages.Match(t.url)
	if first, err := weburl.Parse(t.lease.URL); err == nil && pages.Match(first) >= match {
		return loginpage.No
	}
	return match
}

func sentToLogin(t *task) *trawl.Error {
	return &trawl.Error{Reason: "redirected to the login page", Err: errors.New(t.Request.URL), Blocked: true}
}

// lapse asks for a new login, unless there has been one since the numbered one.
func (c *crawl) lapse(number int64) {
	if c.plan.Login != nil && number == c.session.number.Load() {
		c.session.lapsed.Store(number + 1)
		c.barrier.interrupt()
	}
}

// logIn runs the spider's Login if the run needs it.
func (c *crawl) logIn(ctx context.Context) (err error) {
	if c.plan.Login == nil {
		return nil
	}
	if good, err := c.loggedIn(ctx); good || err != nil {
		return err
	}
	// A page still in flight could overwrite the new cookies with its own.
	if err := c.slots.awaitIdle(ctx); err != nil {
		return err
	}
	if err := c.share.acquire(ctx); err != nil {
		return err
	}
	defer c.share.release()
	if c.peers != nil {
		unlock, err := c.peers.Lock(ctx, loginKey)
		if err != nil {
			return err
		}
		defer unlock()
		if good, err := c.loggedIn(ctx); good || err != nil {
			return err
		}
	}
	defer recovered("login panic", &err)
	recorder := &loginpage.Recorder{Next: private.Login(c.browse)}
	if err := c.plan.Login(ctx, recorder); err != nil {
		return fmt.Errorf("logging in: %w", err)
	}
	pages := recorder.Pages()
	c.session.pages.Store(&pages)
	stored, _ := json.Marshal(pages) // it has only text and numbers
	c.queue.Save(loginPagesKey, stored)
	c.queue.Save(loginKey, binary.AppendVarint(nil, c.session.number.Add(1)))
	c.log.Info("logged in")
	return nil
}

// loggedIn reports whether the run has a login that no page here has found lapsed.
func (c *crawl) loggedIn(ctx context.Context) (bool, error) {
	stored, err := c.queue.Load(ctx, loginKey)
	if err != nil {
		return false, err
	}
	number, _ := binary.Varint(stored)
	c.session.number.Store(number)
	if number > 0 && c.session.pages.Load() == nil {
		if err := c.loadLoginPages(ctx); err != nil {
			return false, err
		}
	}
	return c.session.pages.Load() != nil && number > 0 && c.session.lapsed.Load() <= number, nil
}

// loadLoginPages reads the URLs of a login that another process made. If they are not
// there, a new login finds them.
func (c *crawl) loadLoginPages(ctx context.Context) error {
	stored, err := c.queue.Load(ctx, loginPagesKey)
	var pages loginpage.Pages
	if err == nil && json.Unmarshal(stored, &pages) == nil {
		c.session.pages.Store(&pages)
	}
	return err
}

// browse fetches what is not a page. It follows redirects and retries, with each
// request in a turn of its own and subject to robots.txt.
func (c *crawl) browse(ctx context.Context, req *trawl.Request, trusted bool) (*trawl.Response, error) {
	u, err := weburl.Parse(req.URL)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", req.URL, err)
	}
	r := route{Request: *req, url: u, Trusted: trusted}
	r.Request.Purpose = trawl.ForLogin
	r.Request.URL, r.Request.Method = u.String(), strings.ToUpper(req.Method)
	for failures := 0; ; {
		a, err := c.visit(ctx, &r, failures)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.url, err)
		}
		failure := a.failure
		if failure == nil && isRedirect(a.response.Status) {
			if failure = r.follow(a.response); failure == nil {
				continue
			}
		}
		if failure == nil && !statusError(a.response.Status).Retry {
			return a.response, nil
		}
		if failure == nil {
			failure = statusError(a.response.Status)
		}
		if !failure.Blameless {
			if failures++; !failure.Retry || failures > c.plan.limits.retries {
				return nil, fmt.Errorf("%s: %w", r.url, failure)
			}
		}
		if err := backoff.Sleep(ctx, backoff.After(failures)); err != nil {
			return nil, err
		}
	}
}

// visit makes one request outside the queue. The answer's body is its own.
func (c *crawl) visit(ctx context.Context, r *route, attempts int) (answer, error) {
	for {
		turn, err := c.queue.AcquireSlot(ctx, r.url.HostPort())
		if err != nil {
			return answer{}, err
		}
		s := c.sites.get(r.url)
		switch err := c.admit(ctx, turn, s, r, attempts); {
		case errors.Is(err, errNotYet):
			continue
		case errors.Is(err, errDisallowed):
			return answer{}, errors.New("robots.txt forbids it")
		case err != nil:
			return answer{}, err
		}
		a := c.ask(ctx, r)
		if !c.conclude(ctx, turn, r.url, a) {
			return a, cmp.Or(context.Cause(ctx), error(a.failure))
		}
		s.noteAnswer(r, a)
		if a.response != nil {
			a.response.Body = bytes.Clone(a.response.Body)
		}
		a.account.Close()
		return a, nil
	}
}
