package metadata

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/lib/plaintext"
	"github.com/trawl/trawl/internal/web/htmltree"
)

const maxAuthors = 100

var authorMetas = []string{
	"article:author", "author", "parsely-author", "sailthru.author", "dc.creator", "dcterms.creator", "og:article:author", "og:author",
	"cxenseparse:author", "byl",
}

// The labels before an author's name, in lower case.
var (
	// nounLabels mean "author", and need a colon or an element of their own.
	nounLabels = strings.Fields(`author authors autor autorin autoren autora autores autorka autorius auteur auteure auteurs autore autrice
		text texte texto tekst teksti szerző yazar forfatter автор авторы автори текст words contributor contributors`)
	// byLabels mean "by". Other words may come first only if the last is among writingVerbs.
	byLabels     = strings.Fields(`by von par por di da door av af przez oleh`)
	writingVerbs = strings.Fields(`written posted published text story words article authored created started reporting
		geschrieben verfasst artikel beitrag kommentar écrit publié rédigé posté escrito publicado scritto pubblicato geschreven skrevet skrivet`)
)

const cjkLabels = `作者|撰文|撰稿人?|[记記]者|執筆者?|著者|筆者|ライター|投稿者|글`

var (
	cjkLabel = lazy.Regexp(`(?:` + cjkLabels + `)(?:\s*[:：/／|｜丨]\s*|\s+)|(?:^|[\s(（【])文\s*[:：/／|｜丨=＝]\s*`)
	// reporter is how a Chinese news story names its writer in its first words: 本报讯（记者 王帆）.
	reporter = lazy.Regexp(`^[^。]{0,30}[(（][^()（）。]{0,10}[记記]者\s*([^()（）]{2,20})[)）]`)
)

// author returns the names of the page's authors, from the most trusted source that has any.
func (p *page) author(b byline, isDated bool) string {
	sites := p.siteKeys()
	declared := p.structuredAuthor(b)
	if declared != "" && !slices.Contains(sites, key(declared)) {
		return declared
	}
	// A site that declares itself as the author may show the name of a person.
	if name := b.labelledAuthor(); name != "" {
		return name
	}
	if !isDated && !p.isArticle(b) {
		return declared
	}
	if name := p.metaAuthor(sites); name != "" {
		return name
	}
	if name := b.markedAuthor(); name != "" {
		return name
	}
	return cmp.Or(declared, p.onlyAuthor(b))
}

// structuredAuthor returns the authors in JSON-LD, a paper's citation or microdata.
func (p *page) structuredAuthor(b byline) string {
	for _, value := range p.subject.values(media, "author", "creator") {
		if names := joinNames(p.subject.names(value)); names != "" {
			return names
		}
	}
	if names := joinNames(citedNames(p.citations)); names != "" {
		return names
	}
	return CleanName(propertyName(first(p.ownProperties(b, "author"))))
}

// metaAuthor returns the author in a <meta>, unless that is the site, its software or an editor.
func (p *page) metaAuthor(sites []string) string {
	generator, _, _ := strings.Cut(p.metas["generator"], " ")
	names := p.meta(authorMetas...)
	for _, value := range p.subject.values(webPage, "author") {
		names = append(names, joinNames(p.subject.names(value)))
	}
	for _, name := range names {
		name = CleanName(name)
		isSoftware := generator != "" && strings.HasPrefix(name, generator)
		if name != "" && !isSoftware && !slices.Contains(sites, key(name)) && !p.isEditor(name) {
			return name
		}
	}
	return ""
}

// isEditor reports whether the page credits a name as its editor. Chinese publishing systems
// declare the person who uploaded a text as its author.
func (p *page) isEditor(name string) bool {
	return strings.ContainsFunc(name, plaintext.IsCJK) && slices.ContainsFunc(p.lines, func(l line) bool {
		if l.size >= paragraphSize || !slices.ContainsFunc(l.pieces, func(n *html.Node) bool { return strings.Contains(n.Data, name) }) {
			return false
		}
		return containsAny(key(l.text()), "编辑"+name, "責編"+name, "责编"+name, "編輯"+name)
	})
}

// onlyAuthor returns a name that is labelled as the author's anywhere on the page, if no other is.
func (p *page) onlyAuthor(b byline) (found string) {
	mayHaveLabel := func(l *line) bool {
		text := strings.TrimSpace(l.pieces[0].Data)
		return containsAny(text, "作者", "撰文", "執筆") ||
			containsAny(strings.ToLower(text[:min(len(text), 12)]), "author", "autor", "auteur", "written by", "text by", "words by")
	}
	for l := range p.distantLines(b, mayHaveLabel) {
		name := l.labelledAuthor()
		if found != "" && name != "" && name != found {
			return ""
		}
		found = cmp.Or(found, name)
	}
	return found
}

// citedNames turns each "Lee, Ann" into "Ann Lee".
func citedNames(names []string) (turned []string) {
	for _, name := range names {
		family, given, _ := strings.Cut(name, ",")
		turned = append(turned, given+" "+family)
	}
	return turned
}

// propertyName returns the name of the person that a microdata property gives.
func propertyName(property *html.Node) string {
	if property == nil {
		return ""
	}
	for n := range property.Descendants() {
		if htmltree.TrimmedAttr(n, "itemprop") == "name" {
			return propertyText(n)
		}
	}
	return shownName(propertyText(property))
}

// labelledAuthor returns the name that follows a label such as "By" or "作者：".
func (b *byline) labelledAuthor() string {
	for _, l := range b.lines {
		if name := l.labelledAuthor(); name != "" {
			return name
		}
	}
	if strings.Contains(b.opening, "者") {
		if match := reporter().FindStringSubmatch(b.opening); match != nil {
			return shownName(match[1])
		}
	}
	return ""
}

func (l *bylineLine) labelledAuthor() string {
	rest, found := cutAuthorLabel(l.text)
	holder := l.line
	if found && rest == "" && l.next != nil {
		rest, holder = l.next.parts(), l.next
	}
	if name := shownName(rest); isProperName(name) || holder.linksToUser(name) {
		return name
	}
	return ""
}

// cutAuthorLabel returns the text after a line's label for the author, if it has one.
func cutAuthorLabel(text string) (rest string, found bool) {
	if strings.ContainsFunc(text, plaintext.IsCJK) {
		at := cjkLabel().FindStringIndex(text)
		if at == nil || isOtherCredit(text[:at[0]]) {
			return "", false
		}
		return text[at[1]:], true
	}
	var previous string // word
	for rest = text; rest != ""; {
		start := strings.TrimLeftFunc(rest, func(r rune) bool { return !unicode.IsLetter(r) })
		rest = strings.TrimLeftFunc(start, unicode.IsLetter)
		before, word := text[:len(text)-len(start)], strings.ToLower(start[:len(start)-len(rest)])
		if isAuthorLabel(word, previous, before, rest) && !isOtherCredit(before) {
			return strings.TrimLeft(rest, " \t:"), true
		}
		previous = word
	}
	return "", false
}

// isAuthorLabel reports whether a word is a label, given the word and the text before it, and
// the text after it.
func isAuthorLabel(word, previous, before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, " "))
	startsPart := before == "" || strings.ContainsRune("\t|·•/,–—-"+digits, last)
	isOption := strings.HasSuffix(before, "-") && !strings.HasPrefix(after, ":") // such as --author
	if slices.Contains(nounLabels, word) && !isOption {
		after = strings.TrimLeft(after, " ")
		if startsPart && (after == "" || after[0] == ':' || after[0] == '\t') {
			return true
		}
	}
	isWhole := after == "" || strings.IndexByte(" \t:", after[0]) >= 0
	return slices.Contains(byLabels, word) && isWhole && (startsPart && word != "da" || slices.Contains(writingVerbs, previous))
}

// isOtherCredit reports whether the text before a name credits work other than writing.
func isOtherCredit(before string) bool {
	before = strings.ToLower(before[max(0, len(before)-20):])
	return containsAny(before, "photo", "foto", "image", "bild", "illustr", "review", "edited", "check", "powered", "sort", "cited", "copyright", "摄", "攝", "只看")
}

// markedAuthor returns the text of the nearest element whose markup says that it is the author.
func (b *byline) markedAuthor() string {
	for _, l := range b.lines {
		before := l.previous
		for _, piece := range l.pieces {
			marked := closest(piece, 3, isAuthorElement)
			if marked != nil && !contains(marked, b.headline) && !isOtherCredit(before) {
				name := shownName(piece.Data)
				if isProperName(name) || l.linksToUser(name) {
					return name
				}
			}
			before = piece.Data
		}
	}
	return ""
}

func isAuthorElement(n *html.Node) bool {
	isProfileLink := containsAny(htmltree.TrimmedAttr(n, "href"), "/author/", "/authors/", "/autor/", "/autoren/", "/auteur/", "/autore/", "/staff/", "/journalist",
		"/contributor", "/profile/", "/profiles/", "/user/", "/users/", "/user-", "/members/", "/member/", "/u/", "uid=", "uid-")
	return isProfileLink || isMarked(n, "author", "byline", "autor", "auteur", "writer", "username", "user-name", "nickname", "creator")
}
