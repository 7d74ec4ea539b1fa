package pagination

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/unicode/norm"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/web/htmltree"
)

// cue is what a link's text and names say about where it leads.
type cue int

const (
	noCue       cue = iota
	previousCue     // "Previous page": in a blog, that can be the page of older posts
	moreCue         // "More"
	arrowCue        // "»"
	nextCue         // "Next"
	nextPageCue     // "Next page", "Older posts"
	otherCue        // "Next article", "Last", a carousel's button
)

// maxLabel is the most characters that a label of a pager has. A longer one is a title.
const maxLabel = 40

// words matches any of the alternatives as whole words. White space separates them,
// and "_" stands for a space.
func words(alternatives string) string {
	return `(?:^|[^\pL])(?:` + anyOf(alternatives) + `)(?:$|[^\pL])`
}

// anyOf matches any of the alternatives anywhere, for scripts without spaces.
func anyOf(alternatives string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(alternatives), "|"), "_", " ?")
}

var (
	nextWords = lazy.Regexp(words(`next older ältere continued forward weiter vor vorwärts n(ä|ae)chste[rs]? suivante?s? siguientes? següent
		próxim[ao]s? proxim[ao] seguinte avançar successiv[aoie] succ avanti prossim[ao] seguente volgende verder nästa næste neste seuraava
		następn[aey] dalej další ďalšia ďalej nasledujúca következő tovább următo\pL+ urmato\pL+ înainte sonraki ileri naprej naslednja sljedeća sledeća
		следующ\pL+ след далее дальше впер[её]д наступн\pL+ далі следваща напред επόμεν\pL+ επομεν\pL+ järgmine nākamā kitas toliau
		berikutnya selanjutnya seterusnya lanjut tiếp sau التالي التالية بعدی بعد הבא`) +
		`|` + anyOf(`下一?[个個] 往[后後] 向[后後] 次へ 次の ^次$ つぎ 進む 다음 ถัดไป ต่อไป अगल आगे`))
	nextPageWords = lazy.Regexp(words(`next_(page|results|\d+) (older|previous|earlier|next)_(posts|entries|articles|stories)
		n(ä|ae)chste_seite ältere_(beiträge|artikel|einträge) page_suivante plus_anciens p[áa]gina_(siguiente|seguinte|successiva) (siguiente|pr[óo]xima)_p[áa]gina
		entradas_(antiguas|anteriores) mais_antig[ao]s meno_recenti volgende_pagina oudere_berichten następna_strona starsze_wpisy следующая_страница trang_(sau|tiếp)`) +
		`|` + anyOf(`[下后後]_一?_[页頁] [较較更][早旧舊]的?(文章|帖子) [早先][期前]文章 次の?ページ 次の?頁 次の_\d+_件 前_\d+_日分 (過去|以前)の(投稿|記事) 古い(投稿|記事) 다음_페이지 หน้าถัดไป`))
	moreWords = lazy.Regexp(words(`more mehr plus más mais altri meer więcej ещ[её]`) +
		`|` + anyOf(`更多 もっと さらに 더_보기`))
	previousWords = lazy.Regexp(words(`prev previous newer back zurück vorherige précédente?s? anterior(es)? precedente vorige предыдущ\pL+ назад`) +
		`|` + anyOf(`[上前]一?[页頁] 前へ 前の 이전`))
	// otherWords name the next of something that is no page, or the last page.
	otherWords = lazy.Regexp(words(`next_(post|article|story|entry|product|item|image|photo|picture|slide|video|topic|thread|chapter|lesson|step|day|week|month|year|event|project)
		n(ä|ae)chste[rs]_\pL+ (article|sujet|produit|billet|mois)_suivant (entrada|artículo|tema)_siguiente articolo_successivo volgend_\pL+
		(older|newer)_post read_more last letzte ende derni[eè]re? fin [úu]ltim[ao] laatste ostatnia последняя конец`) +
		`|` + anyOf(`下一?[篇条條章张張则則题題月周週步] 下[个個一]+(月|主[题題]|商品|产品) [尾末][页頁] 最[后後] 最終 次の(記事|投稿|商品|画像|写真|月|週|日|話|章) 다음_(글|기사|달) 마지막`))

	arrows = lazy.Regexp(`^[>›»→⇒⟩〉》▶►▸❯➔➜⟶≫]{1,2}$|^-+>$`)

	// The names of elements are matched as names returns them.
	nextNames       = lazy.Regexp(`next|\bnxt\b|\bolder\b|\bforward\b|\bsuivant|\bweiter\b`)
	arrowNames      = lazy.Regexp(`(arrow|chevron|angle|caret|icon) ?right|right ?arrow`)
	moreNames       = lazy.Regexp(`(load|show|view) ?more|\bmore ?(link|button|btn)\b`)
	lastNames       = lazy.Regexp(`\b(last|end)\b|lastpage`)
	paginationNames = lazy.Regexp(`pagina|pager|paging|page ?(nav|link|num|list|bar|box)|\bpages?\b|\bpgs?\b|fenye|posts navigation`)
	otherNames      = lazy.Regexp(`carousel|slide|swiper|slick|\bowl\b|lightbox|calendar|datepicker|\bpost nav|next ?(post|article|product)\b|\b(post|article) next|nav (single|post)\b`)
)

// readCue reads a link's labels and, if they say nothing, the names of its elements.
func readCue(l link) cue {
	for _, element := range ancestors(l.node, 4) {
		if name := names(element); otherNames().MatchString(name) && !inPagination(l.node) {
			return otherCue
		}
	}
	if _, numbered := pageNumber(l.text); numbered {
		return noCue
	}
	said := noCue
	for _, label := range labels(l) {
		said = max(said, labelCue(label))
	}
	if said >= nextCue {
		return said
	}
	if utf8.RuneCountInString(l.text) > maxLabel {
		return noCue
	}
	return max(said, nameCue(l.node))
}

func labelCue(label string) cue {
	if utf8.RuneCountInString(label) > maxLabel {
		return noCue
	}
	label = strings.ToLower(norm.NFKC.String(strings.TrimSpace(label)))
	switch {
	case otherWords().MatchString(label):
		return otherCue
	case nextPageWords().MatchString(label):
		return nextPageCue
	case previousWords().MatchString(label):
		return previousCue
	case len(strings.Fields(label)) > 4:
		return noCue
	case nextWords().MatchString(label):
		return nextCue
	case arrows().MatchString(strings.ReplaceAll(label, " ", "")):
		return arrowCue
	case moreWords().MatchString(label):
		return moreCue
	}
	return noCue
}

// labels returns the texts that a reader or a screen reader gets for a link.
func labels(l link) []string {
	found := []string{l.text, htmltree.Attr(l.node, "title"), htmltree.Attr(l.node, "aria-label")}
	for _, inner := range icons(l.node) {
		found = append(found, htmltree.Attr(inner, "alt"), htmltree.Attr(inner, "title"), htmltree.Attr(inner, "aria-label"))
	}
	return found
}

// icons returns the first few elements inside a link.
func icons(n *html.Node) (found []*html.Node) {
	for inner := range n.Descendants() {
		if inner.Type == html.ElementNode {
			found = append(found, inner)
		}
		if len(found) == 4 {
			break
		}
	}
	return found
}

func nameCue(n *html.Node) cue {
	name := htmltree.Attr(n, "rel")
	for _, element := range append(wrappers(n), icons(n)...) {
		source := htmltree.Attr(element, "src")
		name += " " + names(element) + " " + splitWords(source[strings.LastIndexByte(source, '/')+1:])
	}
	switch {
	case nextNames().MatchString(name) && !strings.Contains(name, "prev"):
		return nextCue
	case lastNames().MatchString(name):
		return noCue
	case arrowNames().MatchString(name):
		return arrowCue
	case moreNames().MatchString(name):
		return moreCue
	}
	return noCue
}

// wrappers returns n, and the nearest elements around it that contain no other element.
func wrappers(n *html.Node) []*html.Node {
	found := []*html.Node{n}
	for _, parent := range ancestors(n.Parent, 2) {
		for child := range parent.ChildNodes() {
			if child.Type == html.ElementNode && child != found[len(found)-1] {
				return found
			}
		}
		found = append(found, parent)
	}
	return found
}

// inPagination reports whether an element near n is named as a pager is.
func inPagination(n *html.Node) bool {
	for _, element := range ancestors(n, 4) {
		if paginationNames().MatchString(names(element)) {
			return true
		}
	}
	return false
}

// names returns the words in the attributes that name an element.
func names(n *html.Node) string {
	return splitWords(htmltree.Attr(n, "class") + " " + htmltree.Attr(n, "id") + " " + htmltree.Attr(n, "data-testid"))
}

// splitWords turns "pagerNext btn_2" into "pager next btn 2".
func splitWords(name string) string {
	var out strings.Builder
	previous := ' '
	for _, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			r = ' '
		}
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			out.WriteByte(' ')
		}
		if r != ' ' || previous != ' ' {
			out.WriteRune(unicode.ToLower(r))
		}
		previous = r
	}
	return out.String()
}
