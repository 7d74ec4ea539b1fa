package values

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/lib/lazy"
)

var (
	// kiloUnit is where 千 is the "kilo" of a unit, or 百 its "hecto".
	kiloUnit = lazy.Regexp(`^(?:千[克米瓦卡焦帕伏赫字]|百帕)`)
	// openMultiplier has two meanings: "w" is 万 or watts, and 兆 is 10¹² in Japan but 10⁶ in China.
	openMultiplier = lazy.Regexp(`^(?: ?w(?:\+|$|\p{Han})|W(?:\+|\p{Han})| ?[兆京])`)
	// scaledCurrency is a currency with a multiplier joined to it, as in "TEUR" or "mkr".
	scaledCurrency = lazy.Regexp(`^(?i:mio|mrd|md|mn|bn|[kmbt])([A-Z]{3}|kr)\b`)
	// looseMultiplier is a multiplier in a label, as in "价格(万元)", or after "more than", as in "3多万".
	looseMultiplier = lazy.Regexp(`[万萬亿億千만억천](?:[元円圆人件台吨辆股户次원명]|[美港日欧歐]元|\P{L}|$)|^ ?[多余餘来几+] ?[百千万萬亿億]`)
)

// Some multipliers are spelled as a unit or an ordinary word is.
var (
	units         = strings.Fields("g l d y m km mm ma min м т")
	ordinaryWords = strings.Fields("bin bio bil bill mill miler mie mia ming kun tri mille")
)

// counters may follow a Chinese, Japanese or Korean multiplier.
const counters = "人件台吨辆股户次个個名字条回部本册冊张公平粉播阅명개회건"

var englishMultipliers = map[string]int{"k": 3, "m": 6, "b": 9, "bn": 9}

func isMultiplier(name string) bool { return cldr().Multipliers[nameKey(name)] != nil }

// cutMultipliers removes the multipliers that follow a number, as in "3 mil millones"
// or "3千万", and returns how many zeros they add. hasMoney says that a currency
// precedes the number.
func cutMultipliers(after string, hasMoney bool, locale Locale) (zeros int, rest string, err error) {
	if sign := openMultiplier().FindString(after); sign != "" {
		return 0, "", errOpenMultiplier(strings.TrimSpace(sign))
	}
	for previous := 0; ; {
		text := strings.TrimPrefix(after, " ")
		name := leadingName(text, isMultiplier)
		if found := scaledCurrency().FindStringSubmatch(text); found != nil && isCurrency(found[1]) && !isCurrency(found[0]) {
			return 0, "", errOpenMultiplier(found[0])
		}
		if name == "" || kiloUnit().MatchString(text) || startsCurrency(text, name) {
			return zeros, after, nil
		}
		tail := text[len(name):]
		_, money := cutCurrencyAfter(tail)
		use := multiplierUse{name: name, tail: tail, attached: text == after, money: hasMoney || money != nil}
		n, err := use.zeros(locale)
		if err != nil || n == 0 {
			return zeros, after, err
		}
		if n < previous || openMultiplier().MatchString(tail) { // "1万千" is a sum
			return 0, "", errOpenMultiplier(name)
		}
		zeros, previous, after = zeros+n, n, tail
	}
}

// isPointLanguage reports whether multipliers are of a language whose decimal mark is the point.
func isPointLanguage(multipliers string) bool {
	for _, name := range words(strings.ToLower(multipliers)) {
		english := englishMultipliers[name] != 0 || cldr().Multipliers[name].in("en") != nil
		if !english && !isUnspaced(firstRune(name)) {
			return false
		}
	}
	return true
}

// startsCurrency reports whether the name at the start of a text is a currency or the
// start of one, as in "NT$". It is not in "M€".
func startsCurrency(text, name string) bool {
	symbol := leadingName(text, func(symbol string) bool { return cldr().Currencies[symbol].Digits != nil })
	return len(symbol) > 1 && len(symbol) >= len(name) && !slices.Contains([]string{"K", "M", "B"}, name)
}

// multiplierUse is a name that may be a multiplier, with its surroundings.
type multiplierUse struct {
	name, tail string
	attached   bool // no space precedes it
	money      bool // the number has a currency
}

// zeros returns 0 if the name is a unit.
func (u multiplierUse) zeros(locale Locale) (int, error) {
	key := nameKey(u.name)
	all := cldr().Multipliers[key]
	local := locale.language != "en" && all.in(locale.language) != nil
	zeros, certain := all.prefer(locale).value()
	if english, ok := englishMultipliers[key]; ok && !local {
		zeros, certain = english, true
	}

	next := firstRune(u.tail)
	short := utf8.RuneCountInString(key) <= 2 && unicode.In(firstRune(key), unicode.Latin, unicode.Cyrillic, unicode.Greek)
	spelling := strings.TrimSuffix(u.name, ".")
	mayBeginWord := !u.attached || key == "百" || key == "조" // "3 千葉", "20百科", "3조각"
	switch {
	case short && (next == '²' || next == '³' || next == '/' && !u.money && key != "k"):
		return 0, nil
	case short && isWordJoint(u.tail) && !u.money: // "2 T-shirts"
		return 0, nil
	case key == "bn", u.attached && slices.Contains([]string{"k", "K", "M", "B", "к", "К"}, spelling):
	case u.money && (key == "k" || key == "m" || key == "b"):
	case slices.Contains(units, key) && spelling != "M":
		if local || u.money || u.attached && spelling == "m" {
			return 0, errOpenMultiplier(u.name)
		}
		return 0, nil
	case mayBeginWord && isUnspaced(firstRune(key)) && utf8.RuneCountInString(key) == 1 && isLetter(next):
		certain = certain && (u.money || isMultiplier(string(next)) || strings.ContainsRune(counters, next))
	case local, key == "tỷ":
	case locale.language != "" && !u.money && (spelling == "mi" || spelling == "t"): // miles and tonnes
		return 0, nil
	case short:
		certain = certain && u.money && utf8.RuneCountInString(key) == 2
	case slices.Contains(ordinaryWords, key):
		certain = false
	}
	if !certain {
		return 0, errOpenMultiplier(u.name)
	}
	return zeros, nil
}

func isWordJoint(tail string) bool {
	return len(tail) > 1 && (tail[0] == '-' || tail[0] == '\'') && isLetter(firstRune(tail[1:]))
}

func errOpenMultiplier(name string) error {
	return fmt.Errorf("%q may multiply it or mean something else; set a locale, or pick the digits with a regex", name)
}

// strayMultiplier returns a multiplier that stands apart from its number, as in
// "3 (in millions)", or in a form that the tables lack, as in "3 миллионами".
func strayMultiplier(text string) string {
	if len(text) < 3 {
		return ""
	}
	if found := looseMultiplier().FindString(text); found != "" {
		return found
	}
	for _, word := range words(strings.ToLower(text)) {
		letters := []rune(word)
		if len(letters) < 3 || slices.Contains(units, word) || slices.Contains(ordinaryWords, word) {
			continue
		}
		if isMultiplier(word) {
			return word
		}
		for end := max(5, len(letters)-3); end < len(letters); end++ {
			stem := string(letters[:end])
			if isMultiplier(stem) && !slices.Contains(ordinaryWords, stem) {
				return word
			}
		}
	}
	return ""
}
