package values

import (
	"slices"
	"strings"
	"unicode"
)

// currency is what is known of the currencies that one symbol or name stands for.
type currency struct {
	Digits []int  // how many decimals they have
	Marks  string // the decimal marks of the countries that use them
}

func (c currency) hasDigits(n int) bool { return slices.Equal(c.Digits, []int{n}) }

func currencyNamed(name string) (currency, bool) {
	name = strings.TrimSuffix(name, ".")
	all := cldr().Currencies
	if c, ok := all[name]; ok {
		return c, true
	}
	if c, ok := all[strings.ToLower(name)]; ok {
		return c, true
	}
	if len(name) == 3 && name != "all" && name != "cup" && name != "top" && name != "pen" && name == strings.ToLower(name) {
		if c, ok := all[strings.ToUpper(name)]; ok {
			return c, true
		}
	}
	if sign := lastRune(name); unicode.Is(unicode.Sc, sign) {
		country := strings.TrimSuffix(name, string(sign))
		if len(country) <= 3 && strings.Trim(country, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
			if c, ok := all[string(sign)]; ok {
				return c, true
			}
			return currency{Digits: []int{2}, Marks: ".,"}, true
		}
	}
	return currency{}, false
}

func isCurrency(name string) bool {
	_, ok := currencyNamed(name)
	return ok
}

// cutCurrencyBefore removes the currencies at the end of a text, as in "USD $". It
// returns the one that stood last.
func cutCurrencyBefore(text string) (rest string, found *currency) {
	for range 2 {
		trimmed := strings.TrimSuffix(text, " ")
		name := trailingName(trimmed, isCurrency)
		if name == "" {
			break
		}
		text = strings.TrimSuffix(trimmed, name)
		if c, _ := currencyNamed(name); found == nil || isCurrencyCode(name) {
			found = &c
		}
	}
	return text, found
}

// cutCurrencyAfter removes the currency at the start of a text.
func cutCurrencyAfter(text string) (rest string, found *currency) {
	trimmed := strings.TrimPrefix(text, " ")
	name := leadingName(trimmed, isCurrency)
	if name == "" {
		return text, nil
	}
	c, _ := currencyNamed(name)
	return trimmed[len(name):], &c
}

func isCurrencyCode(name string) bool {
	return len(name) == 3 && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// currencyBeside returns the currency of a number, given the text on each side.
func currencyBeside(before, after string) *currency {
	_, left := cutCurrencyBefore(strings.TrimRight(before, "-−+( "))
	_, right := cutCurrencyAfter(after)
	if left == nil || right != nil && isCurrencyCode(leadingName(strings.TrimPrefix(after, " "), isCurrency)) {
		return right
	}
	return left
}

func isCurrencySign(r rune) bool { return unicode.Is(unicode.Sc, r) }
