package guard

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// sessionLife is how long a browser stays signed in.
	sessionLife = 7 * 24 * time.Hour
	// sessionRecheck is how often a long answer checks that its session still exists.
	sessionRecheck = time.Second
	// A session's key in the store is this prefix, its expiry, "/" and a hash.
	sessionPrefix = "session/"
)

// Store keeps sessions, so that they survive a restart and every server on the
// store agrees on them. The methods are those of frontier.Store.
type Store interface {
	Value(ctx context.Context, key string) ([]byte, error)
	Swap(ctx context.Context, key string, old, next []byte) (bool, error)
	Keys(ctx context.Context, prefix string) ([]string, error)
}

// signedIn is the value of every session's key.
var signedIn = []byte("1")

// SignInCode stands in for the token in a link, for one sign-in. A link ends up in
// a browser's history, where the token must not.
type SignInCode struct {
	text string
	used atomic.Bool
}

// NewSignInCode returns a random code.
func NewSignInCode() *SignInCode { return &SignInCode{text: rand.Text()} }

// Text returns the code, which a browser sends as it would the token.
func (c *SignInCode) Text() string { return c.text }

// redeem reports whether r is the first request to bring the code.
func (c *SignInCode) redeem(r *http.Request) bool {
	return c != nil && hasBearer(r, c.text) && c.used.CompareAndSwap(false, true)
}

// SignIn starts a session for a browser that sends the token or the sign-in code.
// It authenticates the request itself. A session cannot renew itself.
func (g Guard) SignIn(w http.ResponseWriter, r *http.Request) error {
	if g.Token == "" {
		return nil
	}
	if !hasBearer(r, g.Token) && !g.Code.redeem(r) {
		return g.Authenticate(w, r)
	}
	// The new cookie replaces the old one, so nobody could end that session later.
	if err := g.endSession(r); err != nil {
		return err
	}
	if err := g.removeExpired(r.Context()); err != nil {
		return err
	}
	cookie := fmt.Sprintf("%d.%s", time.Now().Add(sessionLife).Unix(), rand.Text())
	if _, err := g.Sessions.Swap(r.Context(), g.sessionKey(cookie), nil, signedIn); err != nil {
		return err
	}
	setCookie(w, r, cookie, int(sessionLife.Seconds()))
	return nil
}

// SignOut ends a browser's session, on every server that shares the store.
func (g Guard) SignOut(w http.ResponseWriter, r *http.Request) error {
	if err := g.endSession(r); err != nil {
		return err
	}
	setCookie(w, r, "", -1)
	return nil
}

// WhileSignedIn ends a request's context with the session that it relies on, if
// any, so that a stream ends at a sign-out.
func (g Guard) WhileSignedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key, ok := g.sessionOf(r); ok && g.Token != "" && !hasBearer(r, g.Token) {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			go g.watchSession(ctx, key, cancel)
			r = r.WithContext(ctx)
		}
		next.ServeHTTP(w, r)
	})
}

func (g Guard) watchSession(ctx context.Context, key string, ended func()) {
	tick := time.NewTicker(sessionRecheck)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		value, err := g.Sessions.Value(ctx, key)
		if err == nil && len(value) == 0 || expired(key) {
			ended()
			return
		}
	}
}

func (g Guard) endSession(r *http.Request) error {
	key, ok := g.sessionOf(r)
	if !ok {
		return nil
	}
	_, err := g.Sessions.Swap(r.Context(), key, signedIn, nil)
	return err
}

func (g Guard) hasSession(r *http.Request) (bool, error) {
	key, ok := g.sessionOf(r)
	if !ok {
		return false, nil
	}
	value, err := g.Sessions.Value(r.Context(), key)
	return len(value) > 0, err
}

// sessionOf returns the key for a request's cookie, if it has one that has not expired.
func (g Guard) sessionOf(r *http.Request) (key string, ok bool) {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil || g.Sessions == nil {
		return "", false
	}
	key = g.sessionKey(cookie.Value)
	return key, !expired(key)
}

// sessionKey hashes the cookie with the token. So a copy of the store gives
// nobody a session, and a new token ends all sessions.
func (g Guard) sessionKey(cookie string) string {
	expiry, _, _ := strings.Cut(cookie, ".")
	mac := hmac.New(sha256.New, []byte(g.Token))
	mac.Write([]byte(cookie))
	return sessionPrefix + expiry + "/" + hex.EncodeToString(mac.Sum(nil))
}

func expired(key string) bool {
	expiry, _, _ := strings.Cut(strings.TrimPrefix(key, sessionPrefix), "/")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	return err != nil || seconds <= time.Now().Unix()
}

func (g Guard) removeExpired(ctx context.Context) error {
	keys, err := g.Sessions.Keys(ctx, sessionPrefix)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if !expired(key) {
			continue
		}
		if _, err := g.Sessions.Swap(ctx, key, signedIn, nil); err != nil {
			return err
		}
	}
	return nil
}

// cookieName holds the port, which a cookie's scope does not.
func cookieName(r *http.Request) string {
	_, port, _ := net.SplitHostPort(r.Host)
	return "trawl_session" + port
}

func setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
}
