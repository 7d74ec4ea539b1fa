package metadata

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

const maxAuthors = 100

var authorMetas = []string{
	"author", "parsely-author", "sailthru.author", "dc.creator", "dcterms.creator", "article:author", "og:article:author", "og:author",
	"cxenseparse:author", "byl",
}

const (
	// nounLabels mean "author", and need a colon or an element of their own.
	nounLabels = `authors?|autor(?:in|en|a|es|ka|ius)?|auteure?s?|autore|autrice|text[eo]?|tekst|teksti|szerző|yazar|forfatter|автор[ыи]?|текст|words`
	// byLabels mean "by".
	byLabels = `(?:(?:written|posted|published|story|words|article|authored|created|started|reporting) )?by|(?:geschrieben |verfasst |ein (?:artikel|beitrag|kommentar) )?von` +
		`|(?:écrit |publié |rédigé |posté )?par|(?:escrito |publicado )?por|(?:scritto |pubblicato )da|di|(?:geschreven )?door|(?:skrevet |skrivet )?a[fv]|przez|oleh`
	cjkLabels = `作者|撰文|撰稿人?|[记記]者|執筆者?|著者|筆者|ライター|投稿者|글`
)

var (
	authorLabel = regexp.MustCompile(`(?i)(?:^|[\t|·•/,–—-] ?|\d )(?:(?:` + byLabels + `)(?:\s?:\s*|\s+|$)|(?:` + nounLabels + `)(?:\s?:\s*|\t|$))`)
	cjkLabel    = regexp.MustCompile(`(?:` + cjkLabels + `)(?:\s*[:：/／|｜丨]\s*|\s+)|(?:^|[\s(（【])文\s*[:：/／|｜丨=＝]\s*`)
	// reporter is how a Chinese news story names its writer in its first words: 本报讯（记者 王帆）.
	reporter = regexp.MustCompile(`^[^。]{0,30}[(（][^()（）。]{0,10}[记記]者\s*([^()（）]{2,20})[)）]`)
)

// author returns the names of the page's authors, from the most trusted source that has any.
// A page without a date is seldom an article, and its <meta> names the owner of the site.
func (p *page) author(b byline, isDated bool) string {
	for _, value := range p.subject.values(media, "author", "creator") {
		if names := joinNames(p.subject.names(value)); names != "" {
			return names
		}
	}
	if names := joinNames(citedNames(p.citations)); names != "" {
		return names
	}
	if names := joinNames([]string{propertyName(first(p.ownProperties(b, "author")))}); names != "" {
		return names
	}
	if name := b.labelledAuthor(); name != "" {
		return name
	}
	if isDated {
		if name := p.declaredAuthor(); name != "" {
			return name
		}
	}
	return b.markedAuthor(isDated)
}

// declaredAuthor returns the author in a <meta>, unless that is the site or its software.
func (p *page) declaredAuthor() string {
	sites := p.siteKeys()
	generator, _, _ := strings.Cut(p.metas["generator"], " ")
	names := p.meta(authorMetas...)
	for _, value := range p.subject.values(webPage, "author") {
		names = append(names, joinNames(p.subject.names(value)))
	}
	for _, name := range names {
		name = cleanName(name)
		isSoftware := generator != "" && strings.HasPrefix(name, generator)
		if name != "" && !isSoftware && !slices.Contains(sites, key(name)) {
			return name
		}
	}
	return ""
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
		if attr(n, "itemprop") == "name" {
			return propertyText(n)
		}
	}
	return shownName(propertyText(property))
}

// labelledAuthor returns the name that follows a label such as "By" or "作者：".
func (b *byline) labelledAuthor() string {
	for i, l := range b.lines {
		rest, found := cutAuthorLabel(l.text)
		if found && rest == "" && i+1 < len(b.lines) && b.lines[i+1].previous == l.text {
			rest = b.lines[i+1].text
		}
		if name := shownName(rest); name != "" && (isProperName(name) || l.linked > 0) {
			return name
		}
	}
	if strings.Contains(b.opening, "者") {
		if match := reporter.FindStringSubmatch(b.opening); match != nil {
			return shownName(match[1])
		}
	}
	return ""
}

// cutAuthorLabel returns the text after a line's label for the author, if it has one.
func cutAuthorLabel(text string) (rest string, found bool) {
	label := authorLabel
	if strings.ContainsFunc(text, isCJK) {
		label = cjkLabel
	}
	at := label.FindStringIndex(text)
	if at == nil || isOtherCredit(text[:at[0]]) {
		return "", false
	}
	return text[at[1]:], true
}

// isOtherCredit reports whether the text before a name credits work other than writing.
func isOtherCredit(before string) bool {
	before = strings.ToLower(before[max(0, len(before)-20):])
	return containsAny(before, "photo", "foto", "image", "bild", "illustr", "review", "edited", "check", "powered", "sort", "摄", "攝", "只看")
}

// markedAuthor returns the text of the nearest element whose markup says that it is the author.
func (b *byline) markedAuthor(isDated bool) string {
	isAuthor := func(n *html.Node) bool {
		return isMarked(n, "author", "byline", "autor", "auteur", "writer") || containsAny(attr(n, "href"), "/author/", "/authors/", "/autor/", "/auteur/") ||
			isDated && isMarked(n, "username", "user-name", "nickname", "poster", "creator")
	}
	for _, l := range b.lines {
		before := l.previous
		for _, piece := range l.pieces {
			marked := closest(piece, 3, isAuthor)
			if marked != nil && !contains(marked, b.headline) && !isOtherCredit(before) {
				name := shownName(piece.Data)
				if isProperName(name) || name != "" && l.linked > 0 && !strings.Contains(name, " ") {
					return name
				}
			}
			before = piece.Data
		}
	}
	return ""
}
