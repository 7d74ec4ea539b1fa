package dom

import (
	"bytes"
	"strings"
)

// MaxLinks is how many distinct links a page may have.
const MaxLinks = 250_000

// Outline is what a crawler needs from any HTML page.
type Outline struct {
	Title    string   // as document.title has it
	Base     string   // the first <base href>, as written
	Links    []string // each distinct reference, in order, without its fragment
	NoFollow bool     // a robots <meta> asks that links not be followed
	Referrer string   // the content of the last <meta name=referrer>
	TooMany  bool     // there are more than MaxLinks links, and Links is incomplete
}

// Scan reads a page's outline from its UTF-8 text without building a tree.
// Links are those of <a>, <area>, <frame>, <iframe> and a refresh <meta>.
// Scripting counts as off, so <noscript> holds markup. The links are parts of
// text, and are valid only while it does not change.
func Scan(text []byte) Outline {
	s := scanner{links: NewLinkSet(), stop: len(text)}
	defer s.links.Release()
	s.run(text)
	s.out.Links = append([]string(nil), s.links.refs...)
	return s.out
}

// ScanDirectives is Scan for Base, NoFollow and Referrer alone. It reads no further than the
// last tag that could set one, which is seldom past the head.
func ScanDirectives(text []byte) Outline {
	s := scanner{stop: lastDirective(text), hasTitle: true}
	s.run(text)
	return Outline{Base: s.out.Base, NoFollow: s.out.NoFollow, Referrer: s.out.Referrer}
}

// lastDirective returns an offset that no <base> or <meta> starts after.
func lastDirective(b []byte) (end int) {
	for i := directives.next(b, 0); i < len(b); i = directives.next(b, i+1) {
		if namedAt(b, i+1, "base") || namedAt(b, i+1, "meta") {
			end = i + 1
		}
	}
	return end
}

type scanner struct {
	out               Outline
	links             *LinkSet // nil if they are not wanted
	hasTitle, hasBase bool
	stop              int // no tag is read that starts later
	svg, template     int // how many of each are open

	apostrophe rareByte
}

func (s *scanner) run(b []byte) {
	for i, doubted := 0, 0; i >= 0 && i < s.stop && !s.out.TooMany; {
		// Every tag is read up to a suspect that is in doubt, and while end tags matter.
		if i >= doubted && s.svg == 0 && s.template == 0 {
			i, doubted = s.leap(b, i)
		}
		if i < len(b) && b[i] == '<' {
			i++
		} else {
			i = skipPast(b, i, '<')
		}
		if i+1 >= len(b) {
			return
		}
		switch c := b[i]; {
		case isLetter(c):
			i = s.startTag(b, i)
		case c == '/' && isLetter(b[i+1]):
			i = s.endTag(b, i+1)
		case c == '!' && bytes.HasPrefix(b[i:], []byte("!--")):
			i = skipComment(b, i+len("!--"))
		case c == '!' || c == '?' || c == '/':
			i = skipPast(b, i, '>')
		}
	}
}

// notable returns the name of a tag that the scanner acts on, or "".
func notable(name []byte) string {
	if word := notableBySketch[sketch(frozen(name))]; equalFold(name, word) {
		return word
	}
	return ""
}

var notableNames = strings.Fields("a svg xmp area base meta frame style title iframe script noembed noframes template textarea plaintext")

var notableBySketch = func() (table [256]string) {
	for _, name := range notableNames {
		if table[sketch(name)] != "" {
			panic("dom: two notable names have one sketch")
		}
		table[sketch(name)] = name
	}
	return table
}()

func (s *scanner) endTag(b []byte, i int) int {
	nameEnd := skipTo(b, i, endsName)
	if s.svg > 0 && equalFold(b[i:nameEnd], "svg") {
		s.svg--
	} else if s.template > 0 && equalFold(b[i:nameEnd], "template") {
		s.template--
	}
	return skipAttrs(b, nameEnd)
}

func (s *scanner) startTag(b []byte, i int) int {
	nameEnd := skipTo(b, i, endsName)
	name := notable(b[i:nameEnd])
	if name == "" {
		return skipAttrs(b, nameEnd)
	}
	attrs, end, selfClosing := readAttrs(b, nameEnd, make([]rawAttr, 0, 6))
	if end < 0 {
		return end
	}
	if s.template == 0 {
		s.element(name, attrs)
	}
	if selfClosing && (s.svg > 0 || name == "svg") {
		return end // only foreign elements close themselves
	}
	switch name {
	case "svg":
		s.svg++
	case "template":
		s.template++
	case "script":
		return skipScript(b, end)
	case "plaintext":
		return len(b)
	case "title":
		textEnd := skipRawText(b, end, name)
		if !s.hasTitle && s.svg == 0 && s.template == 0 {
			title := strings.ReplaceAll(decoded(b[end:textEnd]), "\x00", "\uFFFD")
			s.hasTitle, s.out.Title = true, collapse(title, isHTMLSpace)
		}
		return textEnd
	case "iframe", "noembed", "noframes", "style", "textarea", "xmp":
		return skipRawText(b, end, name)
	}
	return end
}

// element takes what the outline needs from a tag's attributes.
func (s *scanner) element(name string, attrs []rawAttr) {
	switch name {
	case "a", "area":
		if href, ok := attrValue(attrs, "href"); ok {
			s.link(href)
		}
	case "frame", "iframe":
		if src, ok := attrValue(attrs, "src"); ok {
			s.link(src)
		}
	case "base":
		if href, ok := attrValue(attrs, "href"); ok && !s.hasBase {
			s.hasBase, s.out.Base = true, string(href)
		}
	case "meta":
		s.meta(attrs)
	}
}

func (s *scanner) meta(attrs []rawAttr) {
	content, _ := rawValue(attrs, "content") // few need it decoded
	if name, _ := attrValue(attrs, "name"); equalFold(name, "robots") || equalFold(name, "trawl") {
		s.out.NoFollow = s.out.NoFollow || SaysNoFollow(string(decodeAttr(content)))
	} else if equalFold(name, "referrer") {
		s.out.Referrer = string(decodeAttr(content))
	}
	if equiv, _ := attrValue(attrs, "http-equiv"); equalFold(equiv, "refresh") {
		if target := refreshTarget(decodeAttr(content)); len(target) > 0 {
			s.link(target)
		}
	}
}

func attrValue(attrs []rawAttr, key string) ([]byte, bool) {
	value, ok := rawValue(attrs, key)
	if !ok {
		return nil, false
	}
	return decodeAttr(value), true
}

func (s *scanner) link(ref []byte) {
	if s.links != nil && s.links.Add(frozen(ref)) && len(s.links.refs) > MaxLinks {
		s.out.TooMany = true
	}
}

// refreshTarget returns the URL in a refresh instruction such as
// "0; url='next.html'", by HTML's shared declarative refresh steps.
func refreshTarget(content []byte) []byte {
	content = content[skipSpace(content, 0):]
	rest := bytes.TrimLeft(content, "0123456789.")
	if len(rest) == len(content) || len(rest) == 0 || rest[0] != ';' && rest[0] != ',' && class[rest[0]]&space == 0 {
		return nil
	}
	i := skipSpace(rest, 0)
	if i < len(rest) && (rest[i] == ';' || rest[i] == ',') {
		i = skipSpace(rest, i+1)
	}
	if i+len("url") < len(rest) && equalFold(rest[i:i+len("url")], "url") {
		if eq := skipSpace(rest, i+len("url")); eq < len(rest) && rest[eq] == '=' {
			i = skipSpace(rest, eq+1)
		}
	}
	rest = rest[i:]
	if len(rest) > 0 && (rest[0] == '"' || rest[0] == '\'') {
		rest, _, _ = bytes.Cut(rest[1:], rest[:1])
	}
	return rest
}
