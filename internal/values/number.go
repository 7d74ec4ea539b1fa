package values

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxDigits bounds what an exponent can make of a few characters.
const maxDigits = 400

var (
	// A space or an apostrophe belongs to a number only before a group of three.
	numeral   = regexp.MustCompile(`(?:\d+|\B\.\d+)(?:[.,]\d+|[ ']\d{3}\b)*(?:[eE][+-]?\d{1,3}\b)?`)
	minus     = regexp.MustCompile(`(?:^|[^\pL\d])(?:[-–](?:[A-Z]{0,3}\p{Sc} ?)?|\p{Sc} ?-)$`)
	magnitude = regexp.MustCompile(`^(?: ?(?:[十百千]?[万萬亿億만억]+|[千천]|(?i:thousand|million|billion|trillion|mio|mrd|lakh|crore)\b)|(?:[kKMB]|bn)\b)`)
	kiloUnit  = regexp.MustCompile(`^ ?千[克米瓦卡焦帕伏赫字]`) // where 千 is the unit's "kilo"
	// "w" is 万 or watts, and 兆 is 10¹² in Japan but 10⁶ in China.
	openMagnitude = regexp.MustCompile(`^(?:w(?:\+|$|\p{Han})| ?兆)`)
	grouped       = regexp.MustCompile(`^[1-9]\d{0,2}(?:(?:_\d{3})+|(?:_\d{2})+_\d{3})$`)
	twoWays       = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	money         = regexp.MustCompile(`\p{Sc}|[円元]|\b(?:EUR|USD|kr|Rp|TL)\b|zł|Kč`)
	commaMoney    = regexp.MustCompile(`[€₽₺₫₴]|R\$|\b(?:EUR|kr|Rp|TL)\b|zł|Kč`)
	accounting    = regexp.MustCompile(`^\( ?(?:\p{Sc} ?[\d.,]+|[\d., ]+\p{Sc}) ?\)$`)
)

// Int reads the one whole number in a text, exactly, as a JSON number.
func Int(text string, locale Locale) (string, error) {
	n, err := read(text, locale, true)
	if err == nil && strings.Contains(n, ".") {
		return "", errors.New("it is not a whole number")
	}
	return n, err
}

// Float reads the one number in a text, with all its digits, as a JSON number.
//
// Without a locale, the marks decide where they can, as in "1.299,00" and "4,5".
// That leaves one mark before three digits. It is read as in English, unless it
// stands with a currency that speaks against that: then it is ambiguous.
func Float(text string, locale Locale) (string, error) { return read(text, locale, false) }

func read(text string, locale Locale, whole bool) (string, error) {
	text = fold(text)
	at := numeral.FindStringIndex(text)
	if at == nil {
		return "", ErrNone
	}
	before, digits, after := text[:at[0]], text[at[0]:at[1]], text[at[1]:]
	if numeral.MatchString(after) {
		return "", errors.New("it holds more than one number; pick one with a regex")
	}
	digits, exponent, _ := strings.Cut(strings.ToLower(digits), "e")
	shift, _ := strconv.Atoi(exponent) // 0 if there is none
	if sign := openMagnitude.FindString(after); sign != "" {
		return "", fmt.Errorf("%q may multiply it or be a unit; pick the digits with a regex", strings.TrimSpace(sign))
	}
	if !kiloUnit.MatchString(after) {
		shift += zerosOf(strings.TrimSpace(magnitude.FindString(after)))
	}

	decimal := locale.decimal
	if decimal == 0 {
		var err error
		if decimal, err = decimalMark(digits, before+" "+after, whole && shift == 0); err != nil {
			return "", err
		}
	}
	integer, fraction, _ := strings.Cut(digits, string(decimal))
	groups := strings.NewReplacer(".", "_", ",", "_", " ", "_", "'", "_").Replace(integer)
	if strings.Contains(groups, "_") && !grouped.MatchString(groups) || strings.ContainsAny(fraction, ".,") {
		return "", fmt.Errorf("it is not a number with %q as its decimal mark", string(decimal))
	}
	fraction = strings.NewReplacer(" ", "", "'", "").Replace(fraction)
	n, err := shifted(strings.ReplaceAll(groups, "_", ""), fraction, shift)
	if n != "0" && (minus.MatchString(before) || accounting.MatchString(text)) {
		n = "-" + n
	}
	return n, err
}

func zerosOf(word string) (zeros int) {
	switch strings.ToLower(word) {
	case "k", "thousand":
		return 3
	case "lakh":
		return 5
	case "m", "million", "mio":
		return 6
	case "crore":
		return 7
	case "b", "bn", "billion", "mrd":
		return 9
	case "trillion":
		return 12
	}
	for _, r := range word { // these multiply, as in 千万
		zeros += map[rune]int{'十': 1, '百': 2, '千': 3, '천': 3, '万': 4, '萬': 4, '만': 4, '亿': 8, '億': 8, '억': 8}[r]
	}
	return zeros
}

func decimalMark(digits, around string, whole bool) (rune, error) {
	last := strings.LastIndexAny(digits, ".,")
	if last < 0 {
		return '.', nil
	}
	mark := rune(digits[last])
	other := '.' + ',' - mark
	switch {
	case strings.Count(digits, string(mark)) > 1:
		return other, nil
	case !twoWays.MatchString(digits):
		return mark, nil
	case whole:
		return other, nil
	case commaMoney.MatchString(around), mark == '.' && money.MatchString(around):
		return 0, fmt.Errorf("it is %w: %q may mark thousands or decimals; set a locale", ErrAmbiguous, string(mark))
	}
	return '.', nil
}

// shifted writes integer.fraction times ten to the power of shift.
func shifted(integer, fraction string, shift int) (string, error) {
	digits, point := integer+fraction, len(integer)+shift
	if len(digits) > maxDigits || max(point, -point) > maxDigits {
		return "", fmt.Errorf("it has over %d digits", maxDigits)
	}
	if point < 0 {
		digits, point = strings.Repeat("0", -point)+digits, 0
	}
	digits += strings.Repeat("0", max(0, point-len(digits)))
	integer, fraction = strings.TrimLeft(digits[:point], "0"), strings.TrimRight(digits[point:], "0")
	if integer == "" {
		integer = "0"
	}
	return strings.TrimSuffix(integer+"."+fraction, "."), nil
}
