// Package spidertext prepares the text of an operator's spider for a server's clients.
package spidertext

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/learn/spiderfile"
)

// hidden stands in for a secret value.
const hidden = "(not shown)"

// privateKeys are the top-level keys that may hold a password, or name the server's files.
var privateKeys = []string{"output", "after", "archive", "cookies", "headers", "login"}

// nestedKeys are like privateKeys, at any depth.
var nestedKeys = []string{"headers", "program"}

var (
	word    = regexp.MustCompile(`\w+`)
	address = regexp.MustCompile(`[a-z][a-z0-9+]*://[^\s"',\]}]+`)
)

// Redact returns a valid spider without what only its operator may read. The other lines keep
// their text and their numbers, so that a diff of the result applies to the file.
func Redact(content []byte) (string, error) {
	if len(content) == 0 {
		return "", nil
	}
	file, err := spiderfile.Parse(content) // it knows the encodings of a spider
	if err != nil {
		return "", err
	}
	text := file.Text()
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return "", err
	}
	if len(document.Content) == 0 {
		return "", nil
	}
	root := document.Content[0]
	lines := strings.SplitAfter(text, "\n")
	secrets := secretValues(root)
	for _, secret := range secrets {
		hideValue(lines, secret)
	}
	hidePrivateKeys(lines, root)
	for _, secret := range secretVariables(root, secrets, strings.Join(lines, "")) {
		hideValue(lines, secret)
	}
	return address.ReplaceAllStringFunc(strings.Join(lines, ""), withoutSecret), nil
}

func hidePrivateKeys(lines []string, root *yaml.Node) {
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
}

// withoutSecret hides a URL that has a password, or a parameter that is named like one.
func withoutSecret(url string) string {
	if _, hasSecret := redact.URL(url); !hasSecret {
		return url
	}
	scheme, _, _ := strings.Cut(url, "://")
	return scheme + "://" + hidden
}

// secretValues returns the values of private and nested keys.
func secretValues(root *yaml.Node) (secrets []*yaml.Node) {
	for _, key := range privateKeys {
		secrets = appendValues(secrets, member(root, key))
	}
	return appendNested(secrets, root)
}

// secretVariables returns the values of the variables that secrets name, except those that
// the shown text uses too, as a city may be in both a URL and an output's path.
func secretVariables(root *yaml.Node, secrets []*yaml.Node, shown string) (values []*yaml.Node) {
	for _, secret := range secrets {
		for _, name := range word.FindAllString(secret.Value, -1) {
			if !strings.Contains(shown, "${"+name+"}") {
				values = appendValues(values, member(member(root, "vars"), name))
			}
		}
	}
	return values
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
	if strings.Contains(n.Value, "${expr:") { // it may sign a request with a key
		return append(values, n)
	}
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
