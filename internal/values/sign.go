package values

import (
	"errors"
	"strings"
	"unicode"

	"github.com/trawl/trawl/internal/lib/lazy"
)

var (
	errOpenSign = errors.New("it may be negative or positive; pick the sign and the digits with a regex")

	// signBefore is a mark or word that may mean "minus". ▲ is a loss in Japanese accounts, and a gain on a stock page.
	signBefore = lazy.Regexp(`(?i)(?:[▲△▼▽▴▾↓⬇↘🔻±∓]|\(-\)|\+/?-|[负負]|零下|氷点下|マイナス|마이너스|영하|(?:^|\P{L})[ーㅡ一]|` +
		`(?:^|\P{L})(?:minus|negative|neg\.?|moins|menos|meno|eksi|âm|минус|мінус|سالب))[ (]*$`)
	// signApart is a dash before what may be an unknown currency, as in "-Dhs 12".
	signApart = lazy.Regexp(`(?:^|[ :(])[-−][\pL.']{1,6} ?$`)
	signAfter = lazy.Regexp(`^ ?(?:[▲△▼▽▴▾↓⬇↘🔻]|\(-\)|(?:CR|DR|Dr)\b|below zero|[-−]+ ?(?:$|[^\pL ]))`)
)

// hasNoSign recognizes two forms whose marks look like a sign: a count in parentheses,
// as in "(12)", and a price in yen that a dash closes, as in "¥1,280-".
func (a amount) hasNoSign(whole bool) bool {
	if a.before == "(" && a.after == ")" {
		return a.digits == "0" || whole && !strings.ContainsAny(a.digits, "., '")
	}
	return a.before == "¥" && a.after == "-" && !strings.Contains(a.digits, ".")
}

// isNegative reads the sign of a number from the text on each side of it.
func isNegative(before, after string) (bool, error) {
	before, left := cutCurrencyBefore(before)
	after, right := cutCurrencyAfter(after)
	if signBefore().MatchString(before) || signApart().MatchString(before) || signAfter().MatchString(strings.TrimPrefix(after, "%")) {
		return false, errOpenSign
	}
	trimmed := strings.TrimSuffix(before, " ")
	switch lastRune(trimmed) {
	case '−', '-':
		return isMinus(before)
	case '(':
		return isAccounting(strings.TrimSuffix(trimmed, "("), after, left != nil || right != nil)
	}
	return false, nil
}

// isMinus decides on the dash at the end of a text.
func isMinus(before string) (bool, error) {
	trimmed := strings.TrimSuffix(before, " ")
	dash := string(lastRune(trimmed))
	head := strings.TrimSuffix(trimmed, dash)
	rest, money := cutCurrencyBefore(head)
	previous := lastRune(head)
	switch {
	case strings.ContainsRune("-−", lastRune(strings.TrimSuffix(rest, " "))):
		return false, errOpenSign
	case dash == "−":
		return true, nil
	case trimmed != before: // "- 5" may be an item of a list, or follow a label
		return false, errOpenSign
	case !isLetter(previous):
		return true, nil
	case money != nil && rest == "" && len(head) > 1:
		return true, nil
	case unicode.IsUpper(previous) && money == nil: // "SKU-12"
		return false, nil
	}
	return false, errOpenSign
}

// isAccounting decides on a number that follows an opening parenthesis. Accounts
// write a negative amount so, but "Reviews (12)" is a remark.
func isAccounting(before, after string, hasMoney bool) (bool, error) {
	before, left := cutCurrencyBefore(before)
	if strings.ContainsRune("-−", lastRune(strings.TrimSpace(before))) {
		return false, errOpenSign
	}
	tail, closed := strings.CutPrefix(strings.TrimLeft(after, " %"), ")")
	if !closed {
		return false, nil
	}
	tail, right := cutCurrencyAfter(tail)
	hasMoney = hasMoney || left != nil || right != nil
	before = strings.TrimSpace(before)
	switch {
	case hasMoney && before == "" && tail == "":
		return true, nil
	case hasMoney, !isLetter(lastRune(before)):
		return false, errOpenSign
	}
	return false, nil
}
