package metadata

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var (
	// publishedMetas name the date of publication, and vagueMetas some date of the page.
	publishedMetas = []string{
		"article:published_time", "og:article:published_time", "og:published_time", "article:published", "article:published_date",
		"citation_publication_date", "citation_date", "citation_online_date", "parsely-pub-date", "sailthru.date",
		"datepublished", "pubdate", "publishdate", "publish_date", "publish-date", "publishtime", "published_time", "published_at",
		"publication_date", "firstpublishedtime", "og:release_date", "news:published_time", "bytedance:published_time",
		"cxenseparse:recs:publishtime", "cxenseparse:publishtime", "dc.date.issued", "dcterms.issued",
	}
	vagueMetas = []string{"dc.date", "dcterms.date", "dcterms.created", "dc.date.created", "date", "og:time"}

	// The words before a date, in lower case, that say what kind of date it is.
	publishedLabels = []string{
		"publi", "posted", "written", "created", "asked", "veröffentlicht", "erstellt", "erschienen", "pubblicato", "geplaatst",
		"opublikowan", "dodano", "vydáno", "julkaistu", "опубликован", "опублікован",
		"发布", "發布", "發佈", "发表", "發表", "发稿", "公開", "投稿", "配信", "掲載", "発表", "입력", "등록",
	}
	updatedLabels = []string{
		"updat", "modifi", "edited", "revised", "reviewed", "aktuali", "geändert", "mis à jour", "mise à jour", "actuali", "atuali", "aggiorna",
		"bijgewerkt", "gewijzigd", "uppdater", "oppdater", "opdater", "päivitetty", "frissít", "güncel", "обновл", "оновл",
		"更新", "修改", "编辑于", "수정",
	}
	otherLabels = []string{
		"joined", "join date", "member since", "registered", "registriert", "dabei seit", "inscri", "deadline", "until", "expires", "ends", "today",
		"注册", "註冊", "登录", "登録", "截止", "今天", "推荐",
	}
)

// published returns the date of publication, from the most trusted source that has one.
func (p *page) published(b byline, dates dateReader) string {
	declared := slices.Concat(p.subject.texts(media, "datePublished", "dateCreated", "pubDate"), p.meta(publishedMetas...))
	if property := first(p.ownProperties(b, "datePublished")); property != nil {
		declared = append(declared, propertyText(property))
	}
	date := firstDate(declared, dates)
	if len(date) > len(time.DateOnly) {
		return date
	}
	shown := b.date(dates)
	if strings.HasPrefix(shown, date) && shown != "" { // it may add the time
		return shown
	}
	if date != "" {
		return date
	}
	weak := slices.Concat(p.subject.texts(webPage, "datePublished"), p.meta(vagueMetas...))
	return cmp.Or(firstDate(weak, dates), dateOfPath(p.url.Path()))
}

func firstDate(texts []string, dates dateReader) string {
	for _, text := range texts {
		if date := dates.value(text); date != "" {
			return date
		}
	}
	return ""
}

// date returns the nearest date in the byline that is not labelled as another kind of date.
func (b *byline) date(dates dateReader) string {
	for _, l := range b.lines {
		if date := l.date(dates); date != "" {
			return date
		}
	}
	return ""
}

func (l *bylineLine) date(dates dateReader) string {
	if date := l.dateInMarkup(dates); date != "" {
		return date
	}
	for rest := l.text; rest != ""; {
		date, before, after := dates.cut(rest)
		if date != "" && l.isPublication(before) && !isSentence(before, after) {
			return date
		}
		rest = after
	}
	return ""
}

// dateInMarkup returns the date that an element of the line has in an attribute.
func (l *bylineLine) dateInMarkup(dates dateReader) string {
	var before string
	for _, piece := range l.pieces {
		before += collapse(piece.Data)
		element := closest(piece, 2, func(n *html.Node) bool { return machineDate(n) != "" })
		if element == nil {
			continue
		}
		isUpdate := isMarked(element, "updated", "modified") && !isMarked(element, "publish")
		if date := dates.value(machineDate(element)); date != "" && !isUpdate && l.isPublication(before) {
			return date
		}
		before = ""
	}
	return ""
}

// machineDate returns the exact date behind a text such as "3 hours ago", or "".
func machineDate(n *html.Node) string {
	if datetime := attr(n, "datetime"); datetime != "" {
		return datetime
	}
	if title := attr(n, "title"); len(title) < 40 && countDigits(title) >= 8 && n.DataAtom != atom.Img {
		return title
	}
	return ""
}

// isPublication reports whether the text before a date allows it to be that of publication.
func (l *bylineLine) isPublication(before string) bool {
	label := before
	if utf8.RuneCountInString(key(label)) < 3 && countDigits(l.previous) == 0 {
		label = l.previous + " " + label
	}
	label = strings.ToLower(label)
	return !containsAny(label, otherLabels...) && lastIndexAny(label, updatedLabels) <= lastIndexAny(label, publishedLabels)
}

func lastIndexAny(text string, words []string) int {
	last := -1
	for _, word := range words {
		last = max(last, strings.LastIndex(text, word))
	}
	return last
}

// isSentence reports whether a date is part of running text, given the text around it.
func isSentence(before, after string) bool {
	const separators = "\t|·•/—–"
	before = before[strings.LastIndexAny(before, separators)+1:]
	if end := strings.IndexAny(after, separators); end >= 0 {
		after = after[:end]
	}
	return strings.Count(before+after, " ") > 9 || strings.ContainsAny(before+after, "。，")
}
