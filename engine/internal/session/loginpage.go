package session

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

// The engine learns where a spider logs in by watching its login, and recognizes those URLs
// later. A redirect to one means that the session has expired.

// loginMatch says how sure it is that a URL is for logging in.
type loginMatch int

const (
	// notLogin is any other URL.
	notLogin loginMatch = iota
	// maybeLogin is a URL that the login uses, but that may have other uses, as a home page has.
	// It is the login page only while it [asksForPassword].
	maybeLogin
	// isLogin is a page that asked for a password or is named like a login page, or the URL
	// that the login is posted to.
	isLogin
)

// loginPage is a URL of a login. It has only hashes, since it is stored and a query may hold a key.
type loginPage struct {
	Site   string     `json:"site"`
	Path   string     `json:"path"`             // with the host
	Params []string   `json:"params,omitempty"` // that a URL must have, as in ?action=login
	Match  loginMatch `json:"match"`
	// Landing marks the page where the login ended. Its Match is notLogin.
	Landing bool `json:"landing,omitempty"`
	// Logout is set with Landing; see [logoutWord].
	Logout string `json:"logout,omitempty"`
}

// covers reports whether other has the page's path and all of its parameters.
func (p loginPage) covers(other loginPage) bool {
	lacksParam := slices.ContainsFunc(p.Params, func(param string) bool { return !slices.Contains(other.Params, param) })
	return p.Path == other.Path && !lacksParam
}

// loginPages are the URLs of a login.
type loginPages []loginPage

// Match compares a URL with the login's. More parameters, such as ?next=, make no difference.
func (pages loginPages) Match(u weburl.URL) loginMatch {
	best, other := notLogin, newPage(u, notLogin)
	for _, p := range pages {
		if p.covers(other) {
			best = max(best, p.Match)
		}
	}
	return best
}

// IsLanding reports whether a URL is that of the page where the login ended. More
// parameters, such as ?page=2, make no difference.
func (pages loginPages) IsLanding(u weburl.URL) bool {
	other := newPage(u, notLogin)
	return slices.ContainsFunc(pages, func(p loginPage) bool { return p.Landing && p.covers(other) })
}

// HasSite reports whether the login is on a URL's registrable domain.
func (pages loginPages) HasSite(u weburl.URL) bool {
	site := hash(u.Site())
	return slices.ContainsFunc(pages, func(p loginPage) bool { return p.Site == site && !p.Landing })
}

func (pages loginPages) logoutWord() (word string) {
	for _, p := range pages {
		word = cmp.Or(word, p.Logout)
	}
	return word
}

func hash(text string) string { return frontier.NewKey(text).String() }

// cleanPath removes a session parameter, as in /login;jsessionid=1, and a final slash.
func cleanPath(u weburl.URL) string {
	clean, _, _ := strings.Cut(u.Path(), ";")
	return strings.ToLower(strings.TrimSuffix(clean, "/"))
}

func isHomePage(u weburl.URL) bool {
	clean := cleanPath(u)
	return clean == "" || strings.HasPrefix(path.Base(clean), "index.")
}

func newPage(u weburl.URL, match loginMatch) loginPage {
	p := loginPage{Site: hash(u.Site()), Path: hash(strings.TrimPrefix(u.Host(), "www.") + cleanPath(u)), Match: match}
	for param := range strings.SplitSeq(strings.TrimPrefix(u.Query(), "?"), "&") {
		if param != "" && !isReturnAddress(param) {
			p.Params = append(p.Params, hash(param))
		}
	}
	if isHomePage(u) && p.Params == nil {
		p.Match = min(match, maybeLogin)
	}
	return p
}

// isReturnAddress reports whether a parameter's value is a path or a URL, as in next=/orders.
func isReturnAddress(param string) bool {
	_, value, _ := strings.Cut(strings.ToLower(param), "=")
	return strings.HasPrefix(value, "/") || strings.HasPrefix(value, "%2f") || strings.HasPrefix(value, "http")
}

// loginRecorder is the fetcher for a login. Next must follow redirects.
type loginRecorder struct {
	Next trawl.Fetcher

	mu     sync.Mutex
	pages  loginPages
	last   weburl.URL // where the latest request ended
	logout string     // the last logoutWord
	// member is the last page that had one and can be requested again. It is not stored.
	member *memberPage
}

// Fetch notes the login's first URL, those that it posts to, and the pages that ask for a password.
func (r *loginRecorder) Fetch(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
	resp, err := r.Next.Fetch(ctx, req)
	if err != nil {
		return nil, err
	}
	asked, _ := weburl.Parse(req.URL) // both have been fetched
	final, _ := weburl.Parse(resp.URL)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last = final
	if word := logoutWord(resp); word != "" {
		r.logout = word
		if !strings.EqualFold(req.Method, http.MethodPost) || resp.URL != req.URL {
			r.member = &memberPage{request: trawl.Request{URL: resp.URL}, trusted: resp.Private}
		}
	}
	switch {
	case strings.EqualFold(req.Method, http.MethodPost):
		r.pages = append(r.pages, newPage(asked, isLogin))
	case len(r.pages) > 0: // a later page with a password field may be the account's settings
	case !asksForPassword(resp) && !namedLikeLogin.MatchString(asked.Path()):
		r.pages = append(r.pages, newPage(asked, maybeLogin))
	case !asksForPassword(resp) || cleanPath(asked) == cleanPath(final):
		r.pages = append(r.pages, newPage(asked, isLogin))
	default:
		// The first URL only leads to the form, whose query may be new each time.
		form, _ := final.Resolve(final.Origin() + final.Path())
		r.pages = append(r.pages, newPage(form, isLogin))
		if namedLikeLogin.MatchString(asked.Path()) {
			r.pages = append(r.pages, newPage(asked, isLogin))
		}
	}
	return resp, nil
}

// Pages returns what has been noted.
func (r *loginRecorder) Pages() loginPages {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.pages) == 0 {
		return nil
	}
	landing := newPage(r.last, notLogin)
	landing.Landing, landing.Logout = true, r.logout
	return append(slices.Clone(r.pages), landing)
}

var namedLikeLogin = regexp.MustCompile(`(?i)(log|sign)[-_]?[io]n`)

// asksForPassword reports whether a response is HTML with a password field.
func asksForPassword(resp *trawl.Response) bool {
	page := copyOf(resp)
	return page.IsHTML() && page.Find(`input[type="password" i]`).Len() > 0
}

// copyOf returns a response to read here, since its parser may yet set its charset.
func copyOf(resp *trawl.Response) *trawl.Response {
	return &trawl.Response{URL: resp.URL, Header: resp.Header, Body: resp.Body}
}
