// Package address reads the URLs that name a server: several hosts, a user, a
// path and options. It is strict, so that a misspelt option is an error and not,
// say, a connection without TLS.
package address

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ErrInvalid marks an address that is wrong as written, whatever the state of
// its server.
var ErrInvalid = errors.New("bad address")

// Invalid returns an error that is an [ErrInvalid].
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...))
}

var errEscape = Invalid("in a password or an option, write / ? # & %% as %%2F %%3F %%23 %%26 %%25")

// Address is scheme://user:password@host,host/path?query#fragment.
type Address struct {
	Scheme string        // in lower case
	User   *url.Userinfo // nil if there is none
	Hosts  []string      // at least one, each with or without a port
	// These are as written, without the character that introduces them.
	Path, Query, Fragment string
}

// Parse reads an address that has one of the schemes.
func Parse(text string, schemes ...string) (Address, error) {
	var a Address
	scheme, rest, _ := strings.Cut(text, "://")
	if a.Scheme = strings.ToLower(scheme); !slices.Contains(schemes, a.Scheme) {
		return a, Invalid("it must start with %s://", strings.Join(schemes, ":// or "))
	}
	rest, a.Fragment, _ = strings.Cut(rest, "#")
	rest, a.Query, _ = strings.Cut(rest, "?")
	rest, a.Path, _ = strings.Cut(rest, "/")
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		name, password, _ := strings.Cut(rest[:at], ":")
		name, nameErr := url.PathUnescape(name)
		password, passwordErr := url.PathUnescape(password)
		if nameErr != nil || passwordErr != nil {
			return a, errEscape
		}
		a.User, rest = url.UserPassword(name, password), rest[at+1:]
	}
	a.Hosts = strings.Split(rest, ",")
	for _, host := range a.Hosts {
		if validHost(host) {
			continue
		}
		if strings.Contains(a.Path+a.Query+a.Fragment, "@") {
			return a, errEscape
		}
		return a, Invalid("give the server as HOST or HOST:PORT")
	}
	if _, err := url.PathUnescape(a.Path); err != nil {
		return a, Invalid("in the path, write %% as %%25")
	}
	return a, nil
}

func validHost(host string) bool {
	u, err := url.Parse("http://" + host)
	if err != nil || u.Hostname() == "" || strings.HasSuffix(host, ":") {
		return false
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	return u.Port() == "" || err == nil && port > 0
}

// Name returns the path, decoded.
func (a Address) Name() string {
	name, _ := url.PathUnescape(a.Path) // Parse has checked it
	return name
}

// HostPorts returns the hosts, with the given port where they have none.
func (a Address) HostPorts(port string) []string {
	hosts := slices.Clone(a.Hosts)
	for i, host := range hosts {
		if _, _, err := net.SplitHostPort(host); err != nil {
			hosts[i] = host + ":" + port
		}
	}
	return hosts
}

// Options are the name=value pairs of an address. Ask for every option that
// exists, and then call Err.
type Options struct {
	given map[string]string
	known []string
	err   error
}

// Options returns the options in the query.
func (a Address) Options() *Options {
	o := ParseOptions(a.Query)
	if a.Fragment != "" {
		o.fail(errEscape)
	}
	return o
}

// ParseOptions reads name=value&name=value. A plus sign stands for itself, as it
// must in a base64 key.
func ParseOptions(text string) *Options {
	o := &Options{given: map[string]string{}}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '&' }) {
		name, value, paired := strings.Cut(pair, "=")
		value, err := url.PathUnescape(value)
		_, twice := o.given[name]
		switch {
		case !paired:
			o.fail(Invalid("write options as name=value&name=value, and an & within a value as %%26"))
		case err != nil:
			o.fail(errEscape)
		case value == "":
			// Most likely a shell variable that is not set.
			o.fail(Invalid("the option %q is empty", name))
		case twice:
			o.fail(Invalid("the option %q is given twice", name))
		}
		o.given[name] = value
	}
	return o
}

func (o *Options) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

// Has reports whether an option is given, without making it a known one.
func (o *Options) Has(name string) bool { return o.given[name] != "" }

// Text returns an option, or "" if it is not given.
func (o *Options) Text(name string) string {
	o.known = append(o.known, name)
	return o.given[name]
}

// Choice returns the one of the choices that is given, in any case, or "".
func (o *Options) Choice(name string, choices ...string) string {
	value := o.Text(name)
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, value) }); i >= 0 {
		return choices[i]
	}
	if value != "" {
		o.fail(Invalid("%s is %q; give one of %s", name, value, strings.Join(choices, ", ")))
	}
	return ""
}

// Off reports whether an option that is true by default is given as false.
func (o *Options) Off(name string) bool { return o.Choice(name, "true", "false") == "false" }

// Count returns an option that is a positive integer.
func (o *Options) Count(name string, otherwise int) int {
	return positive(o, name, otherwise, strconv.Atoi, "a whole number above 0")
}

// Duration returns an option that is a length of time.
func (o *Options) Duration(name string, otherwise time.Duration) time.Duration {
	return positive(o, name, otherwise, time.ParseDuration, "a time such as 30s")
}

func positive[T int | time.Duration](o *Options, name string, otherwise T, parse func(string) (T, error), want string) T {
	text := o.Text(name)
	if text == "" {
		return otherwise
	}
	value, err := parse(text)
	if err != nil || value <= 0 {
		o.fail(Invalid("%s is %q; give %s", name, text, want))
	}
	return value
}

// Err reports the first option that was malformed or that nobody asked for.
func (o *Options) Err() error {
	for _, name := range slices.Sorted(maps.Keys(o.given)) {
		if !slices.Contains(o.known, name) {
			o.fail(Invalid("unknown option %q; there are %s", name, strings.Join(slices.Sorted(slices.Values(o.known)), ", ")))
		}
	}
	return o.err
}
