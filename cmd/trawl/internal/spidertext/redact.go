// Package spidertext prepares the text of an operator's spider for a server's clients.
package spidertext

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/trawl/trawl/internal/conn/redact"
)

// hidden stands in for a secret value.
const hidden = "(not shown)"

// privateKeys are the top-level keys that may hold a password, or name the server's files.
var privateKeys = []string{"output", "after", "archive", "cookies", "headers", "login"}

// nestedKeys are like privateKeys, at any depth.
var nestedKeys = []string{"headers", "program"}

var (
	variable = regexp.MustCompile(`\$\{(\w+)`)
	address  = regexp.MustCompile(`[a-z][a-z0-9+]*://[^\s"',\]}]+`)
)

// Redact returns a valid spider without what only its operator may read. The other lines keep
// their text and their numbers, so that a diff of the result applies to the file.
func Redact(text string) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return "", err
	}
	if len(document.Content) == 0 {
		return "", nil
	}
	root := document.Content[0]
	lines := strings.SplitAfter(text, "\n")
	for _, secret := range secretValues(root) {
		hideValue(lines, secret)
	}
	for i := 0; i+1 < len(root.Content); i += 2 {
		key := root.Content[i]
		if !slices.Contains(privateKeys, key.Value) {
			continue
		}
		end := len(lines)
		if i+2 < len(root.Content) {
			end = max(key.Line, root.Content[i+2].Line-1)
		}
		hideBlock(lines[key.Line-1:end], key.Value)
	}
	return address.ReplaceAllStringFunc(strings.Join(lines, ""), withoutPassword), nil
}

func withoutPassword(url string) string {
	shown, _ := redact.URL(url)
	return shown
}

// secretValues returns the values of private and nested keys, and the variables
// that those use.
func secretValues(root *yaml.Node) (secrets []*yaml.Node) {
	for _, key := range privateKeys {
		secrets = appendValues(secrets, member(root, key))
	}
	secrets = appendNested(secrets, root)
	for _, secret := range slices.Clone(secrets) {
		for _, use := range variable.FindAllStringSubmatch(secret.Value, -1) {
			secrets = appendValues(secrets, member(member(root, "vars"), use[1]))
		}
	}
	return secrets
}

// member returns the value of a key in a map, or nil. n may be nil.
func member(n *yaml.Node, key string) *yaml.Node {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i+1]
		}
	}
	return nil
}

func appendNested(values []*yaml.Node, n *yaml.Node) []*yaml.Node {
	for _, key := range nestedKeys {
		values = appendValues(values, member(n, key))
	}
	for _, child := range n.Content {
		values = appendNested(values, child)
	}
	return values
}

// appendValues adds the scalars in n that are not keys. n may be nil.
func appendValues(values []*yaml.Node, n *yaml.Node) []*yaml.Node {
	switch {
	case n == nil:
		return values
	case n.Kind == yaml.AliasNode:
		return appendValues(values, n.Alias)
	case n.Kind == yaml.ScalarNode && n.Value != "":
		return append(values, n)
	}
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			values = appendValues(values, child)
		}
	}
	return values
}

// hideValue replaces a scalar in its line. If it is written with escapes or on several lines,
// its line and the deeper ones after it are hidden.
func hideValue(lines []string, value *yaml.Node) {
	at := value.Line - 1
	if strings.Contains(lines[at], value.Value) {
		lines[at] = strings.ReplaceAll(lines[at], value.Value, hidden)
		return
	}
	if strings.HasPrefix(lines[at], "#") {
		return
	}
	end := at + 1
	for end < len(lines) && (indent(lines[end]) > indent(lines[at]) || strings.TrimSpace(lines[end]) == "") {
		end++
	}
	hideBlock(lines[at:end], "")
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// hideBlock turns lines into comments without their text. The first one names the key.
func hideBlock(lines []string, key string) {
	for i, line := range lines {
		if strings.TrimSpace(line) == "" || strings.HasPrefix(line, "#") && i > 0 {
			continue
		}
		ending := line[len(strings.TrimRight(line, "\r\n")):]
		lines[i] = "#   " + hidden + ending
		if i == 0 && key != "" {
			lines[i] = "# " + key + ": " + hidden + ending
		}
	}
}
