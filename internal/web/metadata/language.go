package metadata

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/lang"
)

// language returns the language of the main text, which has a line for each block.
func (p *page) language(mainText string) string {
	code, plain := p.preformattedKeys()
	text := withoutBlocks(mainText, code)
	// A plain <pre> may be code too, or a message in any language between an archive's English labels.
	if len(plain) > 0 {
		prose := withoutBlocks(text, plain)
		if own := lang.Identify(prose); own != "" && own != "en" {
			text = prose
		}
	}
	return lang.Identify(text, p.declaredLanguages()...)
}

// declaredLanguages returns the languages that the page names, the most trusted first.
func (p *page) declaredLanguages() []string {
	return []string{p.lang, p.metas["content-language"], p.metas["og:locale"], p.subject.text("inLanguage"),
		p.metas["dc.language"], p.metas["language"]}
}

// preformattedKeys returns the keys of the <pre> elements that are marked as code, and of
// the others that may be code.
func (p *page) preformattedKeys() (code, plain map[string]bool) {
	code, plain = map[string]bool{}, map[string]bool{}
	for _, pre := range p.preformatted {
		textKey := key(dom.Wrap(pre).Text())
		if !isMostlyASCII(textKey) {
			continue
		}
		if isMarkedCode(pre) {
			code[textKey] = true
		} else {
			plain[textKey] = true
		}
	}
	return code, plain
}

// isMostlyASCII reports whether under a sixth of a text's characters are not ASCII, if those have three bytes.
func isMostlyASCII(text string) bool { return len(text)*3 < utf8.RuneCountInString(text)*4 }

func isMarkedCode(pre *html.Node) bool {
	isCode := func(n *html.Node) bool {
		return n.DataAtom == atom.Code || isMarked(n, "code", "highlight", "language-", "prettyprint", "brush:")
	}
	for child := range pre.ChildNodes() {
		if child.DataAtom == atom.Code {
			return true
		}
	}
	return isCode(pre) || closest(pre, 2, isCode) != nil
}

// withoutBlocks removes the lines of a text that have one of the keys.
func withoutBlocks(text string, keys map[string]bool) string {
	if len(keys) == 0 {
		return text
	}
	var kept strings.Builder
	for block := range strings.Lines(text) {
		if !keys[key(block)] {
			kept.WriteString(block)
		}
	}
	return kept.String()
}
