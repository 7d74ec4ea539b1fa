package spider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/logintoken"
	"github.com/trawl/trawl/internal/web/weburl"
	"github.com/trawl/trawl/remote"
)

// TokenLogin is a login that gives a token, for a spider that is written in Go.
type TokenLogin struct {
	// Login returns a new token, and how long it lasts. With a lifetime of zero, a JWT lasts
	// until its "exp", and any other token until a page answers 401. session is as for
	// [trawl.Spider.Login].
	Login func(ctx context.Context, session trawl.Fetcher) (token string, lifetime time.Duration, err error)
	// Header is sent to Hosts, with the token in place of ${login:token}. If it is nil, it
	// is "Authorization: Bearer ${login:token}".
	Header http.Header
	// Hosts may get the token, and are written as in [trawl.Credential]. If there are
	// none, they are the hosts of the spider's Start.
	Hosts []string
}

// AddTo gives a spider the login. The spider must have its starts and parsers. Its token is
// then renewed and masked like that of a spider in YAML.
func (t TokenLogin) AddTo(s *trawl.Spider) error {
	if t.Login == nil || s.Login != nil {
		return errors.New("a token login needs a Login, and a spider that has none")
	}
	v := &vault{getenv: func(string) (string, bool) { return "", false }}
	v.add(tokenName)
	if err := t.addHosts(&v.hosts, s); err != nil {
		return err
	}
	header := t.Header
	if header == nil {
		header = http.Header{"Authorization": {"Bearer " + placeholderFor(tokenName)}}
	}
	for name, values := range header {
		for _, value := range values {
			if slices.Contains(namesIn(value), tokenName) {
				v.headers = append(v.headers, sealedHeader{http.CanonicalHeaderKey(name), value, []string{tokenName}})
			}
		}
	}
	if v.headers == nil {
		return errors.New("no header of the token login holds ${login:token}")
	}
	s.Credentials = append(s.Credentials, trawl.Credential{Hosts: v.hosts.origins, Header: header})
	s.Login = func(ctx context.Context, session trawl.Fetcher) error {
		value, lifetime, err := t.Login(ctx, session)
		if err != nil {
			return v.maskError(err)
		}
		if lifetime <= 0 {
			lifetime = logintoken.JWTLifetime(value, time.Now())
		}
		return v.reportToken(ctx, logintoken.Token{Value: value, Lifetime: lifetime})
	}
	outer := s.Wrap
	s.Wrap = func(next trawl.Fetcher) trawl.Fetcher {
		if outer == nil {
			return v.wrap(next)
		}
		return outer(v.wrap(next))
	}
	for name, parser := range s.Parsers {
		if _, isRemote := parser.(remote.Parser); !isRemote {
			s.Parsers[name] = maskingParser{parser, v}
		}
	}
	return nil
}

func (t TokenLogin) addHosts(own *ownHosts, s *trawl.Spider) error {
	hosts := t.Hosts
	for i := 0; i < len(s.Start) && len(t.Hosts) == 0; i++ {
		hosts = append(hosts, s.Start[i].URL)
	}
	if len(hosts) == 0 {
		return errors.New("a token login needs Hosts, or a spider with a Start")
	}
	for _, host := range hosts {
		u, err := weburl.Typed(host)
		if err != nil {
			return fmt.Errorf("a host of the token login: %w", err)
		}
		own.add(u)
	}
	return nil
}

// maskingParser keeps a token that a page repeats out of a Go parser's output. A link
// that holds it gets the current token when it is requested.
type maskingParser struct {
	trawl.Parser
	vault *vault
}

func (p maskingParser) Parse(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
	p.vault.learnAliases(page.Header)
	err := p.Parser.Parse(ctx, page, out)
	mask := func(text []byte) []byte {
		if masked, names := p.vault.mask(string(text)); names != nil {
			return []byte(masked)
		}
		return text
	}
	for i := range out.Items {
		item := &out.Items[i]
		item.Data, item.Key = mask(item.Data), string(mask([]byte(item.Key)))
	}
	for i := range out.Requests {
		req := &out.Requests[i]
		req.Args = mask(req.Args)
		if _, names := p.vault.mask(req.URL); names == nil {
			continue
		}
		if link, err := page.Resolve(p.vault.disarmURL(req.URL)); err == nil {
			u, _ := weburl.Parse(link) // Resolve gave it
			(&draft{vault: p.vault}).address(req, u, nil)
		}
	}
	return p.vault.maskError(err)
}
