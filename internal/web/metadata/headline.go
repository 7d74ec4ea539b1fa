package metadata

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/lib/plaintext"
)

const (
	maxHeadline = 500 // bytes
	maxParts    = 8   // of a title, that each line is compared with
	noLine      = -1
)

// titleSeparators divide a title into the headline, sections and the site's name.
var titleSeparators = []string{
	" | ", " - ", " – ", " — ", " · ", " • ", " » ", " « ", " › ", " > ", " / ", " ~ ", " :: ", " -- ", " ｜ ", " |", "| ", "|", "｜", "--", "——", "_",
}

// titles are the forms of its title that a page declares.
type titles struct {
	texts []string // without the site's name, the most trusted first
	keys  []string // of the texts
	whole []string // the keys of the titles as they are declared
	sites []string // the keys of the site's names
	heads []string // the keys of what comes before each separator of a title
	tails []string // the keys of the last parts of titles that have several
	inner []string // the keys of the parts between the first and the last

	topHeadings  int  // how many the page has, apart from its logo
	showsProject bool // one of them is the middle of a title
}

// headline returns the page's headline and the index of the line that shows it, or noLine.
// That line is the one that agrees best with the declared titles and looks most like a heading.
func (p *page) headline() (text string, index int) {
	declared := p.titles()
	index = noLine
	var best float64
	for i := range p.lines {
		if p.lines[i].isTopHeading() && !isLogo(&p.lines[i]) {
			declared.topHeadings++
			declared.showsProject = declared.showsProject || declared.isProject(key(p.lines[i].text()))
		}
	}
	for i := range p.lines {
		l := &p.lines[i]
		if l.size > maxHeadline || !l.isTopHeading() && !declared.mayInclude(l) {
			continue
		}
		if score := declared.score(l); score > best {
			best, index = score, i
		}
	}
	if index == noLine && p.diaryDate() != "" && findDate(first(declared.texts)) != nil {
		return p.diaryHeadline()
	}
	if index == noLine {
		return first(declared.texts), noLine
	}
	return declared.withoutExtras(&p.lines[index]), index
}

func (p *page) titles() *titles {
	t := &titles{sites: p.siteKeys()}
	all := slices.Concat(p.subject.texts(media, "headline"), p.meta("articletitle", "citation_title", "og:title", "twitter:title"), []string{p.title})
	siteSuffix := " [" + p.bannerText() + "]"
	for _, title := range slices.Compact(all) {
		if len(title) > 2*maxHeadline {
			continue
		}
		title = collapse(html.UnescapeString(title))
		title = strings.TrimSuffix(title, siteSuffix)
		t.addParts(title)
		text := t.withoutSite(title)
		if textKey := key(text); textKey != "" {
			t.texts, t.keys, t.whole = append(t.texts, text), append(t.keys, textKey), append(t.whole, key(title))
		}
	}
	// Some sites give every page their own name as og:title.
	if i := slices.IndexFunc(t.keys, func(k string) bool { return !t.isSite(k) }); i > 0 {
		t.texts, t.keys, t.whole = t.texts[i:], t.keys[i:], t.whole[i:]
	}
	return t
}

func (t *titles) addParts(title string) {
	cuts := separators(title)
	for i, cut := range cuts {
		if i >= maxParts && i+1 < len(cuts) {
			continue
		}
		t.heads = append(t.heads, key(title[:cut[0]]))
		if i+1 < len(cuts) {
			t.inner = append(t.inner, key(title[cut[1]:cuts[i+1][0]]))
		} else {
			t.tails = append(t.tails, key(title[cut[1]:]))
		}
	}
}

func (p *page) siteKeys() (keys []string) {
	names := p.meta("og:site_name", "sitename")
	// Some themes give each page's title as the name of the application.
	if name := p.metas["application-name"]; len(names) == 0 || name != p.metas["og:title"] {
		names = append(names, name)
	}
	domain := p.url.Site()
	label, _, _ := strings.Cut(domain, ".")
	for _, name := range slices.Concat(names, p.subject.siteNames(), []string{domain, label}) {
		if nameKey := key(name); nameKey != "" {
			keys = append(keys, nameKey)
		}
	}
	return keys
}

// cjkSiteName is a name that ends in "net", "news", "forum", "blog" or the like.
var cjkSiteName = lazy.Regexp(`^\pL{1,8}(?:网|網|网站|日报|晚报|新闻|新聞|论坛|論壇|博客|社区|ニュース)$`)

func (t *titles) isSite(textKey string) bool {
	return slices.Contains(t.sites, textKey) || slices.Contains(t.sites, strings.TrimPrefix(textKey, "the")) ||
		textKey >= "\u2E80" && cjkSiteName().MatchString(textKey)
}

// isProject reports whether a text is the middle of a title such as "Headline - Project - Site".
func (t *titles) isProject(textKey string) bool {
	return slices.Contains(t.inner, textKey) && !slices.Contains(t.keys, textKey)
}

func (t *titles) namesSite(text string) bool {
	textKey := key(text)
	return t.isSite(textKey) || slices.ContainsFunc(t.sites, func(site string) bool { return len(site) > 3 && strings.Contains(textKey, site) })
}

// withoutSite removes the site's name and the sections from a title.
func (t *titles) withoutSite(title string) string {
	cuts := separators(title)
	if len(cuts) == 0 {
		return title
	}
	head, rest := title[:cuts[0][0]], title[cuts[0][1]:]
	if head == "" || t.isSite(key(head)) && !t.isSite(key(rest)) {
		return t.withoutSite(rest)
	}
	for _, cut := range slices.Backward(cuts) {
		head, separator, tail := title[:cut[0]], title[cut[0]:cut[1]], title[cut[1]:]
		// A dash may also join the two halves of a headline.
		isDash := strings.Contains(separator, " ") && !strings.ContainsAny(separator, "|｜»") || separator == "——"
		isName := len(tail) < len(head) && (!isDash || strings.Count(tail, " ") < 3 && len(tail) < 25)
		if !isName && !t.namesSite(tail) {
			break
		}
		title = head
	}
	return title
}

// separators returns where a title is divided. Chinese titles also use a bare hyphen.
func separators(title string) (cuts [][]int) {
	for at := 0; at < len(title); at++ {
		if lower := title[at] | 0x20; 'a' <= lower && lower <= 'z' {
			continue
		}
		i := slices.IndexFunc(titleSeparators, func(separator string) bool { return strings.HasPrefix(title[at:], separator) })
		if i >= 0 && (title[at] != '_' || isBesideCJK(title, at)) {
			cuts = append(cuts, []int{at, at + len(titleSeparators[i])})
			at += len(titleSeparators[i]) - 1
		}
	}
	if hyphen := strings.LastIndexByte(title, '-'); len(cuts) == 0 && hyphen >= 0 && isBesideCJK(title, hyphen) {
		cuts = append(cuts, []int{hyphen, hyphen + 1})
	}
	return cuts
}

func isBesideCJK(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at+1:])
	return !unicode.IsDigit(after) && (before >= 0x2E80 && before != utf8.RuneError || plaintext.IsCJK(after))
}

// mayInclude is a quick test of whether a line could be most of a declared title.
func (t *titles) mayInclude(l *line) bool {
	if t.showsProject && l.heading != nil {
		return true
	}
	text := strings.TrimSpace(l.pieces[0].Data)
	for _, title := range t.texts {
		if l.size*4 < len(title) || l.size > 2*len(title) {
			continue
		}
		if l.heading != nil || strings.Contains(title, text[:min(len(text), 9)]) {
			return true
		}
	}
	return false
}

// score says how likely a line is the headline. It is 0 if it cannot be.
func (t *titles) score(l *line) float64 {
	text := l.text()
	lineKey := key(text)
	if lineKey == "" {
		return 0
	}
	score := t.agreement(lineKey)
	isTop := l.isTopHeading()
	if isTop {
		score = max(score, t.sharedWords(text))
	}
	isUnrelated := score < 0.3 && len(t.texts) > 0
	switch {
	case t.isCutOff(text, lineKey):
		return 0
	case isTop && (t.isSite(lineKey) || isLogo(l)):
		if lineKey != first(t.keys) && lineKey != first(t.whole) {
			return 0
		}
		return 0.25
	case isTop && slices.Contains(t.tails, lineKey): // the site's name, unless a title starts with that
		return 0.6
	case isTop && isUnrelated && (l.isLink() || l.inMargin || t.isSection(lineKey) || t.topHeadings > 1):
		return 0
	case isTop && (isUnrelated || t.isProject(lineKey)):
		score = 0.6
	case isTop:
		score += 0.7
	case score < 0.6 || t.isSite(lineKey):
		return 0
	case (l.inMargin || l.isLink()) && !t.includes(lineKey): // such as the next part of a series
		return 0
	case l.heading != nil:
		score -= 0.1
	case closest(l.pieces[0], 2, func(n *html.Node) bool { return isMarked(n, "tit", "headline", "subject") }) != nil:
		score -= 0.2
	default:
		score -= 0.35
	}
	if l.isLink() {
		score -= 0.05
	}
	if l.inMargin {
		score -= 0.3
	}
	return score
}

// isCutOff reports whether a text is the start of a declared title, and an ellipsis.
func (t *titles) isCutOff(text, textKey string) bool {
	isLonger := func(title string) bool { return len(title) > len(textKey) && strings.HasPrefix(title, textKey) }
	hasEllipsis := strings.HasSuffix(text, "...") || strings.HasSuffix(text, "…")
	return hasEllipsis && !slices.Contains(t.texts, text) && slices.ContainsFunc(t.keys, isLonger)
}

// includes reports whether a text is all or a part of a declared title.
func (t *titles) includes(textKey string) bool {
	return slices.ContainsFunc(t.whole, func(whole string) bool { return strings.Contains(whole, textKey) })
}

// agreement returns the largest share, from 0 to 1, that a text has in common with a title.
func (t *titles) agreement(textKey string) (best float64) {
	for i, title := range t.keys {
		shorter, longer := min(len(title), len(textKey)), max(len(title), len(textKey))
		switch {
		case textKey == t.whole[i]:
			return 1
		case slices.Contains(t.heads, textKey) && (len(textKey)*3 > len(title) || t.showsProject):
			best = max(best, 0.9, float64(shorter)/float64(longer))
		case strings.Contains(title, textKey), strings.Contains(textKey, title):
			best = max(best, float64(shorter)/float64(longer))
		case strings.HasPrefix(t.whole[i], textKey):
			best = max(best, 0.6)
		default:
			best = max(best, float64(commonEnds(title, textKey))/float64(longer))
		}
	}
	// A label such as "Bug #12:" may come before a headline that has a separator in it.
	for _, head := range t.heads {
		if len(textKey) > len(first(t.keys)) && strings.HasSuffix(head, textKey) {
			best = max(best, 0.9*float64(len(textKey))/float64(len(head)))
		}
	}
	return best
}

// sharedWords is agreement for a title that says the same in other words, as sites write
// them for search engines.
func (t *titles) sharedWords(text string) (best float64) {
	words := strings.Fields(text)
	for _, title := range t.keys {
		shared := 0
		for _, word := range words {
			if word = key(word); len(word) > 3 && strings.Contains(title, word) {
				shared += len(word)
			}
		}
		best = max(best, min(0.8, float64(shared)/float64(min(len(title), max(len(text), 20)))))
	}
	return best
}

// commonEnds returns how many bytes two texts share at their start and their end.
func commonEnds(a, b string) int {
	shorter := min(len(a), len(b))
	var head, tail int
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head + tail
}

// isSection reports whether a text is in a part of a title that is not the headline.
func (t *titles) isSection(textKey string) bool {
	for i, whole := range t.whole {
		if strings.Contains(strings.Replace(whole, t.keys[i], "", 1), textKey) {
			return true
		}
	}
	return false
}

// withoutExtras returns the text of a headline's line. If only a part of its markup is a
// declared title, the rest is a label, a button or a subtitle.
func (t *titles) withoutExtras(l *line) string {
	if last := len(l.pieces) - 1; last > 0 && strings.Contains("¶#§🔗", strings.TrimSpace(l.pieces[last].Data)) { // a link to the heading
		l = &line{pieces: l.pieces[:last], size: l.size}
	}
	text := l.text()
	textKey := key(text)
	// A style sheet may be all that separates a label from the headline.
	if i := slices.Index(t.keys, textKey); i >= 0 && len(l.pieces) > 1 {
		return t.texts[i]
	}
	if i := slices.Index(t.whole, textKey); i >= 0 {
		if len(t.texts[i]) < len(text) && t.namesSite(strings.Replace(text, t.texts[i], "", 1)) {
			return t.texts[i]
		}
		return text
	}
	for _, piece := range l.pieces {
		if len(piece.Data)*2 > l.size && slices.Contains(t.keys, key(piece.Data)) {
			return collapse(piece.Data)
		}
	}
	return text
}
