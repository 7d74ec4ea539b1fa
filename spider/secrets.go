package spider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/logintoken"
	"github.com/trawl/trawl/internal/web/weburl"
)

// shortestMasked keeps a secret such as "1" from blotting out all that pages say.
const shortestMasked = 6

// vault knows a spider's secrets.
type vault struct {
	getenv     func(string) (string, bool)
	names      []string              // of the placeholders that requests use
	signatures map[string]*signature // by name
	headers    []sealedHeader
	echoes     echoes
	hosts      ownHosts

	tokens  echoes                  // of the latest logins
	aliases map[string]string       // by name; see aliasHeader
	encoded map[string][]*signature // for each secret, its forms in base64
}

// sealedHeader is a header of the spider's own that holds secrets. The engine adds
// it to requests, which therefore do not list them.
type sealedHeader struct {
	name, value string
	secrets     []string
}

func (v *vault) empty() bool { return len(v.names) == 0 }

// guards reports whether requests must pass through wrap.
func (v *vault) guards() bool { return !v.empty() || len(v.hosts.byHeader) > 0 }

// add notes a placeholder that requests use, and how a page may spell its value.
func (v *vault) add(name string) {
	if slices.Contains(v.names, name) {
		return
	}
	v.names = append(v.names, name)
	v.addAlias(name)
	var value string
	switch s := v.signatures[name]; {
	case s == nil:
		value, _ = v.getenv(name)
		v.addEncodedForms(name)
	case s.isConstant(): // such as a password in base64
		result, _ := s.evaluate(nil, nil, v.get) // its request reports the error
		value = textOf(result)
	}
	if value = strings.TrimSpace(value); len(value) >= shortestMasked && name != tokenName {
		v.echoes.add(name, value)
	}
}

// declare returns the name of a signature's placeholder.
func (v *vault) declare(s *signature) string {
	if v.signatures == nil {
		v.signatures = map[string]*signature{}
	}
	name := s.name()
	v.signatures[name] = s
	return name
}

// secretsBehind returns the secrets from which a placeholder's value is made.
func (v *vault) secretsBehind(name string) []string {
	if s := v.signatures[name]; s != nil {
		return s.secrets
	}
	if name == "" || strings.HasPrefix(name, exprPrefix) {
		return nil
	}
	return []string{name}
}

// signsRequest reports whether a placeholder's value depends on the rest of its request.
func (v *vault) signsRequest(name string) bool {
	s := v.signatures[name]
	return s != nil && s.program.Reads("request")
}

func (v *vault) get(name string) (string, error) {
	value, _ := v.getenv(name)
	if value == "" {
		return "", fmt.Errorf("the spider needs the environment variable %s, which is not set or not allowed here", name)
	}
	return value, nil
}

func (v *vault) check() (all error) {
	for _, name := range v.names {
		if isEnv(name) {
			_, err := v.get(name)
			all = errors.Join(all, err)
		}
	}
	return all
}

// destination fills in an output. A secret that follows "://" is escaped.
func (v *vault) destination(t template) (text string, err error) {
	for _, p := range t {
		if p.kind == secret {
			if p.text, err = v.get(p.text); err != nil {
				return "", err
			}
			if strings.Contains(text, "://") && !strings.HasSuffix(text, "@") && strings.ContainsAny(text[len(text)-1:], ":=") {
				p.text = percent(p.text)
			}
		}
		text += p.text
	}
	return text, nil
}

// mask puts placeholders where text holds secrets, and returns their names.
func (v *vault) mask(text string) (_ string, names []string) {
	text, names = v.echoes.replace(text, placeholderFor)
	text, tokens := v.tokens.replace(text, placeholderFor)
	return text, append(names, tokens...)
}

// maskURL is mask for all of a URL but its origin.
func (v *vault) maskURL(u weburl.URL) (string, []string) {
	target, names := v.mask(u.Target() + u.Route())
	return u.Origin() + target, names
}

func (v *vault) maskError(err error) error {
	if err == nil {
		return nil
	}
	text, _ := v.mask(err.Error())
	return withText(err, text)
}

// withText returns an error like err that has another text.
func withText(err error, text string) error {
	if text == err.Error() {
		return err
	}
	e, ok := errors.AsType[*trawl.Error](err)
	if !ok {
		return errors.New(text)
	}
	masked := *e
	masked.Err = errors.New(strings.TrimPrefix(text, e.Reason+": "))
	return &masked
}

// disarmURL makes sure that a crawled link holds no placeholder.
func (v *vault) disarmURL(ref string) string {
	if v.empty() {
		return ref
	}
	return urlLookalike.ReplaceAllString(ref, "%24$1")
}

// granted returns the secrets of a request that were listed for u.
func granted(secrets []string, u weburl.URL) (names []string) {
	for _, entry := range secrets {
		name, origin, _ := strings.Cut(entry, "@")
		givenFor, err := weburl.Parse(origin)
		if err == nil && credential.Allowed(givenFor, u) {
			names = append(names, name)
		}
	}
	return names
}

// withhold removes the headers that may not go to u. It is an error if the URL or the
// body needs a secret that may not. The request may be from an older run or from a remote
// parser, so its own list of secrets is not enough.
func (v *vault) withhold(req *trawl.Request, names []string, u weburl.URL) error {
	for _, name := range names {
		secrets := v.secretsBehind(name)
		refused := slices.IndexFunc(secrets, func(secret string) bool { return !v.hosts.allowsSecret(secret, u) })
		if refused < 0 {
			continue
		}
		holds := func(text string) bool { return slices.Contains(namesIn(text), name) }
		if holds(req.URL) || holds(string(req.Body)) || holds(typedText(req.Actions)) {
			cause := fmt.Errorf("%s was not given for %s; if it may go there, add that to secret_hosts", placeholderFor(secrets[refused]), u.Origin())
			return &trawl.Error{Reason: "secret for another host", Err: cause}
		}
		maps.DeleteFunc(req.Header, func(_ string, values []string) bool { return slices.ContainsFunc(values, holds) })
	}
	v.hosts.withholdHeaders(req.Header, u)
	return nil
}

func (v *vault) needsToken(name string) bool {
	return slices.Contains(v.secretsBehind(name), tokenName)
}

// dropHeaders removes from a request the spider's headers that hold a certain kind of placeholder.
func (v *vault) dropHeaders(req *trawl.Request, matches func(name string) bool) {
	for _, h := range v.headers {
		value := req.Header.Get(h.name)
		if !strings.HasPrefix(value, h.value) || !slices.ContainsFunc(h.secrets, matches) {
			continue
		}
		req.Header.Del(h.name)
		if fromJar, ok := strings.CutPrefix(value, h.value+"; "); ok {
			req.Header.Set(h.name, fromJar)
		}
	}
}

// prepare decides what may be filled in when a request is sent.
func (v *vault) prepare(ctx context.Context, sealed *trawl.Request) (*outgoing, error) {
	u, err := weburl.Parse(sealed.URL)
	if err != nil {
		return nil, &trawl.Error{Reason: "malformed URL", Err: err}
	}
	o := &outgoing{vault: v, sealed: *sealed, names: granted(sealed.Secrets, u), ownHost: v.hosts.all.Allows(u), token: logintoken.From(ctx)}
	o.sealed.Header = sealed.Header.Clone()
	v.learnToken(o.token)
	if o.token == "" || sealed.Purpose == trawl.ForLogin {
		v.dropHeaders(&o.sealed, v.needsToken) // there is none yet, or it is being replaced
	}
	return o, v.withhold(&o.sealed, o.names, u)
}

// wrap fills in secrets as a request leaves, and takes them out of what would be
// stored of the answer: its error, its storage and where it redirects.
func (v *vault) wrap(next trawl.Fetcher) trawl.Fetcher {
	return trawl.FetcherFunc(func(ctx context.Context, sealed *trawl.Request) (*trawl.Response, error) {
		o, err := v.prepare(ctx, sealed)
		if err != nil {
			return nil, err
		}
		req, err := o.open()
		if err != nil && (sealed.Purpose == trawl.ForRobots || sealed.Purpose == trawl.ForProbe) {
			// A signature may need a parameter that only pages have.
			v.dropHeaders(&o.sealed, v.signsRequest)
			req, err = o.open()
		}
		if err != nil {
			return nil, err
		}
		resp, err := next.Fetch(ctx, req)
		if err != nil {
			return nil, withText(err, o.mask(err.Error()))
		}
		if resp == nil {
			return nil, nil
		}
		resp.Request, resp.URL = sealed, sealed.URL
		resp.Storage = v.sealStorage(resp.Storage)
		if location := resp.Header.Get("Location"); location != "" {
			resp.Header.Set("Location", v.maskLocation(o.reseal(v.disarmURL(location), req), sealed.URL))
		}
		resp.Header.Del(aliasHeader) // a site must not name aliases
		if v.usesToken() && sealed.Purpose != trawl.ForLogin {
			v.hide(resp, &v.tokens)
		}
		return resp, nil
	})
}

func (v *vault) maskLocation(location, from string) string {
	base, _ := weburl.Parse(from) // it was fetched
	to, err := base.Resolve(location)
	if err != nil {
		masked, _ := v.mask(location)
		return masked
	}
	if masked, names := v.maskURL(to.WithRoute(location)); names != nil {
		return masked
	}
	return location
}
