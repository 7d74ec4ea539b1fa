package spider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/trawl/trawl/internal/web/logintoken"
)

const maxToken = 16 << 10

// checkTokenUse notes what is wrong with a use of the login's token at a node.
func (c *templateReader) checkTokenUse(n *node) {
	switch {
	case c.inOutput:
		c.fail(n, "${login:token} is allowed only in a request's url, headers, form or body")
	case c.inLogin:
		c.fail(n, "a login cannot use its own token")
	case c.root.Get("login").Get("token") == nil:
		c.fail(n, "${login:token} needs a login that says where its token is, as in login: {..., token: $.access_token}")
	}
}

// tokenField reads a login's token key. All other requests must have been read.
func (c *loginCompiler) tokenField(n *node) *field {
	if n == nil {
		return nil
	}
	if !c.vault.usesToken() {
		c.fail(n, `no request sends the token; add a header such as headers: {Authorization: "Bearer ${login:token}"}`)
	}
	return c.fields.field(n, "login.token", false)
}

// readToken hands the engine the token in the login's last response.
func (l *login) readToken(ctx context.Context, p *page) error {
	if l.token == nil {
		return nil
	}
	value, _ := l.token.get(p, match{whole: true}).(string)
	if strings.TrimSpace(value) == "" {
		return fmt.Errorf("the login gave no token: no text in %s matches %s%s", p.URL, l.token.label(), describeMembers(p))
	}
	// The Date header corrects for a clock that is wrong. It is up to a second behind.
	now := time.Now()
	if sent, err := http.ParseTime(p.Header.Get("Date")); err == nil && now.Sub(sent).Abs() > 2*time.Second {
		now = sent.Add(time.Second)
	}
	lifetime := cmp.Or(logintoken.JWTLifetime(value, now), declaredLifetime(p))
	return l.request.vault.reportToken(ctx, logintoken.Token{Value: value, Lifetime: lifetime})
}

// declaredLifetime returns the expires_in of a JSON response (RFC 6749), at any depth, or zero.
func declaredLifetime(p *page) (lifetime time.Duration) {
	path, _ := parseJSONPath("$..['expires_in','expiresIn']") // it is valid
	document, _ := p.json(match{whole: true})                 // it need not be JSON
	path.find(p, document, func(value any) bool {
		seconds, _ := strconv.ParseFloat(textOf(value), 64)
		lifetime = logintoken.Seconds(seconds)
		return lifetime == 0
	})
	return lifetime
}

// describeMembers names the members of a JSON response. Their values may be secrets.
func describeMembers(p *page) string {
	document, _ := decodeStrictly(p.Text()) // it need not be JSON
	members, _ := document.(map[string]any)
	if len(members) == 0 {
		return ""
	}
	return "; its members are " + clip(strings.Join(slices.Sorted(maps.Keys(members)), ", "))
}

func (v *vault) usesToken() bool { return v.aliases[tokenName] != "" }

func (v *vault) reportToken(ctx context.Context, token logintoken.Token) error {
	token.Value = strings.TrimSpace(token.Value)
	if token.Value == "" || len(token.Value) > maxToken || !httpguts.ValidHeaderFieldValue(token.Value) {
		return errors.New("the login's token is empty, is over 16 KiB, or holds a control character")
	}
	v.learnToken(token.Value)
	logintoken.Report(ctx, token)
	return nil
}

// learnToken notes a token, which another node's login may have given.
func (v *vault) learnToken(value string) {
	if len(value) >= shortestMasked && !v.tokens.has(value) {
		v.tokens.addRecent(v.tokenForms(value))
	}
}
