package values

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/trawl/trawl/internal/lib/lazy"
)

const (
	superscripts = "⁰¹²³⁴⁵⁶⁷⁸⁹"
	subscripts   = "₀₁₂₃₄₅₆₇₈₉"
)

var (
	// raisedCents is "19⁹⁹", "19.⁹⁹" or "19€⁹⁹".
	raisedCents = lazy.Regexp(`(\d(?:[\d.,']*\d)?)( ?\p{Sc})? ?([.,]?) ?([` + superscripts + `]+|[` + subscripts + `]+)`)
	// spacedCents is "119. 95" or "35€ 99", before the end or a currency.
	spacedCents = lazy.Regexp(`^(\D*)(\d(?:[\d.,' ]*\d)?)(?:( ?[.,] | [.,])|(\p{Sc}) ?)(\d\d)( ?\p{Sc})?$`)
)

// joinRaisedCents writes cents in small digits as decimals. They are cents if a
// decimal mark precedes them, or if there are two and the number has a currency.
func joinRaisedCents(text string, locale Locale) string {
	if !strings.ContainsAny(text, superscripts+subscripts) {
		return text
	}
	var out strings.Builder
	var done int
	for _, at := range raisedCents().FindAllStringSubmatchIndex(text, -1) {
		whole, mark := text[at[2]:at[3]], text[at[6]:at[7]]
		cents := norm.NFKC.String(text[at[8]:at[9]])
		var symbol string
		if at[4] >= 0 {
			symbol = text[at[4]:at[5]]
		}
		if mark == "" {
			mark = markAfter(whole, locale)
			money := currencyBeside(text[:at[0]], symbol+text[at[1]:])
			if len(cents) != 2 || money == nil || money.hasDigits(0) {
				continue
			}
		}
		if len(cents) != 2 || !isWholeAmount(whole) || isDigit(firstRune(text[at[1]:])) {
			continue
		}
		out.WriteString(text[done:at[0]] + whole + mark + cents + symbol)
		done = at[1]
	}
	return out.String() + text[done:]
}

// joinSpacedCents removes what stands between an amount and its cents.
func joinSpacedCents(text string, locale Locale) string {
	p := spacedCents().FindStringSubmatch(text)
	if p == nil {
		return text
	}
	before, whole, mark, cents, after := p[1], p[2], strings.TrimSpace(p[3]), p[5], p[4]+p[6]
	if !isWholeAmount(whole) || p[4] != "" && (p[6] != "" || strings.ContainsFunc(before, isCurrencySign)) {
		return text
	}
	if money := currencyBeside(before, after); money == nil || money.hasDigits(0) {
		return text
	}
	if mark == "" {
		mark = markAfter(whole, locale)
	}
	return before + whole + mark + cents + after
}

// isWholeAmount reports whether digits can have no decimals yet.
func isWholeAmount(digits string) bool {
	last := strings.LastIndexAny(digits, ".,")
	return last < 0 || len(digits)-last == 4 && digits[0] != '0'
}

// markAfter returns the decimal mark that can follow a whole amount.
func markAfter(whole string, locale Locale) string {
	if strings.Contains(whole, ".") || locale.decimal == ',' && !strings.Contains(whole, ",") {
		return ","
	}
	return "."
}
