package sqlsink

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var (
	errRounded = errors.New("would be rounded")

	fixedPoint = regexp.MustCompile(`^(?:tiny|small|medium|big)?int\b|^(?:numeric|decimal|double|float)\(\d+,(\d+)\)`)
	single     = regexp.MustCompile(`^(real|float)\b`)
	// notAmount matches the currency sign and separators that the type money skips.
	notAmount = regexp.MustCompile(`[^-+.\deE]`)
	numeral   = regexp.MustCompile(`^[-+]?\d*\.?\d*([eE][-+]?\d{1,3})?$`)
)

// maxNumeral bounds a number's length, so that no cell is costly to work out.
const maxNumeral = 2008

// checkRounding refuses a number that a column of the user's would round, which
// servers do without a word, even in their strict modes.
func checkRounding(rows Rows, g Grammar) error {
	for i, column := range rows.Columns {
		if _, ours := g.KindOf(column.Type); ours || !g.Rounds {
			continue
		}
		holds := holder(column.Type, g)
		if holds == nil {
			continue
		}
		for _, row := range rows.Values {
			text := strings.TrimSpace(row[i].Text)
			if column.Type == "money" {
				text = notAmount.ReplaceAllString(text, "")
			}
			if len(text) > maxNumeral || !numeral.MatchString(text) {
				continue // the server judges it
			}
			if n, ok := new(big.Rat).SetString(text); ok && !holds(n) {
				return fmt.Errorf("%.40s %w in the column %s, which is %s", text, errRounded, column.Name, column.Type)
			}
		}
	}
	return nil
}

// holder returns a test of whether a type keeps a number's digits, or nil if the
// type is not one that rounds.
func holder(columnType string, g Grammar) func(*big.Rat) bool {
	if columnType == "money" {
		columnType = fmt.Sprintf("numeric(19,%d)", g.MoneyDigits)
	}
	if m := fixedPoint.FindStringSubmatch(columnType); m != nil {
		scale, _ := strconv.Atoi(m[1]) // an integer has none
		return func(n *big.Rat) bool {
			decimals, exact := n.FloatPrec()
			return exact && decimals <= scale
		}
	}
	if !single.MatchString(columnType) {
		return nil
	}
	return func(n *big.Rat) bool {
		f, _ := n.Float32()
		back, ok := new(big.Rat).SetString(strconv.FormatFloat(float64(f), 'e', -1, 32))
		return ok && back.Cmp(n) == 0
	}
}
