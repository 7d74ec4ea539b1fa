// Package logintoken passes a login's token between a spider, which reads it from the
// login's response and puts it in requests, and the engine, which decides when to log in.
// It travels in contexts, so no stored or archived request can hold it.
package logintoken

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
)

// Token is what a login gave.
type Token struct {
	Value    string
	Lifetime time.Duration // from now; zero if it is not known
}

type (
	resultKey  struct{}
	currentKey struct{}
)

// Collect returns the context for a login, and the place where Report puts its token.
func Collect(ctx context.Context) (context.Context, *Token) {
	result := new(Token)
	return context.WithValue(ctx, resultKey{}, result), result
}

// Report hands a token to the caller of a login.
func Report(ctx context.Context, token Token) {
	if result, ok := ctx.Value(resultKey{}).(*Token); ok {
		*result = token
	}
}

// With returns the context for a request that may use a token.
func With(ctx context.Context, value string) context.Context {
	return context.WithValue(ctx, currentKey{}, value)
}

// From returns the token that a request may use, or "".
func From(ctx context.Context) string {
	value, _ := ctx.Value(currentKey{}).(string)
	return value
}

// JWTLifetime returns the time from now until a JSON Web Token's "exp" (RFC 7519). It is
// zero for any other token, and for one that seems to have expired: a clock is then wrong.
func JWTLifetime(token string, now time.Time) time.Duration {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return 0
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil {
		return 0
	}
	var claims struct {
		Exp float64 `json:"exp"`
	}
	if json.Unmarshal(payload, &claims) != nil {
		return 0
	}
	return Seconds(claims.Exp - float64(now.UnixMilli())/1000)
}

// Seconds returns a lifetime that is given in seconds, or zero if it is not plausible.
func Seconds(seconds float64) time.Duration {
	const year = 365 * 24 * 60 * 60
	if seconds > 0 && seconds < year {
		return time.Duration(seconds * float64(time.Second))
	}
	return 0
}
