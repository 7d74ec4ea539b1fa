// Package cookies is a cookie jar by RFC 6265 that lives in the store, one value
// a site, so that cookies survive a resume and are shared by a cluster. The
// standard library's jar can be neither saved nor bounded, and drops values
// that browsers keep.
package cookies

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/lib/cache"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/weburl"
)

// The limits that browsers have.
const (
	maxPerSite = 180
	maxSize    = 4096
)

// Values is where a jar keeps its cookies.
type Values interface {
	Load(ctx context.Context, key string) ([]byte, error)
	Update(ctx context.Context, key string, change func(old []byte) ([]byte, error)) error
}

// Jar holds a run's cookies.
type Jar struct {
	values Values

	mu      sync.Mutex
	decoded *cache.Map[site]
}

type site struct {
	raw     []byte
	cookies []cookie
}

type cookie struct {
	Name, Value      string
	Domain, Path     string
	HostOnly, Secure bool
	SetOverHTTP      bool
	Expires          int64 // Unix seconds, or 0 for the life of the run
}

// New returns a jar over values.
func New(values Values) *Jar { return &Jar{values: values, decoded: cache.New[site](4 << 20)} }

func keyOf(u weburl.URL) string { return "cookies/" + u.Site() }

// decode returns the cookies in a key's value.
func (j *Jar) decode(key string, raw []byte) ([]cookie, error) {
	if raw == nil {
		return nil, nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	known, _ := j.decoded.Get(key)
	if !bytes.Equal(known.raw, raw) {
		known = site{raw: raw}
		if err := gob.NewDecoder(bytes.NewReader(raw)).Decode(&known.cookies); err != nil {
			return nil, fmt.Errorf("reading stored cookies: %w", err)
		}
		j.decoded.Put(key, known, 2*len(raw))
	}
	return known.cookies, nil
}

// encode undoes decode.
func (j *Jar) encode(key string, all []cookie) ([]byte, error) {
	var raw bytes.Buffer // not JSON, since a value may be in any encoding
	if err := gob.NewEncoder(&raw).Encode(all); err != nil {
		return nil, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.decoded.Put(key, site{raw.Bytes(), all}, 2*raw.Len())
	return raw.Bytes(), nil
}

// Header returns the Cookie header for a request to u, or "". The start hosts decide
// whether a cookie that did not come over http may go over http.
func (j *Jar) Header(ctx context.Context, u weburl.URL, starts *credential.Hosts) (string, error) {
	key := keyOf(u)
	raw, err := j.values.Load(ctx, key)
	if err != nil {
		return "", err
	}
	all, err := j.decode(key, raw)
	if len(all) == 0 {
		return "", err
	}
	allowed := starts.AllowsCookies(u)
	var pairs []string
	for _, c := range all {
		if !c.goesTo(u) || !allowed && !c.SetOverHTTP {
			continue
		}
		if c.Name == "" {
			pairs = append(pairs, c.Value)
		} else {
			pairs = append(pairs, c.Name+"="+c.Value)
		}
	}
	return strings.Join(pairs, "; "), err
}

func (c cookie) expired() bool { return c.Expires != 0 && c.Expires <= time.Now().Unix() }

func (c cookie) goesTo(u weburl.URL) bool {
	rest, inPath := strings.CutPrefix(u.Path(), c.Path)
	return inPath && (rest == "" || rest[0] == '/' || strings.HasSuffix(c.Path, "/")) &&
		(u.Hostname() == c.Domain || !c.HostOnly && strings.HasSuffix(u.Hostname(), "."+c.Domain)) &&
		(!c.Secure || trustworthy(u)) && !c.expired()
}

// trustworthy reports whether a Secure cookie may go to u. Browsers count loopback.
func trustworthy(u weburl.URL) bool {
	name := u.Hostname()
	return u.Scheme() == "https" || name == "localhost" || name == "[::1]" || u.IsIP() && strings.HasPrefix(name, "127.")
}

// Set takes the Set-Cookie headers of a response from u.
func (j *Jar) Set(ctx context.Context, u weburl.URL, lines []string) error {
	key := keyOf(u)
	return j.values.Update(ctx, key, func(raw []byte) ([]byte, error) {
		old, err := j.decode(key, raw)
		if all := updated(old, u, lines); err == nil && !slices.Equal(all, old) {
			return j.encode(key, all)
		}
		return nil, err
	})
}

// updated returns a site's cookies as a response from u leaves them.
func updated(old []cookie, u weburl.URL, lines []string) []cookie {
	all := slices.Clone(old)
	for _, line := range lines {
		c, ok := parse(line, u)
		if !ok {
			continue
		}
		c.SetOverHTTP = u.Scheme() == "http"
		i := slices.IndexFunc(all, func(o cookie) bool { return o.Name == c.Name && o.Domain == c.Domain && o.Path == c.Path })
		if i >= 0 {
			all[i] = c
		} else {
			all = append(all, c)
		}
	}
	all = slices.DeleteFunc(all, cookie.expired)
	slices.SortStableFunc(all, func(a, b cookie) int { return cmp.Compare(len(b.Path), len(a.Path)) })
	return all[max(0, len(all)-maxPerSite):]
}

// Import adds a cookie that the user brings. A leading dot on its Domain takes
// in the subdomains.
func (j *Jar) Import(ctx context.Context, c *http.Cookie) error {
	domain, wide := strings.CutPrefix(c.Domain, ".")
	u, err := weburl.Parse("https://" + domain)
	if err != nil {
		return fmt.Errorf("cookie %q has the domain %q: %w", c.Name, c.Domain, err)
	}
	attributes := http.Cookie{Name: "x", Path: c.Path, Expires: c.Expires, Secure: c.Secure}
	if wide {
		attributes.Domain = u.Hostname()
	}
	return j.Set(ctx, u, []string{c.Name + "=" + c.Value + strings.TrimPrefix(attributes.String(), "x=")})
}
