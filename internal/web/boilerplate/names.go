package boilerplate

import (
	"math/bits"
	"strings"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A name is what an element's tag, class, id or role says that it is.
type name uint8

const (
	mainTag name = iota
	articleTag
	navTag
	headerTag
	footerTag
	asideTag
	formTag
	figureTag
	quoteTag
	tableTag
	listTag
	definitionTag
	codeTag
	linkTag
	controlTag
	noscriptTag
	articleBodyName
	articleName
	contentName
	textName
	titleName
	leadName
	menuName
	headerName
	footerName
	sidebarName
	relatedName
	commentName
	forumName
	userName
	signatureName
	bylineName
	tagName
	shareName
	adName
	signupName
	dialogName
	captionName
	teaserName
	listName
	controlName
	hiddenName
	contentsName
	questionName
	productName
	reviewName
	referenceName
	legalName
	quoteName
	nameCount
)

// names is a set of them.
type names uint64

func (s names) has(n name) bool { return s&(1<<n) != 0 }

func (s names) all(yield func(name) bool) {
	for s != 0 && yield(name(bits.TrailingZeros64(uint64(s)))) {
		s &= s - 1
	}
}

// boilerplateNames are those that leave little doubt.
const boilerplateNames = 1<<navTag | 1<<footerTag | 1<<formTag | 1<<controlTag | 1<<noscriptTag | 1<<footerName | 1<<sidebarName | 1<<relatedName |
	1<<commentName | 1<<shareName | 1<<adName | 1<<signupName | 1<<dialogName | 1<<teaserName | 1<<hiddenName

// nameWords has, for each name, the words that sites use for it. The first is the feature's label.
var nameWords = [nameCount]string{
	mainTag: "<main>", articleTag: "<article>", navTag: "<nav>", headerTag: "<header>", footerTag: "<footer>", asideTag: "<aside>",
	formTag: "<form>", figureTag: "<figure>", quoteTag: "<blockquote>", tableTag: "<table>", listTag: "<li>", definitionTag: "<dl>",
	codeTag: "<pre>", linkTag: "<a>", controlTag: "<button>", noscriptTag: "<noscript>", articleBodyName: "articleBody",

	articleName:   "article artikel articulo articolo entry story post blog news detail details zhengwen beitrag kiji art arti artibody",
	contentName:   "content contents main body inhalt contenu contenido contenuto conteudo con cont cnt neirong honbun primary",
	textName:      "text txt texte texto testo prose rich richtext wysiwyg markdown paragraph editor rte description desc zoom cooked",
	titleName:     "title headline heading titel titre titulo tit subject",
	leadName:      "lead intro standfirst subtitle subheadline dek summary abstract chapo vorspann zhaiyao",
	menuName:      "menu nav navi navbar navigation navheader navfooter topnav subnav sidenav mainnav menubar megamenu dropdown breadcrumb breadcrumbs crumb crumbs bread pager pagination paging pagenav prev previous next daohang weizhi position location topbar skip",
	headerName:    "header head masthead banner hero top logo hd kopf",
	footerName:    "footer foot bottom contentinfo colophon ft fuss",
	sidebarName:   "sidebar side aside widget widgets rail secondary complementary right sider",
	relatedName:   "related recommend recommended recommendations recirc similar popular trending hot rank ranking more latest recent suggested also upsell xiangguan tuijian relate relation rel kanren mehr",
	commentName:   "comment comments commentlist kommentar kommentare commentaire commentaires comentario comentarios commenti respond disqus pinglun cmt trackback pingback",
	forumName:     "forum thread topic message reply replies answer answers discussion postbody postcontent postbit msg bbs floor",
	userName:      "user username avatar profile member poster badge reputation rep userinfo postprofile",
	signatureName: "signature sig sign",
	bylineName:    "byline meta author autor auteur bio date time datum published posted timestamp dateline info source origin laiyuan edited",
	tagName:       "tags tag category categories keywords topics taxonomy label labels terms schlagworte",
	shareName:     "share sharing social follow like likes vote votes reaction reactions print bookmark sharedaddy fenxiang sns qrcode ewm teilen",
	adName:        "ad ads adv advert advertisement advertising adsbygoogle sponsor sponsored promo promotion werbung anzeige pub publicidad gg affiliate",
	signupName:    "newsletter subscribe subscription signup register login cta paywall donate optin contact abo membership",
	dialogName:    "dialog alertdialog modal popup overlay cookie cookies consent gdpr cmp drawer offcanvas tooltip popover toast cart",
	captionName:   "caption credit credits figure gallery photo image img picture media video player bild",
	teaserName:    "teaser card cards excerpt tile thumb thumbnail preview carousel slider slide swiper",
	listName:      "list item items grid results result listing feed loop",
	controlName:   "button btn toolbar tools actions action controls search filter filters facet sort form select option options tabs feedback",
	hiddenName:    "hidden hide sr reader visually invisible none mobile noprint",
	contentsName:  "toc toctree outline anchor index",
	questionName:  "faq faqs accordion question collapse toggle",
	productName:   "product products price spec specs specification features pdp sku recipe ingredients",
	reviewName:    "review reviews rating testimonial testimonials",
	referenceName: "footnote footnotes reference references citation bibliography note notes admonition callout",
	legalName:     "copyright disclaimer disclosure legal notice statement shengming banquan",
	quoteName:     "quote pullquote blockquote quoted embed tweet twitter instagram",
}

var nameOfWord = sync.OnceValue(func() map[string]names {
	byWord := map[string]names{}
	for kind, words := range nameWords {
		for word := range strings.FieldsSeq(words) {
			byWord[word] |= 1 << kind
		}
	}
	return byWord
})

// nameReader reads the names of elements. It caches what each class means.
type nameReader map[string]names

func (r nameReader) read(n *html.Node) names {
	found := namesOfTag(n.DataAtom)
	if n.DataAtom == 0 {
		found = r.class(n.Data) // a custom element, such as <site-footer>
	}
	for _, a := range n.Attr {
		switch a.Key {
		case "role":
			found |= namesOfRole(a.Val) | r.class(a.Val)
		case "id":
			// A long id is often made from a heading, and says what the text is about.
			if n.DataAtom != atom.Section && strings.Count(a.Val, "-") < 3 {
				found |= r.class(a.Val)
			}
		case "class", "itemprop", "data-testid", "data-component":
			found |= r.classes(a.Val)
		}
	}
	return found
}

func namesOfTag(tag atom.Atom) names {
	switch tag {
	case atom.Main:
		return 1 << mainTag
	case atom.Article:
		return 1 << articleTag
	case atom.Nav:
		return 1 << navTag
	case atom.Header:
		return 1 << headerTag
	case atom.Footer:
		return 1 << footerTag
	case atom.Aside:
		return 1 << asideTag
	case atom.Form:
		return 1 << formTag
	case atom.Figure, atom.Figcaption:
		return 1 << figureTag
	case atom.Blockquote:
		return 1 << quoteTag
	case atom.Table:
		return 1 << tableTag
	case atom.Li:
		return 1 << listTag
	case atom.Dl:
		return 1 << definitionTag
	case atom.Pre, atom.Code:
		return 1 << codeTag
	case atom.A:
		return 1 << linkTag
	case atom.Button, atom.Label:
		return 1 << controlTag
	case atom.Noscript:
		return 1 << noscriptTag
	case atom.Time:
		return 1 << bylineName
	}
	return 0
}

func namesOfRole(role string) names {
	switch role {
	case "main":
		return 1 << mainTag
	case "navigation":
		return 1 << navTag
	case "contentinfo":
		return 1 << footerTag
	case "button":
		return 1 << controlTag
	}
	return 0
}

// classes reads a list of classes. The rows of a list repeat the same one.
func (r nameReader) classes(list string) names {
	if strings.IndexByte(list, ' ') < 0 {
		return r.class(list)
	}
	found, known := r[list]
	if known {
		return found
	}
	for class := range strings.FieldsSeq(list) {
		found |= r.class(class)
	}
	r.remember(list, found)
	return found
}

// remember copies the key, so that the cache does not keep a whole page in memory.
func (r nameReader) remember(key string, found names) {
	const maxKey = 300
	if len(key) <= maxKey {
		r[strings.Clone(key)] = found
	}
}

func (r nameReader) class(class string) names {
	found, known := r[class]
	if !known {
		found = namesOfClass(class)
		r.remember(class, found)
	}
	return found
}

// namesOfClass reads the words of one class, as in "site-nav" or "siteNav".
func namesOfClass(class string) (found names) {
	if len(class) > 100 || !namesPart(class) {
		return 0
	}
	start := 0
	for i := 0; i <= len(class); i++ {
		letter := i < len(class) && isASCIILetter(class[i])
		if letter && (i == start || class[i] >= 'a' || class[i-1] < 'a') {
			continue
		}
		found |= namesOfWord(strings.ToLower(class[start:i]))
		start = i
		if !letter {
			start++
		}
	}
	if found.has(articleName) && (found.has(contentName) || found.has(textName)) {
		found |= 1 << articleBodyName
	}
	return found
}

// namesPart reports false for a class that gives a state ("has-sidebar"), a
// subject ("category-news") or a style ("text-right").
func namesPart(class string) bool {
	first, _, more := strings.Cut(class, "-")
	switch first {
	case "has", "with", "no", "tag", "category", "text", "top", "right", "bottom", "items", "grid", "overflow", "justify", "bg", "align", "float", "pull":
		return !more
	}
	return !strings.ContainsAny(class, ":[")
}

func isASCIILetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

// namesOfWord also reads two words that are written as one, as in "articlebody".
func namesOfWord(word string) names {
	const shortest = 4
	byWord := nameOfWord()
	found := byWord[word]
	if found != 0 {
		return found
	}
	for i := shortest; i < len(word)-1; i++ {
		found |= byWord[word[:i]] | byWord[word[len(word)-i:]]
	}
	return found
}
