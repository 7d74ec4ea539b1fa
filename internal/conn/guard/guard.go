// Package guard decides whose requests a server hears: those that have its token,
// and none that a page of another site has a browser send.
package guard

import (
	"crypto/hmac"
	"crypto/sha256"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Refusal is why a request is not heard, with the HTTP status to answer it with.
type Refusal struct {
	Status int
	Text   string
}

func (r Refusal) Error() string { return r.Text }

// Guard holds a server's rules.
type Guard struct {
	// Token, unless it is empty, is what a client must know.
	Token string
	// Hosts are the names by which the server may be called, besides localhost and
	// IP addresses.
	Hosts []string
	// AnyHost allows every name. Only with a Token is that safe.
	AnyHost bool
	// Sessions, if set, lets a browser exchange the token for a cookie.
	Sessions Store
	// Code, if set, is good for one sign-in.
	Code *SignInCode
}

// Admit returns a Refusal if a request may come from another site's page.
//
// Such a page can send to a local server directly, which shows in Origin and
// Sec-Fetch-Site, or point its own name at the server's address, which shows in Host.
func (g Guard) Admit(r *http.Request) error {
	if name := hostname(r.Host); !g.AnyHost && !g.named(name) && name != "localhost" && !isAddress(name) {
		return Refusal{http.StatusForbidden, "this server does not answer to the name " + strconv.Quote(name) + "; its operator can allow that with --allow-host"}
	}
	origin := r.Header.Get("Origin")
	switch site := r.Header.Get("Sec-Fetch-Site"); {
	case origin != "":
		if u, err := url.Parse(origin); err == nil && u.Host != "" && (strings.EqualFold(u.Host, r.Host) || site == "same-origin" && g.named(hostname(u.Host))) {
			return nil
		}
	case site == "" || site == "none" || site == "same-origin":
		return nil
	case r.Method == http.MethodGet && r.URL.Path == "/": // a link to the dashboard
		return nil
	}
	return Refusal{http.StatusForbidden, "a page of another site may not use this server"}
}

func (g Guard) named(name string) bool {
	return slices.ContainsFunc(g.Hosts, func(host string) bool { return hostname(host) == name })
}

func hostname(hostPort string) string {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// Authenticate returns a Refusal unless a request has the token, or the cookie of
// a session.
func (g Guard) Authenticate(w http.ResponseWriter, r *http.Request) error {
	if g.Token == "" || hasBearer(r, g.Token) {
		return nil
	}
	if r.Header.Get("Authorization") == "" {
		found, err := g.hasSession(r)
		if err != nil { // the cause is not for a caller who may be a stranger
			return Refusal{http.StatusServiceUnavailable, "the server cannot read its store"}
		}
		if found {
			return nil
		}
	}
	w.Header().Set("WWW-Authenticate", `Bearer realm="trawl"`)
	return Refusal{http.StatusUnauthorized, "the token is missing or wrong; send 'Authorization: Bearer TOKEN', where TOKEN is the server's TRAWL_TOKEN or what 'trawl token' prints for its user"}
}

// hasBearer compares in constant time.
func hasBearer(r *http.Request, secret string) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given, wanted := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(secret))
	return strings.EqualFold(scheme, "Bearer") && hmac.Equal(given[:], wanted[:])
}
