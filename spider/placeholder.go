package spider

import (
	"regexp"
	"strings"
)

// A stored request holds a placeholder for each value that is filled in when it is sent:
//
//	placeholder       name          value
//	${env:NAME}       NAME          a secret from the environment
//	${login:token}    login:token   the token of the current login
//	${expr:ID}        expr:ID       the result of an expression; see signature
//
// The request lists NAME@ORIGIN in its Secrets. Only those names are filled in, and only on
// the way to that origin, which must be one of the spider's own hosts.
// If its query and form are not in UTF-8, it also lists charset=NAME. If its body is
// that of a page's form, it lists enctype=TYPE.
//
// Crawled text that looks like a placeholder is disarmed before it joins them: "${env:"
// becomes "${env:}", the placeholder with the name "".

const (
	tokenName    = "login:token"
	exprPrefix   = "expr:"
	charsetEntry = "charset="
	enctypeEntry = "enctype="
)

var (
	placeholder      = regexp.MustCompile(`\$\{(env|login|expr):(\w*)\}`)
	placeholderStart = regexp.MustCompile(`\$\{(?:env|login|expr):`)
	// In a URL's path the braces are escaped.
	urlPlaceholder = regexp.MustCompile(`\$(?:\{|%7B)(env|login|expr):(\w+)(?:\}|%7D)`)
	urlLookalike   = regexp.MustCompile(`\$([\t\r\n]*[{%])`)
)

func isEnv(name string) bool { return !strings.Contains(name, ":") }

func placeholderFor(name string) string {
	if isEnv(name) {
		return "${env:" + name + "}"
	}
	return "${" + name + "}"
}

// nameOf returns the name in a match of placeholder or urlPlaceholder.
func nameOf(groups []string) string {
	if groups[1] == "env" || groups[2] == "" {
		return groups[2]
	}
	return groups[1] + ":" + groups[2]
}

// namesIn returns the names of the placeholders in a URL, a header's value or a body.
func namesIn(text string) (names []string) {
	for _, groups := range urlPlaceholder.FindAllStringSubmatch(text, -1) {
		names = append(names, nameOf(groups))
	}
	return names
}

// disarm makes sure that crawled text holds no placeholder, and reports whether it had to.
func disarm(text string) (string, bool) {
	disarmed := placeholderStart.ReplaceAllString(text, "$0}")
	return disarmed, len(disarmed) != len(text)
}
