package dom

import (
	"regexp"
	"slices"
	"strings"
)

var xpathToken = regexp.MustCompile(`"[^"]*"|'[^']*'|\d+(?:\.\d*)?|[\pL_][\pL\pN\pM_.-]*|\S`)

// IsAbsoluteXPath reports whether an expression gives the same result from every node of a
// tree, as "//h1" and "count(//tr)" do. If in doubt, it reports false.
func IsAbsoluteXPath(source string) bool {
	tokens := outsidePredicates(xpathToken.FindAllString(source, -1))
	operandNext := true
	for i, token := range tokens {
		switch {
		case !operandNext:
			isStep := strings.Contains("/:@", tokens[i-1]) // as in //div and //*
			operandNext = strings.Contains(",|=!<>+-", token) || !isStep && slices.Contains([]string{"*", "and", "or", "div", "mod"}, token)
		case token == "/", strings.IndexByte(`"'0123456789`, token[0]) >= 0:
			operandNext = false
		case token == "(", token == "=", token == "-":
		case !isCallWithArguments(tokens[i:]):
			return false
		}
	}
	return true
}

// outsidePredicates leaves out what is in brackets, where paths start at other nodes.
func outsidePredicates(tokens []string) (outside []string) {
	var depth int
	for _, token := range tokens {
		switch {
		case token == "[":
			depth++
		case token == "]":
			depth--
		case depth == 0:
			outside = append(outside, token)
		}
	}
	return outside
}

// isCallWithArguments reports whether tokens start with a function that reads only its arguments.
func isCallWithArguments(tokens []string) bool {
	return len(tokens) > 2 && tokens[1] == "(" && tokens[2] != ")" && tokens[0] != "lang" && tokens[0] != "processing-instruction"
}
