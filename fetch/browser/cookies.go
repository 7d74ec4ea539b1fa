package browser

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/chromedp"
)

type cookieKey struct{ name, domain, path string }

// cookies are those of a tab that the page's host may set.
type cookies map[cookieKey]*network.Cookie

// giveCookies puts the request's cookies in the tab, but for those that the
// document replaces. A Cookie header has no attributes, so each is for the whole host.
func (d *siteData) giveCookies(ctx context.Context) (err error) {
	replaced := map[string]bool{}
	for _, line := range d.document.Header.Values("Set-Cookie") {
		name, _, _ := strings.Cut(line, "=")
		replaced[strings.TrimSpace(name)] = true
	}
	for pair := range strings.SplitSeq(strings.Join(d.req.Header.Values("Cookie"), ";"), ";") {
		if name, value, ok := strings.Cut(strings.TrimSpace(pair), "="); ok && !replaced[name] {
			replaced[name] = true // of two with one name, the first is the more specific
			// One by one, so that a cookie that the browser refuses costs no other.
			tell(ctx, d.tab, network.SetCookies, network.SetCookiesParams{Cookies: []*network.CookieParam{
				{Name: name, Value: value, URL: d.url.Origin(), Path: "/", Secure: d.url.Scheme() == "https"},
			}})
		}
	}
	d.given, err = d.readCookies(ctx)
	return err
}

func (d *siteData) readCookies(ctx context.Context) (cookies, error) {
	all, err := cdp.Call(ctx, chromedp.FromContext(d.tab.ctx).Browser, storage.GetCookies, storage.GetCookiesParams{BrowserContextID: d.tab.profile})
	found, host := cookies{}, d.url.Hostname()
	for _, c := range all.Cookies {
		if c.Domain == host || strings.HasPrefix(c.Domain, ".") && strings.HasSuffix("."+host, c.Domain) {
			found[cookieKey{c.Name, c.Domain, c.Path}] = c
		}
	}
	return found, err
}

// changesFrom returns the Set-Cookie lines that make before into now.
func (now cookies) changesFrom(before cookies) (lines []string) {
	for key, c := range before {
		if now[key] == nil {
			lines = append(lines, setCookie(c)+"; Max-Age=0")
		}
	}
	for key, c := range now {
		if old := before[key]; old == nil || old.Value != c.Value {
			line := setCookie(c)
			if !c.Session {
				line += "; Expires=" + time.Unix(int64(c.Expires), 0).UTC().Format(http.TimeFormat)
			}
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}

// setCookie writes a cookie's value as it is, where net/http would quote or drop parts of it.
func setCookie(c *network.Cookie) string {
	line := c.Name + "=" + c.Value + "; Path=" + c.Path
	if strings.HasPrefix(c.Domain, ".") {
		line += "; Domain=" + c.Domain
	}
	if c.Secure {
		line += "; Secure"
	}
	if c.HTTPOnly {
		line += "; HttpOnly"
	}
	return line
}
