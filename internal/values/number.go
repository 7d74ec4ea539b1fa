package values

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/trawl/trawl/internal/lib/lazy"
)

// maxDigits bounds what an exponent can make of a few characters.
const maxDigits = 400

var (
	errNotWhole   = errors.New("it is not a whole number")
	errTwoNumbers = errors.New("it holds more than one number; pick one with a regex")

	// A space or an apostrophe belongs to a number only before a group of three.
	numeral = lazy.Regexp(`\d+(?:[.,]\d+|[ ']\d{3})*(?:[eE][-+−]?\d+)?`)
	// machineNumber is a number as JSON, XML Schema and HTML write it.
	machineNumber = lazy.Regexp(`^([-+]?)(\d*)(?:\.(\d+))?(?:[eE]([-+]?\d{1,4}))?$`)
	grouped       = lazy.Regexp(`^[1-9]\d{0,2}(?:(?:_\d{3})+|(?:_\d{2})+_\d{3})$`)
	// twoWays has one mark, which may separate thousands or decimals.
	twoWays = lazy.Regexp(`^[1-9]\d{0,2}[.,]\d{3}$`)
	// noCents follows a whole amount, as in "12,-".
	noCents        = lazy.Regexp(`^([.,:/]) ?(?:[-−]{1,2}|=)`)
	free           = lazy.Regexp(`(?i)^(?:free|gr[aá]tis|gratuit[eo]?|kostenlos|бесплатно|免费|免費|無料|무료)[!.]?$`)
	vulgarFraction = lazy.Regexp(`(?:(\d+)[ -]?)?([¼-¾⅐-⅞])`)

	ungroup = strings.NewReplacer(".", "_", ",", "_", " ", "_", "'", "_")
	unspace = strings.NewReplacer(" ", "", "'", "")
)

// Int reads the one whole number in a text, exactly, as a JSON number.
func Int(text string, locale Locale) (string, error) {
	n, err := readNumber(text, locale, true)
	if err == nil && strings.Contains(n, ".") {
		return "", errNotWhole
	}
	return n, err
}

// Float reads the one number in a text, with all its digits, as a JSON number.
//
// Without a locale, the marks decide where they can, as in "1.299,00" and "4,5".
// That leaves one mark before three digits, for which see guessDecimalMark.
func Float(text string, locale Locale) (string, error) { return readNumber(text, locale, false) }

// Machine reads a number as machine formats write it, with no locale. It returns
// ErrNone for any other text, such as "1.299,00 €".
func Machine(text string) (string, error) {
	p := machineNumber().FindStringSubmatch(strings.TrimSpace(text))
	if p == nil || p[2]+p[3] == "" {
		return "", ErrNone
	}
	n, err := shifted(p[2], p[3], number(p[4]))
	if err != nil {
		return "", err
	}
	return signed(n, p[1] == "-"), nil
}

func readNumber(text string, locale Locale, whole bool) (string, error) {
	if len(text) > maxText {
		text = aroundDigits(text)
	}
	if len(text) > maxText {
		return "", errTooLong
	}
	if text != "" && strings.Trim(text, "0123456789") == "" {
		return shifted(text, "", 0)
	}
	text, err := expandCompounds(joinRaisedCents(fold(text), locale), locale)
	if err != nil {
		return "", err
	}
	text, err = expandFraction(text, locale)
	if err != nil {
		return "", err
	}
	if len(numeral().FindAllStringIndex(text, 2)) == 2 {
		text = joinSpacedCents(text, locale)
	}
	found := numeral().FindAllStringIndex(text, 3)
	switch len(found) {
	case 0:
		if !whole && free().MatchString(text) {
			return "0", nil
		}
		return "", ErrNone
	case 1:
		return amountAt(text, found[0]).read(locale, whole)
	case 2:
		return repeatedPrice(text, found[0], found[1], locale, whole)
	}
	return "", errTwoNumbers
}

// repeatedPrice reads a price that is printed twice, once for screen readers.
func repeatedPrice(text string, first, second []int, locale Locale, whole bool) (string, error) {
	between := text[first[1]:second[0]]
	isFiller := func(r rune) bool { return r == ' ' || isCurrencySign(r) }
	if strings.TrimFunc(between, isFiller) != "" || !strings.ContainsFunc(text, isCurrencySign) {
		return "", errTwoNumbers
	}
	a, errA := amountAt(text[:second[0]], first).read(locale, whole)
	b, errB := amount{between, text[second[0]:second[1]], text[second[1]:]}.read(locale, whole)
	if errA != nil || errB != nil || a != b {
		return "", errTwoNumbers
	}
	return a, nil
}

// expandFraction writes "1½" with decimals.
func expandFraction(text string, locale Locale) (string, error) {
	if isASCII(text) {
		return text, nil
	}
	at := vulgarFraction().FindStringSubmatchIndex(text)
	if at == nil {
		return text, nil
	}
	before, after := text[:at[0]], text[at[1]:]
	top, bottom, _ := strings.Cut(norm.NFKC.String(text[at[4]:at[5]]), "⁄")
	if 1000%number(bottom) != 0 || strings.ContainsFunc(before+after, isDigit) {
		return "", errors.New("its fraction cannot be written exactly")
	}
	whole := "0"
	if at[2] >= 0 {
		whole = text[at[2]:at[3]]
	}
	// Four decimals cannot be taken for a group of thousands.
	decimals := fmt.Sprintf("%04d", 10000*number(top)/number(bottom))
	return before + whole + markAfter(whole, locale) + decimals + after, nil
}

// amount is the digits of a number and the text on each side.
type amount struct{ before, digits, after string }

func amountAt(text string, at []int) amount {
	a := amount{text[:at[0]], text[at[0]:at[1]], text[at[1]:]}
	// A mark begins the number in "$.75" and ",45 €", but not in "Rs.250" or "...5".
	if mark := lastRune(a.before); mark == '.' || mark == ',' {
		head := a.before[:len(a.before)-1]
		if previous := lastRune(head); !isLetter(previous) && !strings.ContainsRune(".,)/", previous) {
			a.before, a.digits = head, "0"+string(mark)+a.digits
		}
	}
	return a
}

func (a amount) read(locale Locale, whole bool) (string, error) {
	digits, exponent, _ := strings.Cut(strings.ToLower(a.digits), "e")
	if len(exponent) > 4 {
		return "", fmt.Errorf("it has over %d digits", maxDigits)
	}
	shift := number(strings.Replace(exponent, "−", "-", 1))

	after := a.after
	var decimal rune
	if p := noCents().FindStringSubmatch(after); p != nil {
		after = after[len(p[0]):]
		decimal = firstRune(markAfter(digits, Locale{}))
		if !isWholeAmount(digits) {
			decimal = 0
		}
	}
	zeros, rest, err := cutMultipliers(after, currencyBeside(a.before, "") != nil, locale)
	if err != nil {
		return "", err
	}
	multipliers := strings.TrimSuffix(after, rest)
	after = rest
	if multipliers == "" && strings.Contains(digits, ".") && after == "W" { // 万, as often as watts
		return "", errOpenMultiplier(after)
	}
	money := currencyBeside(a.before, after)
	if multipliers == "B" && money == nil && locale.language == "" && isWholeAmount(digits) { // bytes, as often as billions
		return "", errOpenMultiplier(multipliers)
	}
	if err := checkSurroundings(a, after, money != nil); err != nil {
		return "", err
	}
	var negative bool
	if !a.hasNoSign(whole) {
		negative, err = isNegative(a.before, after)
		if err != nil {
			return "", err
		}
	}
	enclosed := strings.HasSuffix(a.before, "(") && strings.HasPrefix(after, ")")
	if enclosed && !negative && strings.ContainsAny(digits, ".,") {
		return "", errOpenSign // "Net income (1,200)"
	}

	if decimal == 0 {
		decimal = locale.decimal
	}
	if decimal == 0 && twoWays().MatchString(digits) && !isPointLanguage(multipliers) { // "1,234 Mio."
		return "", errOpenMark(digits)
	}
	if decimal == 0 {
		if decimal, err = guessDecimalMark(digits, money, whole, shift+zeros != 0); err != nil {
			return "", err
		}
	}
	integer, fraction, _ := strings.Cut(digits, string(decimal))
	groups := ungroup.Replace(integer)
	mixed := strings.ContainsAny(integer, " '") && strings.ContainsAny(integer, ".,")
	if mixed || strings.Contains(groups, "_") && !grouped().MatchString(groups) || strings.ContainsAny(fraction, ".,") {
		return "", fmt.Errorf("it is not a number with %q as its decimal mark", string(decimal))
	}
	if gap := strings.IndexAny(fraction, " '"); gap >= 0 && (gap != 3 || money != nil) { // "4.5 120"
		return "", errTwoNumbers
	}
	n, err := shifted(strings.ReplaceAll(groups, "_", ""), unspace.Replace(fraction), shift+zeros)
	if err != nil {
		return "", err
	}
	return signed(n, negative), nil
}

var (
	// changesBefore and changesAfter are the signs and words beside a number that make
	// it part of another value.
	changesBefore = lazy.Regexp(`(?:[<>≤≥≦≧√∛^⁄π]|#DIV/|分之|[一二两三四五六七八九十][百千万萬亿億]|(?:^|\P{L})[一二两三四五六七八九十]+|(?i:\bErr:|\bhalf of)) ?$`)
	changesAfter  = lazy.Regexp(`^ ?(?:[\^⁄π¢‰‱角]|p\b|[个個点块元岁歲年]?半|[点块]?[一二两三四五六七八九](?:$|[\P{L}百千万元])|分之|[割成折](?:$|[\P{L}引])|` +
		`(?i:(?:dozens?|grand|trn|tln|trill?|cents?|ct|pence|half|and (?:a|one|three) (?:half|third|quarters?))\b|% ?(?:off\b|オフ|引)))`)
)

// checkSurroundings refuses a number whose value the text around it may change.
// after is that text without the multipliers that were read.
func checkSurroundings(a amount, after string, hasMoney bool) error {
	head, _ := cutCurrencyBefore(a.before)
	tail, _ := cutCurrencyAfter(after)
	for _, found := range []string{
		changesBefore().FindString(head), changesAfter().FindString(after), changesAfter().FindString(tail),
		strayMultiplier(a.before), strayMultiplier(after), otherNumeral(a.before), otherNumeral(after),
	} {
		if found != "" {
			return fmt.Errorf("%q may change its value; pick the digits with a regex", strings.TrimSpace(found))
		}
	}
	if hasMoney {
		if strings.HasPrefix(strings.TrimSpace(tail), "%") {
			return errors.New("it is both an amount and a percentage")
		}
		return nil
	}
	if isWordLetter(lastRune(a.before)) && isWordLetter(firstRune(a.after)) {
		return errors.New("its digits are part of a word")
	}
	if label := words(a.before); len(a.digits) == 4 && len(label) > 0 && cldr().Months[nameKey(label[len(label)-1])].in("en") != nil {
		return errors.New("it is a date")
	}
	return nil
}

// otherNumeral returns a numeral that is no digit, such as ② or Ⅳ. One small digit after
// a letter belongs to a unit, as in m².
func otherNumeral(text string) string {
	var previous rune
	for _, r := range text {
		inUnit := isLetter(previous) && strings.ContainsRune(superscripts+subscripts, r)
		if unicode.IsNumber(r) && !inUnit {
			return string(r)
		}
		previous = r
	}
	return ""
}

// guessDecimalMark returns the decimal mark of digits that have no locale. Where
// both readings are possible, it is the point, as in English, unless the currency
// or a round number speaks against that.
func guessDecimalMark(digits string, money *currency, whole, multiplied bool) (rune, error) {
	last := strings.LastIndexAny(digits, ".,")
	if last < 0 {
		return '.', nil
	}
	mark := rune(digits[last])
	other := '.' + ',' - mark
	if strings.Count(digits, string(mark)) > 1 {
		return other, nil
	}
	if !twoWays().MatchString(digits) {
		return mark, nil
	}
	usual := money != nil && strings.ContainsRune(money.Marks, mark) // as a decimal mark, for this currency
	switch {
	case multiplied && money == nil:
		return '.', nil
	case multiplied && !usual:
		return other, nil
	case multiplied && money.Marks == ".":
		return mark, nil
	case multiplied:
	case money != nil && money.hasDigits(3):
		if mark == '.' && usual {
			return mark, nil
		}
	case whole, money != nil && (money.hasDigits(0) || !usual):
		return other, nil
	case money != nil && last > 1 && strings.HasSuffix(digits, "000"):
		return other, nil
	case money == nil && (mark == ',' || !looksRounded(digits)):
		return '.', nil
	}
	return 0, errOpenMark(digits)
}

// looksRounded reports whether digits with one mark end as a price in thousands does, such
// as "15.990" and "1.990". A fraction is seldom printed with a last zero, except as in "1.500".
func looksRounded(digits string) bool {
	return strings.HasSuffix(digits, "90") || strings.HasSuffix(digits, "0") && len(digits) > len("1.500")
}

func errOpenMark(digits string) error {
	return fmt.Errorf("it is %w: %q may mark thousands or decimals; set a locale", ErrAmbiguous, strings.Trim(digits, "0123456789"))
}

func signed(n string, negative bool) string {
	if negative && n != "0" {
		return "-" + n
	}
	return n
}

// number reads digits that a pattern has matched, and gives 0 for none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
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
