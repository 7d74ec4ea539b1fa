package session

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/web/logintoken"
)

// maxRenewalMargin is how long before its end a token is renewed. A token with a short
// life is renewed after three quarters of it.
const maxRenewalMargin = time.Minute

// loginToken is the token of one login. The zero value is that of a login without one.
type loginToken struct {
	Login   int64     `json:"login,omitempty"` // the login's number
	Value   string    `json:"value,omitempty"`
	RenewAt time.Time `json:"renew_at,omitzero"`
}

func newLoginToken(login int64, given logintoken.Token) loginToken {
	token := loginToken{Login: login, Value: given.Value}
	if given.Lifetime > 0 {
		token.RenewAt = time.Now().Add(given.Lifetime - min(given.Lifetime/4, maxRenewalMargin))
	}
	return token
}

// tokenHolder has the run's current token. One goroutine sets it, and any may read it.
type tokenHolder struct {
	current atomic.Pointer[loginToken]
	used    atomic.Bool
	timer   *time.Timer
}

func (h *tokenHolder) get() loginToken {
	if token := h.current.Load(); token != nil {
		return *token
	}
	return loginToken{}
}

// set replaces the token. wake is called when it is time to renew it.
func (h *tokenHolder) set(token loginToken, wake func()) {
	h.stopTimer()
	h.current.Store(&token)
	h.used.Store(false)
	if !token.RenewAt.IsZero() {
		h.timer = time.AfterFunc(time.Until(token.RenewAt), wake)
	}
}

func (h *tokenHolder) stopTimer() {
	if h.timer != nil {
		h.timer.Stop()
	}
}

// due reports whether the token is to be renewed now. One that no page has used is not:
// if the host's delay is longer than a token's life, the run would do nothing but log in.
func (h *tokenHolder) due() bool {
	renewAt := h.get().RenewAt
	return !renewAt.IsZero() && h.used.Load() && !time.Now().Before(renewAt)
}

// lend returns the context for a request that may use the token.
func (h *tokenHolder) lend(ctx context.Context, isPage bool) context.Context {
	value := h.get().Value
	if value == "" {
		return ctx
	}
	if isPage {
		h.used.Store(true)
	}
	return logintoken.With(ctx, value)
}
