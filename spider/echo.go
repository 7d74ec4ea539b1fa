package spider

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
)

// echoes finds secrets in what a site gives back. No two encoders escape the same
// signs, so each sign may be written in any of its ways. It may be used concurrently.
type echoes struct {
	mu  sync.Mutex // for changes
	set atomic.Pointer[echoSet]
}

type echoSet struct {
	secrets []echo         // longest first
	pattern *regexp.Regexp // a group for each
	added   int
}

type echo struct {
	name, value, pattern string
	core                 string // the longest part that nothing escapes
	number               int    // in the order of adding
}

// maxRecent is how many tokens are recognized. A page repeats the one that it was asked with.
const maxRecent = 4

var plainRun = regexp.MustCompile(`[A-Za-z0-9]+`)

// namedValue is a secret's value, with the name of its placeholder.
type namedValue struct{ name, value string }

func (e *echoes) add(name, value string) { e.insert([]namedValue{{name, value}}, math.MaxInt) }

// addRecent is add for the forms of a value that replaces earlier ones.
func (e *echoes) addRecent(forms []namedValue) { e.insert(forms, maxRecent) }

func (e *echoes) has(value string) bool { return e.current().has(value) }

func (s echoSet) has(value string) bool {
	return slices.ContainsFunc(s.secrets, func(s echo) bool { return s.value == value })
}

// insert adds the forms of a value, unless it is known, and keeps so many of the latest values.
func (e *echoes) insert(forms []namedValue, keep int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	old := e.current()
	if old.has(forms[0].value) {
		return
	}
	set := &echoSet{secrets: slices.Clone(old.secrets), added: old.added + 1}
	for i, form := range forms {
		if i == 0 || form.value != forms[i-1].value { // both alphabets of base64 may give the same
			set.secrets = append(set.secrets, newEcho(form.name, form.value, set.added))
		}
	}
	set.secrets = slices.DeleteFunc(set.secrets, func(s echo) bool { return set.added-s.number >= keep })
	slices.SortStableFunc(set.secrets, func(a, b echo) int { return cmp.Compare(len(b.value), len(a.value)) })
	var groups []string
	for _, s := range set.secrets {
		groups = append(groups, "("+s.pattern+")")
	}
	set.pattern = regexp.MustCompile(strings.Join(groups, "|"))
	e.set.Store(set)
}

func (e *echoes) current() echoSet {
	if set := e.set.Load(); set != nil {
		return *set
	}
	return echoSet{}
}

func newEcho(name, value string, number int) echo {
	e := echo{name: name, value: value, number: number}
	for _, run := range plainRun.FindAllString(value, -1) {
		if len(run) > len(e.core) {
			e.core = run
		}
	}
	var pattern strings.Builder
	for rest := value; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		pattern.WriteString(spellings(r, rest[:size]))
		rest = rest[size:]
	}
	e.pattern = pattern.String()
	return e
}

// spellings returns a pattern for a character as a URL, a URL inside a URL, HTML,
// JSON or Markdown may have it.
func spellings(r rune, raw string) string {
	if plainRun.MatchString(raw) {
		return raw
	}
	var inScript string
	for _, unit := range utf16.AppendRune(nil, r) {
		inScript += fmt.Sprintf(`\\u%04x`, unit)
	}
	named := map[rune]string{
		' ': `|\+`, '&': "|&amp;", '<': "|&lt;", '>': "|&gt;", '"': "|&quot;", '\'': "|&apos;", '\n': `|\\n`, '\r': `|\\r`, '\t': `|\\t`,
	}[r]
	return fmt.Sprintf(`(?:(?i:%s|%s|&#0*%d;|&#x0*%x;%s)|\\?%s)`, inURL(raw), inScript, r, r, named, regexp.QuoteMeta(string(r)))
}

// inURL returns a pattern for a character that is escaped for a URL, in any charset
// that a form may have.
func inURL(raw string) string {
	forms := []string{raw}
	if raw[0] >= utf8.RuneSelf {
		for _, enc := range slices.Concat(charmap.All, japanese.All, korean.All, simplifiedchinese.All, traditionalchinese.All) {
			forms = append(forms, (&draft{encoding: enc}).encode(raw))
		}
	}
	var patterns []string
	for _, form := range slices.Compact(slices.Sorted(slices.Values(forms))) {
		var pattern string
		for _, b := range []byte(form) {
			escaped := fmt.Sprintf(`%%(?:25)?%02x`, b)
			if len(form) > 1 && b < utf8.RuneSelf { // a later byte may be a letter
				escaped = fmt.Sprintf(`(?:%s|\x%02x)`, escaped, b)
			}
			pattern += escaped
		}
		patterns = append(patterns, pattern)
	}
	return strings.Join(patterns, "|")
}

// mayOccur is a quick test for any of the secrets. contains searches the text at hand.
func (e *echoes) mayOccur(contains func(core string) bool) bool {
	return slices.ContainsFunc(e.current().secrets, func(s echo) bool { return contains(s.core) })
}

// replace puts the result of with in place of each secret in text, and returns their names.
func (e *echoes) replace(text string, with func(name string) string) (_ string, names []string) {
	if !e.mayOccur(func(core string) bool { return strings.Contains(text, core) }) {
		return text, nil
	}
	set := e.current()
	var masked strings.Builder
	var done int
	for _, at := range set.pattern.FindAllStringSubmatchIndex(text, -1) {
		name := set.secrets[slices.Index(at[2:], at[0])/2].name
		masked.WriteString(text[done:at[0]] + with(name))
		if done = at[1]; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return masked.String() + text[done:], names
}
