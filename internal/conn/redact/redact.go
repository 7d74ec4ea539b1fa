// Package redact takes the secrets out of addresses, and out of errors about
// them. It reads an address as text, because the ones that end up in errors are
// often those that do not parse. Where it is in doubt it hides too much.
package redact

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const mask = "xxxxx"

var (
	schemePrefix = regexp.MustCompile(`^\s*([A-Za-z][A-Za-z0-9+.:-]*)://`)
	// schemeless is "user:password@host", but not a path on a Windows drive.
	schemeless = regexp.MustCompile(`^[^/\\:@]{2,}:.*@|^[^/\\:@]?:[^/\\].*@`)
	// plainStart is an address whose authority is well formed.
	plainStart = regexp.MustCompile(`^([^/?#]*@)?((\[[^\]/@]*\]|[^:/?#@,]*)(:\d+)?,?)+([/?#]|$)`)
	parameter  = regexp.MustCompile(`(?:^|[?&;#\s])([\w.%-]+)=`)
	secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|signature|(api|access|private|account)[_.-]?key|` +
		`^(key|sig|auth|authorization|jwt|authMechanismProperties)$`)
)

// span is a secret's place in an address, and what is shown instead.
type span struct {
	from, to int
	shown    string
}

// URL returns an address as it may be shown or stored, and whether that leaves
// out a secret: a password, a parameter named like one, or a webhook's path and
// query, which are replaced by a short digest so that two webhooks stay apart.
// A file's path is returned as it is.
func URL(destination string) (shown string, hadSecret bool) {
	var b strings.Builder
	at := 0
	for _, s := range secrets(destination) {
		b.WriteString(destination[at:s.from] + s.shown)
		at, hadSecret = s.to, true
	}
	return b.String() + destination[at:], hadSecret
}

// secrets returns the secrets of an address, in order.
func secrets(address string) (spans []span) {
	scheme, at := "", 0
	if m := schemePrefix.FindStringSubmatch(address); m != nil {
		scheme, at = strings.ToLower(m[1]), len(m[0])
	} else if !schemeless.MatchString(address) {
		if strings.ContainsAny(address, " ?") {
			return parameters(address, 0)
		}
		return nil
	}
	if end := userInfoEnd(address[at:]); end >= 0 {
		user, password, _ := strings.Cut(address[at:at+end], ":")
		if password != "" {
			spans = append(spans, span{at + len(user) + 1, at + end, mask})
		} else if user != "" && (strings.Contains(scheme, "http") || strings.HasPrefix(scheme, "redis")) {
			// Here a name without a password is a token.
			spans = append(spans, span{at, at + len(user), mask})
		}
		at += end + 1
	}
	if i := strings.IndexAny(address[at:], "/?#"); i >= 0 && strings.HasPrefix(scheme, "webhook") {
		at += i
		if target, _, _ := strings.Cut(address[at:], "#"); len(target) > 1 {
			digest := sha256.Sum256([]byte(target))
			return append(spans, span{at, len(address), fmt.Sprintf("/...%x", digest[:4])})
		}
	}
	return append(spans, parameters(address, at)...)
}

// userInfoEnd returns the index of the @ before the host, or -1. That is the last
// one, unless it clearly belongs to a path or a query.
func userInfoEnd(rest string) int {
	authority := plainStart.FindString(rest)
	for end := len(rest); ; {
		end = strings.LastIndexByte(rest[:end], '@')
		if end < len(authority) || authority == "" {
			return end
		}
		before, after := rest[len(authority)-1:end], rest[end:]
		_, query, _ := strings.Cut(strings.ReplaceAll(before, "#", "?"), "?")
		inQuery := strings.Contains(query, "=") && !strings.ContainsAny(after, "/:")
		if strings.Contains(authority, ":") && !inQuery && !strings.HasSuffix(before, "/") {
			return end
		}
	}
}

// parameters finds the secret values in address[at:]. A value may hold a bare &
// or #, so it reaches to the next "&name=".
func parameters(address string, at int) (spans []span) {
	found := parameter.FindAllStringSubmatchIndex(address[at:], -1)
	for i := 0; i < len(found); i++ {
		m := found[i]
		if !secretName.MatchString(unescape(address[at+m[2] : at+m[3]])) {
			continue
		}
		// In a URL's query, ";" and a space end no value.
		for inQuery := strings.Contains(address[:at+m[1]], "?"); inQuery && i+1 < len(found) && !strings.ContainsRune("&#", rune(address[at+found[i+1][0]])); {
			i++
		}
		from, to := at+m[1], len(address)
		if i+1 < len(found) {
			to = at + found[i+1][0]
		}
		if from < to {
			spans = append(spans, span{from, to, mask})
		}
	}
	return spans
}

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

// Error returns err with the destination's secrets taken out of its text. It
// wraps err, so errors.Is and errors.As see through it. It is nil if err is.
func Error(err error, destination string) error {
	if err == nil {
		return nil
	}
	shown, hadSecret := URL(destination)
	if !hadSecret {
		return err
	}
	var words []string
	for _, s := range secrets(destination) {
		words = append(words, spellings(destination[s.from:s.to], s.shown != mask)...)
	}
	slices.SortFunc(words, func(a, b string) int { return cmp.Compare(len(b), len(a)) })

	parts := strings.Split(strings.ReplaceAll(err.Error(), destination, shown), shown)
	for i := range parts {
		for _, word := range words {
			parts[i] = hide(parts[i], word)
		}
	}
	return &redacted{strings.Join(parts, shown), err}
}

// spellings returns the forms in which a library may repeat a secret: decoded,
// encoded, quoted, or cut where a parser took it for a delimiter. A webhook's
// secret is its path, query and options, which are repeated one by one.
func spellings(secret string, webhook bool) []string {
	plain, quoted := unescape(secret), strconv.Quote(secret)
	words := []string{secret, plain, url.QueryEscape(plain), url.PathEscape(plain), quoted[1 : len(quoted)-1]}
	if !webhook {
		words = append(words, strings.FieldsFunc(secret, func(r rune) bool { return strings.ContainsRune("@#/?:&,", r) })...)
	} else {
		target, fragment, _ := strings.Cut(secret, "#")
		path, query, _ := strings.Cut(target, "?")
		words = append(words, target, strings.Trim(path, "/"), query)
		for _, options := range []string{query, fragment} {
			for _, s := range parameters(options, 0) {
				words = append(words, options[s.from:s.to], unescape(options[s.from:s.to]))
			}
		}
	}
	for i := range len(secret) {
		// net/url quotes a bad escape by itself.
		if escape := secret[i:min(i+3, len(secret))]; secret[i] == '%' && unescape(escape) == escape {
			words = append(words, escape)
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

// hide masks a word in a text. A short one is masked only where it stands alone,
// or the password "a" would leave nothing to read.
func hide(text, word string) string {
	if len(word) >= 6 {
		return strings.ReplaceAll(text, word, mask)
	}
	var b strings.Builder
	at := 0
	for i := 0; i+len(word) <= len(text); i++ {
		end := i + len(word)
		if i >= at && text[i:end] == word && !alphanumeric(text, i-1) && !alphanumeric(text, end) {
			b.WriteString(text[at:i] + mask)
			at = end
		}
	}
	return b.String() + text[at:]
}

func alphanumeric(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

type redacted struct {
	text string
	err  error
}

func (r *redacted) Error() string { return r.text }
func (r *redacted) Unwrap() error { return r.err }
