package values

import (
	"errors"
	"math/big"
	"strings"

	"github.com/trawl/trawl/internal/lib/lazy"
)

var (
	// rangeJoint splits the text between two numbers: the first one's unit, and the second one's sign and currency.
	rangeJoint = lazy.Regexp(`^(.*?) ?(?:--|[-~−ー至到]|から|\.\.\.?|…|(?i:\b(?:to|and|bis)\b)) ?(.*)$`)
	// paymentsAYear follows a monthly salary, and does not change it.
	paymentsAYear = lazy.Regexp(` ?[·・•*x×]? ?1\d薪`)

	upperBound = lazy.Regexp(`[<≤≦]=?|[及或]?以[下内內]|未満|未满|まで|不[超高大多][过過于於]|不[到足满滿]|[低小少][于於]|最[高多大]|至多|` +
		`(?i:\b(?:(?:no|not) (?:more than|over|above)|up to|at most|(?:less|fewer) than|max(?:imum)?|(?:or|and) (?:less|fewer|under|below)|under|below)\b\.?)`)
	lowerBound = lazy.Regexp(`[>≥≧]=?|\+|[及或]?以上|起|から|不[低小少][于於]|[高大多][于於]|超[过過]?|最[低少小]|至少|[多余餘]|` +
		`(?i:\b(?:(?:no|not) (?:less than|fewer than|under|below)|from|starting at|at least|more than|minimum|(?:or|and) (?:more|up|over|above)|over|above|plus)\b|^min\b\.?)`)
	negation = lazy.Regexp(`[不非没沒未]|(?i:\b(?:no|not|ab|bis)\b)`)

	errNoRange = errors.New("its numbers are not the two ends of a range; pick the range with a regex")
)

// Range reads a range of numbers, such as "3000-5000元", "1.5-2万" or "10k+", as JSON numbers.
// An open end is "". A single number is both ends.
func Range(text string, locale Locale) (low, high string, err error) {
	if len(text) > maxText {
		return "", "", errTooLong
	}
	text, err = expandCompounds(paymentsAYear().ReplaceAllString(fold(text), ""), locale)
	if err != nil {
		return "", "", err
	}
	switch found := numeral().FindAllStringIndex(text, 3); len(found) {
	case 0:
		return "", "", ErrNone
	case 1:
		return openRange(text[:found[0][0]], text[found[0][0]:found[0][1]], text[found[0][1]:], locale)
	case 2:
		return closedRange(text, found[0], found[1], locale)
	}
	return "", "", errNoRange
}

func closedRange(text string, first, second []int, locale Locale) (low, high string, err error) {
	joint := rangeJoint().FindStringSubmatch(text[first[1]:second[0]])
	if joint == nil {
		return "", "", errNoRange
	}
	left := amount{text[:first[0]], text[first[0]:first[1]], joint[1]}
	right := amount{joint[2], text[second[0]:second[1]], strings.TrimSuffix(text[second[1]:], "+")}
	if hasLeadingZero(left.digits) || hasLeadingZero(right.digits) { // a phone number or a month
		return "", "", errNoRange
	}
	lead := strings.Trim(right.before, "-−+ ")
	if !strings.Contains(left.before, lead) && (currencyBeside(left.before, "") != nil || !isCurrencySign(firstRune(lead))) {
		return "", "", errNoRange
	}
	if head, money := cutCurrencyBefore(left.before); lead == "" && money != nil {
		right.before += strings.TrimPrefix(left.before, head)
	}
	hasMoney := currencyBeside(right.before, "") != nil
	_, unit, err := cutMultipliers(right.after, hasMoney, locale)
	if err != nil {
		return "", "", err
	}
	if high, err = Float(right.text(), locale); err != nil {
		return "", "", err
	}
	for _, after := range leftEndings(left, right.after, unit, hasMoney, locale) {
		left.after = after
		if low, err = Float(left.text(), locale); err == nil && !exceeds(low, high) {
			return low, high, nil
		}
	}
	if err == nil {
		err = errNoRange
	}
	return "", "", err
}

// leftEndings returns what may follow the first number of a range, most likely first. It
// shares the second one's multiplier in "1.5-2万", but only its unit in "5000-1万元".
func leftEndings(left amount, shared, unit string, hasMoney bool, locale Locale) []string {
	if left.after == "" {
		return []string{shared, unit}
	}
	_, own, _ := cutMultipliers(left.after, hasMoney, locale) // Float reports its error
	switch {
	case own == "":
		return []string{left.after + unit}
	case strings.HasPrefix(strings.TrimSpace(unit), strings.TrimSpace(own)):
		return []string{left.after}
	}
	return nil // "500g-1kg"
}

func (a amount) text() string { return a.before + a.digits + a.after }

func hasLeadingZero(digits string) bool {
	return len(digits) > 1 && digits[0] == '0' && isDigit(rune(digits[1]))
}

func exceeds(a, b string) bool {
	x, _ := new(big.Rat).SetString(a) // Float wrote both
	y, _ := new(big.Rat).SetString(b)
	return x.Cmp(y) > 0
}

// openRange reads one number, with the words that make it a lower or an upper bound.
func openRange(before, digits, after string, locale Locale) (low, high string, err error) {
	var isLower, isUpper bool
	if head, ok := strings.CutSuffix(strings.TrimRight(before, "¥ "), "~"); ok {
		if locale.language != "ja" && !strings.ContainsAny(before+after, "円¥歳") {
			return "", "", errors.New(`"~" may mean "about" or "up to"; set the locale ja for "up to"`)
		}
		before, isUpper = head, true
	}
	after, isLower = strings.CutSuffix(after, "~")
	before = strings.TrimSuffix(before, "+") // a sign
	// A bound such as "不低于" contains its opposite, so the match that starts first counts.
	for _, side := range []*string{&before, &after} {
		upper, lower := upperBound().FindStringIndex(*side), lowerBound().FindStringIndex(*side)
		switch {
		case upper != nil && (lower == nil || upper[0] < lower[0]):
			*side, isUpper = (*side)[:upper[0]]+(*side)[upper[1]:], true
		case lower != nil:
			*side, isLower = (*side)[:lower[0]]+(*side)[lower[1]:], true
		}
	}
	rest := before + " " + after
	if isLower && isUpper || negation().MatchString(rest) || upperBound().MatchString(rest) || lowerBound().MatchString(rest) || strings.ContainsAny(rest, "~至到") {
		return "", "", errors.New("it is not clear whether its number is a lower or an upper bound")
	}
	n, err := Float(before+digits+after, locale)
	switch {
	case err != nil:
		return "", "", err
	case isLower:
		return n, "", nil
	case isUpper:
		return "", n, nil
	}
	return n, n, nil
}
