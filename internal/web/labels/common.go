package labels

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	// commonLabel ends a text with a word that is far more often a label than the end of a title.
	commonLabel = regexp.MustCompile(`(?i) ((?:(?:first|last|full|user|company) )?name|(?:e-?mail )?address|e-?mail|(?:mobile |cell )?phone|telephone|tel|mobile|fax|` +
		`website|gender|sex|height|weight|width|length|size|colou?r|material|brand|sku|isbn|price|quantity|qty|salary|rating|` +
		`date of birth|birthday|born|date|location|country|province|(?:zip|postal) code|zip|postcode|nationality|` +
		`home ?town|birth ?place|place of birth|marital status|blood (?:type|group)|job title|phone number|(?:eye|hair) colou?r|shoe size|` +
		`occupation|position|department|company|education|author|publisher|category|status|source)$`)
	// titleWord is a common label that also ends titles, as in "Ice Age: The Meltdown".
	titleWord = regexp.MustCompile(`(?i) (age|year|time|city|state|job|role|type|model|code|title|id)$`)
	// commonCJKLabel is a whole text that is a usual label in Chinese or Japanese.
	commonCJKLabel = regexp.MustCompile(`^(?:姓名|氏名|性[别別]|年[龄齢]|身[高長]|体重|学[历歴]|[职職][业業]|[电電][话話]|手机|邮箱|地址|住所|城市|[价価]格|品牌)$`)
	// titleLabel is a label whose value may be the title of a work.
	titleLabel = regexp.MustCompile(`(?i)title|subject|headline|book|film|movie|album|song|series|game|show`)
	// numberLabel is a label whose value is a number, so that no capitalized word is a part of it.
	numberLabel = regexp.MustCompile(`(?i)\b(?:phone|telephone|tel|mobile|fax|age|zip|postcode|isbn|price|salary|qty|quantity|height|weight|year|id|number|no)\W*$`)
	// wholeValue has a number with its unit, or else an address on the web, and then the words of a label.
	wholeValue = regexp.MustCompile(`^(?:(\PL*\d\S*(?: (?:\p{Ll}+|[A-Z]{3}|KG|CM|Kg|Lbs|Years(?: Old)?))*)|\S+@\S+|https?://\S+) (\p{Lu}\pL*(?: (?:of |in )?\p{Lu}\pL*){0,3})$`)
)

// isCommonLabel reports whether a whole text is a usual label.
func isCommonLabel(text string) bool {
	if len(text) > maxLabelBytes {
		return false
	}
	padded := " " + text
	return commonLabel.FindString(padded) == padded || titleWord.FindString(padded) == padded || commonCJKLabel.MatchString(text)
}

// afterWholeValue finds a label of several words after a value that cannot go on, as in
// "Phone: 555 Home Town: Reno". In "Address: 12 Main Street Landmark: Mall" the value can.
func (r colonReader) afterWholeValue(e extent, earlier label) (start int, ok bool) {
	at := wholeValue.FindStringSubmatchIndex(r.at(e))
	if at == nil {
		return 0, false
	}
	isNumber := at[2] >= 0
	return e.start + at[4], !isNumber || numberLabel.MatchString(r.at(earlier.extent))
}

// commonSuffix finds a usual label at the end of another label's value, as in
// "Name: John Smith Age: 28". The two labels must begin in the same letter case.
func (r colonReader) commonSuffix(e extent, earlier label) (start int, ok bool) {
	text, outer := r.at(e), r.at(earlier.extent)
	at := commonLabel.FindStringSubmatchIndex(text)
	if at == nil && !titleLabel.MatchString(outer) {
		at = titleWord.FindStringSubmatchIndex(text)
	}
	if at == nil || strings.EqualFold(text[at[2]:], "age") && !r.isBeforeNumber(e.end) {
		return 0, false
	}
	return e.start + at[2], unicode.IsUpper(firstRune(text[at[2]:])) == unicode.IsUpper(firstRune(outer))
}

// isBeforeNumber reports whether a number follows the colon after a place.
func (r colonReader) isBeforeNumber(at int) bool {
	return unicode.IsDigit(firstRune(strings.TrimLeftFunc(r.text[at:], isDecoration)))
}
