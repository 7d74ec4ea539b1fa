// Package rule holds the rules that the learner finds, and writes them as a spider's YAML.
package rule

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Rule is one way to find a value, a row or a link. Its fields are the spider's keys of
// the same names. At most one source is set; with none, it reads the current element.
type Rule struct {
	In *Rule

	CSS, XPath, JSON, Label, Page, Arg string

	Attr, Regex, As, Locale string
	All                     bool
}

// Field is a list of alternatives, of which the first that matches is used.
type Field []Rule

// IsZero reports whether the rule is just the current element.
func (r Rule) IsZero() bool { return r == Rule{} }

// Entries returns the rule's keys and values as YAML, such as "attr: href".
func (r Rule) Entries() []string {
	var entries []string
	add := func(key, value string, write func(string) string) {
		if value != "" {
			entries = append(entries, key+": "+write(value))
		}
	}
	if r.In != nil {
		entries = append(entries, "in: "+r.In.String())
	}
	add("css", r.CSS, Scalar)
	add("xpath", r.XPath, Quote)
	add("json", r.JSON, Scalar)
	add("label", r.Label, Quote)
	add("page", r.Page, Scalar)
	add("arg", r.Arg, Scalar)
	add("attr", r.Attr, Scalar)
	add("regex", r.Regex, Quote)
	add("as", r.As, Scalar)
	add("locale", r.Locale, Scalar)
	if r.All {
		entries = append(entries, "all: true")
	}
	return entries
}

// String returns the rule as one line of YAML, which is also valid inside { } and [ ].
func (r Rule) String() string {
	switch {
	case r.CSS != "" && r == Rule{CSS: r.CSS}:
		return Scalar(r.CSS)
	case r == Rule{JSON: r.JSON} && strings.HasPrefix(r.JSON, "$"):
		return Scalar(r.JSON)
	case r == Rule{XPath: r.XPath} && (strings.HasPrefix(r.XPath, "/") || strings.HasPrefix(r.XPath, "./")):
		return Quote(r.XPath)
	}
	return "{" + strings.Join(r.Entries(), ", ") + "}"
}

// String returns the field as one line of YAML.
func (f Field) String() string {
	if len(f) == 1 {
		return f[0].String()
	}
	rules := make([]string, len(f))
	for i, r := range f {
		rules[i] = r.String()
	}
	return "[" + strings.Join(rules, ", ") + "]"
}

var (
	plain   = regexp.MustCompile(`^(\$\.|\.)?[A-Za-z_]([\w.>+ -]*\w)?$`)
	keyword = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n|\.inf|\.nan)$`)
)

// Scalar writes text as YAML, without quotes if it is a simple name or selector.
func Scalar(text string) string {
	if plain.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return Quote(text)
}

// Quote writes text as a quoted YAML string in which the spider sees no variable.
func Quote(text string) string { return quote(strings.ReplaceAll(text, "${", "$${")) }

// Key writes text as the key of a map.
func Key(text string) string {
	isWord := !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	first, _ := utf8.DecodeRuneInString(text)
	if isWord && unicode.IsLetter(first) && !keyword.MatchString(text) {
		return text
	}
	return quote(text)
}

func quote(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text) // YAML has all of Go's escapes
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
