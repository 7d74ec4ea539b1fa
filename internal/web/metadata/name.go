package metadata

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/lib/plaintext"
)

const maxName = 200 // bytes

var (
	leadingLabel = lazy.Regexp(`(?i)^(?:(?:(?:written|posted) )?by:?\s+|(?:authors?|作者)\s?[:：]\s*)`)
	// nameEnd is what may follow the names in a byline.
	nameEnd = lazy.Regexp(`(?i)\s*(?:[\t|｜·•⋅»(（\[【/]|\s[-–—]|\s(?:on|in|at|for|am|le|el|il|op|posted|published|updated|last)(?:\s|:|$)|,?\s\d|,?\s(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\pL*\.? \d)`)
	// nameJoint joins two names that are in separate elements.
	nameJoint = lazy.Regexp(`\t(,|&|、|,? ?and|und|et|y|e|en|och|og|i)\t`)
	// cjkNameEnd is the next label or role in a Chinese or Japanese byline.
	cjkNameEnd = lazy.Regexp(`[来來]源|选稿|审核|校对|责任|責任|[责責][编編]|[编編][辑輯集]|[发發][布佈表]|[时時][间間]|日期|浏览|阅读|点击|通讯员|实习生|摄影|[报報][道導]|[\s\pL]\pL{2}[:：]|[)）】]|(?:19|20)\d\d`)

	// notNames are, in lower case, the placeholders and labels that stand where a name could.
	notNames = []string{
		"admin", "administrator", "author", "authors", "by", "unknown", "anonymous", "(anonymous)", "microsoft office user", "windows user", "微软用户", "null", "none", "undefined", "n/a", "user", "guest",
		"about", "about the author", "written", "posted", "published", "updated", "follow", "share", "home", "von", "par", "por", "autor",
		"webmaster", "default", "topic author", "login", "log in", "sign in", "register", "profile", "subscribe", "written by", "posted by", "手机版", "发消息", "登录",
		"佚名", "未知", "不详", "匿名", "管理员", "作者", "关注", "楼主", "本站", "原创", "网络",
	}
	// particles are the words of names, and between names, that have no capital.
	particles = strings.Fields("and und et y e en och og i & de del della der den di da do dos du la le van von zu ten ter bin al el of the")
)

// joinNames returns the distinct names in a list as one text.
func joinNames(names []string) string {
	var kept []string
	for _, name := range names[:min(len(names), maxAuthors)] {
		if name = CleanName(name); name != "" && !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return strings.Join(kept, ", ")
}

// CleanName returns a declared name without its label, or "" if the text is not a name.
func CleanName(text string) string {
	if len(text) > maxName {
		return ""
	}
	name := leadingLabel().ReplaceAllString(collapse(html.UnescapeString(text)), "")
	name = strings.Trim(name, " ,;:：|-–—、。")
	isAddress := containsAny(name, "://", "www.") || strings.HasPrefix(name, "/") || strings.Index(name, "@") > 0
	if isAddress || strings.ContainsAny(name, "{}<>[]") || !strings.ContainsFunc(name, unicode.IsLetter) || slices.Contains(notNames, strings.ToLower(name)) {
		return ""
	}
	return name
}

// shownName returns the names at the start of a byline's text, or "".
func shownName(text string) string {
	if text == "" || len(text) > 2*maxName {
		return ""
	}
	text = nameJoint().ReplaceAllString(strings.TrimSpace(text), " $1 ")
	text = leadingLabel().ReplaceAllString(strings.ReplaceAll(text, " , ", ", "), "")
	if date := findDate(text); date != nil {
		text = text[:date[0]]
	}
	text = cutAt(text, nameEnd())
	if strings.ContainsFunc(text, plaintext.IsCJK) {
		return cjkNames(cutAt(text, cjkNameEnd()))
	}
	return CleanName(withoutFullStop(withoutRole(text)))
}

// withoutFullStop removes the end of a sentence, but not that of "Inc." or "Jr.".
func withoutFullStop(text string) string {
	name := strings.TrimSuffix(text, ".")
	lastWord := name[strings.LastIndexAny(name, " .")+1:]
	if len(lastWord) > 4 {
		return name
	}
	return text
}

// withoutRole removes what follows the names in "Ann Lee, Berlin" or "Ann Lee, staff writer".
func withoutRole(text string) string {
	parts := strings.Split(text, ", ")
	for i, part := range parts[1:] {
		isRole := containsAny(strings.ToLower(part), "editor", "writer", "report", "corresp", "korresp", "redakt", "journalist", "columnist", "studio")
		if isRole || !isProperName(strings.TrimPrefix(part, "and ")) || !strings.Contains(strings.TrimSpace(part), " ") {
			return strings.Join(parts[:i+1], ", ")
		}
	}
	return text
}

func cutAt(text string, end *regexp.Regexp) string {
	if at := end.FindStringIndex(text); at != nil {
		return text[:at[0]]
	}
	return text
}

// cjkNames reads names that spaces or 、 separate. A name of two characters is often padded
// to the width of three, as in "王乐文 方 敏". A Japanese name may have a space in it.
func cjkNames(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '、' })
	if strings.ContainsAny(text, "。，！？：") || utf8.RuneCountInString(text) > 30 {
		return ""
	}
	var names []string
	for i := 0; i < len(words); i++ {
		name := words[i]
		if strings.HasSuffix(name, "记者") || strings.HasSuffix(name, "評論員") || strings.HasSuffix(name, "评论员") {
			continue
		}
		if i+1 < len(words) && utf8.RuneCountInString(name) == 1 && utf8.RuneCountInString(words[i+1]) == 1 {
			name += words[i+1]
			i++
		}
		names = append(names, name)
	}
	if strings.Contains(text, "、") {
		return joinNames(names)
	}
	return CleanName(strings.Join(names, " "))
}

// separateChineseNames puts commas between names that only spaces separate. Unlike a
// Japanese name, a Chinese one has no space in it.
func separateChineseNames(text string) string {
	names := strings.Fields(text)
	isOther := func(name string) bool {
		length := utf8.RuneCountInString(name)
		return length < 2 || length > 3 || strings.ContainsFunc(name, func(r rune) bool { return !plaintext.IsCJK(r) })
	}
	if slices.ContainsFunc(names, isOther) {
		return text
	}
	return strings.Join(names, ", ")
}

// isProperName reports whether a text is short and its words begin as names do.
func isProperName(text string) bool {
	words := strings.Fields(text)
	for i, word := range words {
		initial, _ := utf8.DecodeRuneInString(word)
		if (unicode.IsLower(initial) || !unicode.IsLetter(initial)) && (i == 0 && word != "the" || !slices.Contains(particles, word)) {
			return false
		}
	}
	return len(words) > 0 && len(words) <= 5+3*strings.Count(text, ",") && !strings.ContainsAny(text, "?!:") && !isCalendarWord(text)
}

// linksToUser reports whether a line has a link whose text is a name of one word, as those
// of accounts are.
func (l *line) linksToUser(name string) bool {
	isName := func(piece *html.Node) bool { return strings.TrimSpace(piece.Data) == name }
	return name != "" && l.linked > 0 && !strings.Contains(name, " ") && !isCalendarWord(name) && slices.ContainsFunc(l.pieces, isName)
}

// isCalendarWord reports whether a text is a day of the week or the short name of a month.
func isCalendarWord(text string) bool {
	if strings.Contains(text, " ") {
		return false
	}
	_, dayErr := time.Parse("Mon", text)
	_, monthErr := time.Parse("Jan", strings.TrimSuffix(text, "."))
	return dayErr == nil || monthErr == nil || strings.HasSuffix(text, "day") && len(text) > 5
}
