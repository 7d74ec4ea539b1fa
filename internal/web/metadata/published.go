package metadata

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/datelabel"
	"github.com/trawl/trawl/internal/web/htmltree"
)

var (
	// vagueMetas name some date of the page.
	vagueMetas = []string{"dc.date", "dcterms.date", "dcterms.created", "dc.date.created", "date", "og:time", "sailthru.date"}

	// otherLabels are the words, in lower case, before a date that is not that of the text.
	otherLabels = []string{
		"joined", "join date", "member since", "registered", "registriert", "dabei seit", "inscri", "deadline", "until", "expires", " ends", "today is", "heute ist",
		"注册", "註冊", "登录", "登録", "截止", "今天", "推荐",
		"example:", "for example", "e.g.", "例:", "例：", "例如", "例えば",
	}
)

// namesPublication reports whether a <meta> with this name holds the date of publication.
// Each publishing system has its own spelling, such as "PubDate" or "news:published_time".
func namesPublication(name string) bool {
	if !containsAny(name, "pub", "date", "issued") {
		return false
	}
	name = key(name)
	return !containsAny(name, "modif", "updat", "last", "expir") &&
		(containsAny(name, "pubdate", "pubtime", "published", "publishdate", "publishtime", "publicationdate", "releasedate", "issued") ||
			name == "citationdate" || name == "citationonlinedate")
}

// published returns the date of publication, from the most trusted source that has one.
func (p *page) published(b byline, dates dateReader) string {
	declared := slices.Concat(p.subject.texts(media, "datePublished", "dateCreated", "pubDate"), p.meta("article:published_time"), p.metaDates)
	if property := first(p.ownProperties(b, "datePublished")); property != nil {
		declared = append(declared, propertyText(property))
	}
	date := firstDate(declared, dates)
	if p.isProduct() {
		return date
	}
	if shown := b.date(publication, dates); isBetter(shown, date) || b.contradicts(shown, date, dates) {
		return shown
	}
	date = cmp.Or(date, firstDate(p.meta(vagueMetas...), dates), dates.value(p.diaryDate()))
	if date == "" && p.isArticle(b) {
		date = firstDate(p.subject.texts(webPage, "datePublished"), dates)
	}
	if date == "" {
		date = p.onlyDate(b, dates)
	}
	date = cmp.Or(date, dateOfPath(p.url.Path()))
	if date != "" {
		return date
	}
	// Many sites label their only date as an update: it is when this version was published.
	// One in the site's footer is when the site was built.
	b.lines = slices.DeleteFunc(slices.Clone(b.lines), func(l bylineLine) bool {
		return b.isSiteWide(l.pieces[0]) || strings.Contains(l.text, "©")
	})
	return b.date(update, dates)
}

// isBetter reports whether the date that a byline shows is to be preferred to the declared one.
func isBetter(shown, declared string) bool {
	if shown == "" || declared == "" {
		return shown != ""
	}
	shownTime, shownErr := time.Parse(time.RFC3339, shown)
	declaredTime, declaredErr := time.Parse(time.RFC3339, declared)
	if shownErr == nil && declaredErr == nil && shownTime.Sub(declaredTime).Abs() < time.Minute {
		return strings.HasSuffix(declared, "Z") && !strings.HasSuffix(shown, "Z") // it has the local day
	}
	return len(declared) == len(time.DateOnly) && strings.HasPrefix(shown, declared) // it may add the time
}

// contradicts reports whether the byline shows an earlier date than the declared one, and
// not that too. Some sites declare the time at which the page was last built.
func (b *byline) contradicts(shown, declared string, dates dateReader) bool {
	// Zones explain a difference of a day.
	isEarlier := func(date string) bool { return dayOf(declared).Sub(dayOf(date)) > 24*time.Hour }
	return shown != "" && isEarlier(shown) && !slices.ContainsFunc(b.lines, func(l bylineLine) bool {
		date := l.date(publication, dates)
		return date != "" && !isEarlier(date)
	})
}

func dayOf(date string) time.Time {
	day, _ := time.Parse(time.DateOnly, date[:len(time.DateOnly)]) // it was made by a dateReader
	return day
}

// onlyDate returns a date that is marked as such anywhere on the page, if no other is.
func (p *page) onlyDate(b byline, dates dateReader) (found string) {
	for l := range p.distantLines(b, (*line).mayHaveDate) {
		if !l.isMarkedDate() {
			continue
		}
		date := l.date(publication, dates)
		if date == "" {
			continue
		}
		if found != "" && !dayOf(found).Equal(dayOf(date)) {
			return ""
		}
		found = cmp.Or(found, date)
	}
	return found
}

// isMarkedDate reports whether a line's label or markup says that its date is that of a text.
func (l *bylineLine) isMarkedDate() bool {
	text := strings.ToLower(l.previous + " " + l.text)
	isDate := func(n *html.Node) bool {
		return isMarked(n, "publish", "post-date", "entry-date", "article-date", "pubdate")
	}
	return containsAny(text, datelabel.Published...) || containsAny(text, "时间：", "日期：") ||
		slices.ContainsFunc(l.pieces, func(piece *html.Node) bool { return closest(piece, 2, isDate) != nil })
}

func firstDate(texts []string, dates dateReader) string {
	for _, text := range texts {
		if date := dates.value(text); date != "" {
			return date
		}
	}
	return ""
}

// A dateKind is what happened on a date that a page shows.
type dateKind int

const (
	publication dateKind = iota // also a date without a label
	update
	otherEvent
)

// date returns the nearest date of a kind in the byline, or "".
func (b *byline) date(kind dateKind, dates dateReader) string {
	for _, l := range b.lines {
		if date := l.date(kind, dates); date != "" {
			return date
		}
	}
	return ""
}

func (l *bylineLine) date(kind dateKind, dates dateReader) string {
	if date := l.dateInMarkup(kind, dates); date != "" {
		return date
	}
	for rest := l.textWithoutTitles(dates); rest != ""; {
		date, before, after := dates.cut(rest)
		if date != "" && l.kindAfter(before) == kind && !isSentence(before, after) {
			return date
		}
		rest = after
	}
	return ""
}

// dateInMarkup returns a date that an element of the line has in an attribute.
func (l *bylineLine) dateInMarkup(kind dateKind, dates dateReader) string {
	var before string
	for _, piece := range l.pieces {
		before += collapse(piece.Data)
		element := closest(piece, 2, func(n *html.Node) bool { return machineDate(n) != "" })
		if element == nil || element.DataAtom == atom.A && dates.isTitle(machineDate(element)) {
			continue
		}
		own := l.kindAfter(before)
		if isMarked(element, "updated", "modified") && !isMarked(element, "publish") {
			own = update
		}
		if date := dates.value(machineDate(element)); date != "" && own == kind {
			return date
		}
		before = ""
	}
	return ""
}

// machineDate returns the exact date behind a text such as "3 hours ago", or "".
func machineDate(n *html.Node) string {
	for _, a := range n.Attr {
		switch a.Key {
		case "datetime", "data-time", "data-timestamp", "data-date", "data-datetime":
			if a.Val != "" {
				return a.Val
			}
		}
	}
	if title := htmltree.TrimmedAttr(n, "title"); len(title) < 50 && indexYear(title) >= 0 {
		return title
	}
	return ""
}

// kindAfter returns the kind of the date that follows a text of the line.
func (l *bylineLine) kindAfter(before string) dateKind {
	label := before
	if utf8.RuneCountInString(key(label)) < 3 && !strings.ContainsAny(l.previous, digits) {
		label = l.previous + " " + label
	}
	label = strings.ToLower(label)
	published := lastIndexAny(label, datelabel.Published)
	switch {
	case containsAny(label, otherLabels...), strings.HasSuffix(label, "version "): // such as 2.4.52
		return otherEvent
	case lastIndexAny(label, datelabel.Updated) > published:
		return update
	}
	return publication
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
	if end := strings.IndexAny(after, separators+digits); end >= 0 {
		after = after[:end]
	}
	words := strings.Count(before+after, " ")
	before = strings.ToLower(before)
	if label := lastIndexAny(before, datelabel.Published); label >= 0 {
		_, nextSentence, _ := strings.Cut(before[label:], ". ")
		return words > 16 || strings.Count(nextSentence, " ") > 6
	}
	return words > 9 || strings.ContainsAny(before+after, "。，")
}
