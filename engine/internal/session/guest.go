package session

import (
	"bytes"
	"cmp"
	"net/http"
	"sync"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/web/weburl"
)

// When a session has expired, many sites answer 200 at the page's own URL: with a notice, a
// login form, or the page as a guest sees it. Such a page offers to log in, where the page
// after the login offered to log out.

var namedLikeLogout = lazy.Regexp(`(?i)(log|sign)[-_]?(out|off)`)

// targets returns the URLs of a response's links and forms.
func targets(resp *trawl.Response) (urls []string) {
	page := copyOf(resp)
	if !page.IsHTML() {
		return nil
	}
	for form := range page.Find("form[action]").All() {
		if url, err := page.Resolve(form.Attr("action")); err == nil {
			urls = append(urls, url)
		}
	}
	return append(urls, page.Links()...)
}

// logoutWord returns the word that names a page's way to log out, as its URL spells it, or "".
func logoutWord(resp *trawl.Response) string {
	for _, target := range targets(resp) {
		u, _ := weburl.Parse(target) // it has been resolved
		if word := namedLikeLogout().FindString(u.Path() + u.Query()); word != "" {
			return word
		}
	}
	return ""
}

// isForGuests reports whether a page offers to log in, and not to log out.
func (pages loginPages) isForGuests(resp *trawl.Response) bool {
	word := pages.logoutWord()
	if word == "" || bytes.Contains(resp.Body, []byte(word)) {
		return false
	}
	for _, target := range targets(resp) {
		if u, err := weburl.Parse(target); err == nil && pages.Match(u) == isLogin {
			return true
		}
	}
	return asksForPassword(resp)
}

// guestPages decides whether a page for guests calls for a new login. Some sites give such
// pages to members too, as from a cache. So the test ends when a new login has not helped.
type guestPages struct {
	mu      sync.Mutex
	ended   bool
	retried map[frontier.Key]int64 // the login under which each page was for guests
}

// needsLogin is called for each good response that the login covers.
func (g *guestPages) needsLogin(t *task.Task, resp *trawl.Response, pages loginPages) bool {
	mayRepeat := cmp.Or(t.Request.Method, http.MethodGet) == http.MethodGet
	if !mayRepeat || g.hasEnded() || pages.Match(t.URL) == isLogin {
		return false
	}
	isForGuests := pages.isForGuests(resp)
	g.mu.Lock()
	defer g.mu.Unlock()
	login, wasRetried := g.retried[t.Lease.Key]
	delete(g.retried, t.Lease.Key)
	if !isForGuests {
		return false
	}
	if wasRetried && login < t.Login {
		g.ended = true
		return false
	}
	if g.retried == nil {
		g.retried = map[frontier.Key]int64{}
	}
	g.retried[t.Lease.Key] = t.Login
	return true
}

func (g *guestPages) hasEnded() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.ended
}
