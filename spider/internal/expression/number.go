package expression

import (
	"cmp"
	"encoding/json"
	"errors"
	"math/big"
	"strconv"
	"strings"

	"github.com/trawl/trawl/internal/values"
)

// maxDigits bounds a number, so that one operation takes microseconds.
const maxDigits = 400

var errLongNumber = errors.New("a number has over 400 digits")

func toRat(value any) (*big.Rat, error) {
	number, ok := value.(json.Number)
	if !ok {
		return nil, wrongType("a number", value)
	}
	if len(number) > maxDigits {
		return nil, errLongNumber
	}
	if i := strings.IndexAny(string(number), "eE"); i >= 0 {
		exponent, err := strconv.Atoi(string(number[i+1:]))
		if err != nil || exponent > maxDigits || exponent < -maxDigits {
			return nil, errLongNumber
		}
	}
	exact, ok := new(big.Rat).SetString(string(number))
	if !ok {
		return nil, errors.New("a number is not valid")
	}
	return exact, nil
}

func toRats(a, b any) (x, y *big.Rat, err error) {
	x, errA := toRat(a)
	y, errB := toRat(b)
	return x, y, cmp.Or(errA, errB)
}

func toInt(value any) (int, error) {
	n, err := toRat(value)
	if err != nil {
		return 0, err
	}
	if !n.IsInt() || !n.Num().IsInt64() {
		return 0, errors.New("expected a whole number of at most 18 digits")
	}
	return int(n.Num().Int64()), nil
}

func fromInt(n int) json.Number { return json.Number(strconv.Itoa(n)) }

// fromRat writes a number. A decimal keeps its point even if it is whole, so that a field has
// one type in every item. A fraction without an end, such as 1/3, is rounded.
func fromRat(n *big.Rat, decimal bool) json.Number {
	places, exact := n.FloatPrec()
	if !exact {
		const significant = 16
		magnitude := len(new(big.Int).Abs(n.Num()).String()) - len(n.Denom().String())
		rounded, _ := new(big.Rat).SetString(n.FloatString(max(significant-magnitude, 2)))
		return fromRat(rounded, true)
	}
	if decimal {
		places = max(places, 1)
	}
	return json.Number(n.FloatString(places))
}

func isDecimal(value any) bool {
	number, _ := value.(json.Number)
	return strings.ContainsAny(string(number), ".eE")
}

// calculate does arithmetic. A division by zero gives null, as in SQL.
func calculate(symbol string, a, b any) (any, error) {
	x, y, err := toRats(a, b)
	if err != nil {
		return nil, err
	}
	if y.Sign() == 0 && (symbol == "/" || symbol == "%") {
		return nil, nil
	}
	switch symbol {
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "/":
		x.Quo(x, y)
	case "%":
		times := truncate(new(big.Rat).Quo(x, y))
		x.Sub(x, times.Mul(times, y))
	default:
		if x, err = power(x, b); err != nil {
			return nil, err
		}
	}
	result := fromRat(x, symbol == "/" || isDecimal(a) || isDecimal(b))
	if len(result) > maxDigits {
		return nil, errLongNumber
	}
	return result, nil
}

func power(base *big.Rat, exponent any) (*big.Rat, error) {
	n, err := toInt(exponent)
	switch {
	case err != nil || n < 0:
		return nil, errors.New("the exponent must be a whole number, and not negative")
	case n > 4*maxDigits/max(base.Num().BitLen(), base.Denom().BitLen()):
		return nil, errLongNumber
	}
	raise := func(x *big.Int) *big.Int { return new(big.Int).Exp(x, big.NewInt(int64(n)), nil) }
	return new(big.Rat).SetFrac(raise(base.Num()), raise(base.Denom())), nil
}

func truncate(n *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(n.Num(), n.Denom())) }

// readNumber takes a number as it is, and reads text as "as: float" does. It gives nil for
// text that is not a number.
func (e *evaluation) readNumber(value any) (*big.Rat, error) {
	text, ok := value.(string)
	if !ok {
		return toRat(value)
	}
	if err := e.spend(len(text)+stepCost, 16); err != nil {
		return nil, err
	}
	digits, err := values.Machine(text)
	if errors.Is(err, values.ErrNone) {
		digits, err = values.Float(text, values.Locale{})
	}
	switch {
	case errors.Is(err, values.ErrAmbiguous):
		return nil, errors.New("the number is ambiguous; read it with as: float and a locale")
	case err != nil:
		return nil, nil // as with "as", text that is no number is no match
	}
	return toRat(json.Number(digits))
}

func toWhole(e *evaluation, args []any) (any, error) {
	n, err := e.readNumber(args[0])
	if n == nil {
		return nil, err
	}
	return fromRat(truncate(n), false), nil
}

func toDecimal(e *evaluation, args []any) (any, error) {
	n, err := e.readNumber(args[0])
	if n == nil {
		return nil, err
	}
	return fromRat(n, true), nil
}

func abs(_ *evaluation, args []any) (any, error) {
	n, err := toRat(args[0])
	if err != nil {
		return nil, err
	}
	return fromRat(n.Abs(n), isDecimal(args[0])), nil
}

func floor(_ *evaluation, args []any) (any, error) {
	n, err := toRat(args[0])
	if err != nil {
		return nil, err
	}
	return json.Number(new(big.Int).Div(n.Num(), n.Denom()).String()), nil
}

func ceil(_ *evaluation, args []any) (any, error) {
	n, err := toRat(args[0])
	if err != nil {
		return nil, err
	}
	below := new(big.Int).Div(n.Neg(n).Num(), n.Denom())
	return json.Number(below.Neg(below).String()), nil
}

// round rounds a half away from zero.
func round(e *evaluation, args []any) (any, error) {
	n, err := toRat(args[0])
	if err != nil {
		return nil, err
	}
	var places int
	if len(args) > 1 {
		places, err = toInt(args[1])
	}
	if err != nil || places < 0 || places > maxDigits {
		return nil, errors.New("places must be a whole number from 0 to 400")
	}
	if err := e.spend(places, stepCost); err != nil {
		return nil, err
	}
	n.SetString(n.FloatString(places))
	return fromRat(n, places > 0), nil
}
