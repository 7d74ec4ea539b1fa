package main

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
)

var word = regexp.MustCompile(`[\pL\pN]+`)

// replaceText replaces a text, as whole words, in a page's texts and attributes, or only in
// what a reader sees. It returns the visible texts that it changed.
func replaceText(doc *html.Node, old, replacement string, onlyVisible bool) (changed []*html.Node) {
	source := strings.Join(strings.Fields(regexp.QuoteMeta(old)), `[\s\x{a0}]+`)
	pattern := regexp.MustCompile(`(^|[^\pL\pN])` + source + `($|[^\pL\pN])`)
	replace := func(text string) string {
		return pattern.ReplaceAllString(text, "${1}"+strings.ReplaceAll(replacement, "$", "$$")+"${2}")
	}
	for n := range doc.Descendants() {
		if n.Type == html.TextNode && (isInBody(n) || !onlyVisible) && pattern.MatchString(n.Data) {
			n.Data = replace(n.Data)
			if isInBody(n) {
				changed = append(changed, n)
			}
		}
		for i, a := range n.Attr {
			if !onlyVisible && a.Key != "class" && a.Key != "id" {
				n.Attr[i].Val = replace(a.Val)
			}
		}
	}
	return changed
}

// changeValue gives a value other digits, or else another last word. Of a value that is
// spread over several elements, it changes the longest word.
func changeValue(doc *html.Node, value string, onlyVisible bool, random *rand.Rand) {
	words := word.FindAllString(value, -1)
	if len(words) > 0 && replaceText(doc, value, altered(value, random), onlyVisible) == nil {
		longest := slices.MaxFunc(words, func(a, b string) int { return len(a) - len(b) })
		replaceText(doc, longest, altered(longest, random), onlyVisible)
	}
}

func altered(value string, random *rand.Rand) string {
	if strings.ContainsFunc(value, unicode.IsDigit) {
		return strings.Map(func(r rune) rune {
			if r >= '1' && r <= '9' {
				return '1' + (r-'1'+1+random.Int32N(8))%9
			}
			return r
		}, value)
	}
	places := word.FindAllStringIndex(value, -1)
	last, others := places[len(places)-1], strings.Fields("Marlow Eastgate Quill Brandt Novella Harbor Linden Tamsin")
	return value[:last[0]] + others[random.IntN(len(others))] + value[last[1]:]
}

// removeValue takes a value out of the whole page, with the elements that had nothing else.
// withLabel also removes the short text around it.
func removeValue(doc *html.Node, value string, withLabel bool) {
	changed := replaceText(doc, value, "", false)
	if changed == nil {
		for _, w := range word.FindAllString(value, -1) {
			changed = append(changed, replaceText(doc, w, "", false)...)
		}
		withLabel = false
	}
	const labelSize = 16
	for _, n := range changed {
		var empty *html.Node
		for outer := n.Parent; outer != nil && isInBody(outer); outer = outer.Parent {
			size := len(squeeze(textOf(outer)))
			if size > 0 && (!withLabel || size > labelSize) {
				break
			}
			empty = outer
		}
		if empty != nil {
			empty.Parent.RemoveChild(empty)
		}
	}
}

func textOf(n *html.Node) string {
	var text strings.Builder
	for inner := range n.Descendants() {
		if inner.Type == html.TextNode {
			text.WriteString(inner.Data)
		}
	}
	return text.String()
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }
