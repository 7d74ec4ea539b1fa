package expression

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

func variables() map[string]any {
	return map[string]any{
		"value": "茶、咖啡、茶",
		"item":  map[string]any{"id": json.Number("12345678901234567890"), "price": json.Number("19.99"), "none": nil, "年龄": json.Number("28")},
	}
}

func evaluate(source string) (string, error) {
	program, err := Compile(source, "value", "item")
	if err != nil {
		return "", err
	}
	result, err := program.Run(variables())
	if err != nil {
		return "", err
	}
	return new(evaluation).toJSON(result)
}

func TestResults(t *testing.T) {
	for source, want := range map[string]string{
		`split(value, "、")`:                                    `["茶","咖啡","茶"]`,
		`value | split("、") | uniq() | join("/")`:              `"茶/咖啡"`,
		`map(split(value, "、"), string(#index) + #)`:           `["0茶","1咖啡","2茶"]`,
		`filter(1..6, # % 2 == 0)`:                             `[2,4,6]`,
		`map(1..2, map(1..#, # * 2))`:                          `[[2],[2,4]]`,
		`[find([{a: 1}, {a: 2}], .a > 1), find([1], # > 1)]`:   `[{"a":2},null]`,
		`[any([0, 1], #), all([0, 1], #), filter([1], 0)]`:     `[true,false,[]]`,
		`[value[0:1], value[-1:], len(value), [1, 2][-1]]`:     `["茶","茶",6,2]`,
		`replaceRegex("a-12", "(\\w)-(\\d+)", "$2:$1")`:        `"12:a"`,
		`[value matches "^茶", value not contains "酒"]`:         `[true,true]`,
		`[trim(" a "), trim("-a-", "-"), split("", ",")]`:      `["a","a",[]]`,
		`let n = item.年龄; n >= 18 && n < 60 ? "adult" : null`:  `"adult"`,
		`if item.none { 1 } else { 2 }`:                        `2`,
		`[sort([10, null, 9.5]), reverse(keys({b: 1, a: 2}))]`: `[[9.5,10,null],["b","a"]]`,
		`[flatten([[1], [[2]]]), [1] + [2], values({a: 3})]`:   `[[1,2],[1,2],[3]]`,
		`[1 == 1.0, "1" == 1, {a: [1]} == {a: [1]}, 2 in [2]]`: `[true,false,true,true]`,
		`[1 <= 1, 1 < 1, 2 >= 1, 1 > 2, "a" < "b"]`:            `[true,false,true,false,true]`,

		// Numbers are exact, and a decimal stays a decimal.
		`item.id + 1`:    `12345678901234567891`,
		`item.price * 3`: `59.97`,
		`[0.1 + 0.2, 0.5 * 4, 4 / 2, 1 / 3, 7 % 4, 2 ** 64]`:         `[0.3,2.0,2.0,0.3333333333333333,3,18446744073709551616]`,
		`[round(2.675, 2), round(-2.5), floor(-1.5), ceil(1.2)]`:     `[2.68,-3,-2,2]`,
		`[int("1.2万"), float("¥1,299"), int(-2.9), int("sold out")]`: `[12000,1299.0,-2,null]`,
		`[sum([0.1, null, 0.2]), min(3, 2), max([1, 5]), max([])]`:   `[0.3,2,5,null]`,

		// Null passes through.
		`[item.none * 2, upper(item.none), item.none.a[0], item.none > 1, 1 / 0]`: `[null,null,null,null,null]`,
		`[map(item.none, # + 1), item.none ?? 5, item.none == null, !item.none]`:  `[null,5,true,true]`,
		`[join(["a", null, 1], "-"), first([]), item?.none?.[1:]]`:                `["a-1",null,null]`,

		// The digests are from RFC 1321, FIPS 180 and RFC 4231.
		`md5("abc")`:  `"900150983cd24fb0d6963f7d28e17f72"`,
		`sha1("abc")`: `"a9993e364706816aba3e25717850c26c9cd0d89d"`,
		`hmac("sha256", "Jefe", "what do ya want for nothing?")`: `"5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"`,
		`[toBase64(fromHex("fbff")), fromBase64("6Iy2")]`:        `["+/8=","茶"]`,
		`[urlEncode("茶 a+b"), urlDecode("a+%2B")]`:               `["%E8%8C%B6%20a%2Bb","a +"]`,
		`toJSON(fromJSON("{\"b\": 1.50, \"a\": \"<\"}"))`:        `"{\"a\":\"<\",\"b\":1.50}"`,
	} {
		if got, err := evaluate(source); got != want || err != nil {
			t.Errorf("%s = %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct {
		source, message string
		offset          int
	}{
		{`"茶" + valeu`, `unknown name "valeu"`, 6},
		{`1 + splt(value)`, `unknown function "splt"`, 4},
		{`split(value)`, "write split(text, separator)", 0},
		{`value.split(",")`, "no methods", 6},
		{`value matches "("`, "missing closing )", 14},
		{`value matches value`, "cannot be computed", 14},
		{`1 + * 2`, "unexpected token", 4},
		{`value = 2`, "write == to compare", 6},
		{` `, "empty", 0},
		{`now()`, `unknown function "now"`, 0},
		{`::now()`, `unknown function "now"`, 2},
		{`timezone("UTC")`, "unknown function", 0},
		{`$env`, "unknown name", 0},
		{`reduce([1], #acc)`, "unknown function", 0},
	} {
		_, err := Compile(c.source, "value")
		m, ok := errors.AsType[*Mistake](err)
		if !ok || !strings.Contains(m.Message, c.message) || m.Offset != c.offset {
			t.Errorf("%s: got %+v, want %q at %d", c.source, m, c.message, c.offset)
		}
	}
}

func TestRunTimeErrorsQuoteNoValue(t *testing.T) {
	for source, want := range map[string]string{
		`value + 1`:         "cannot add text and a number",
		`value > 1`:         "cannot compare text with a number",
		`map(value, #)`:     "map: expected a list, not text",
		`value.name`:        "expected an object or a list, not text",
		`fromBase64(value)`: "not base64",
		`fromHex("ff")`:     "not text",
		`9 ** 999999999`:    "over 400 digits",
	} {
		if _, err := evaluate(source); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "茶") {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestLimit(t *testing.T) {
	doubling := func(first, next string) string {
		return "let a = " + first + "; " + strings.Repeat("let a = "+next+"; ", 60)
	}
	for _, source := range []string{
		`repeat("ab", 9000000000000000000)`,
		`-9000000000000000000..9000000000000000000`,
		`let a = 1..2000; map(a, map(a, map(a, 0)))`,
		`let a = repeat("a", 100000); replace(a, "a", a)`,
		`let a = repeat("a", 100000); replaceRegex(a, "", a)`,
		`replaceRegex(repeat("xy", 20000), "x.*b(c{1000})?|xy|yx", "")`,
		`len(map(1..10000, round(1, 400)))`,
		`join(1..100000, repeat("a", 100000))`,
		`split(repeat("a", 3000000), "")`,
		`repeat("a", 1000000) matches "(a?){1000}b"`,
		doubling(`repeat("a", 1000000)`, "a + a") + "a",
		doubling("[]", "[a, a]") + "a",
		doubling("[]", "[a, a]") + "a == a",
		doubling("{}", "{x: a, y: a}") + "len(toJSON(a))",
	} {
		if _, err := evaluate(source); !errors.Is(err, ErrLimit) {
			t.Errorf("%.60s: got %v, want the limit", source, err)
		}
	}
}

func TestReferences(t *testing.T) {
	program, err := Compile(`item.a + item["b c"] + len(item) + (let value = 1; value)`, "item", "value")
	if err != nil {
		t.Fatal(err)
	}
	want := []Reference{{"item", "a", 0}, {"item", "b c", 9}, {"item", "", 27}}
	if got := program.References(); !reflect.DeepEqual(got, want) || program.Reads("value") {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzExpression(f *testing.F) {
	f.Add(`map(split(value, "、"), {a: #[0:1], b: item.price ** 2 ?? 1.5e3})`)
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := evaluate(source); err != nil && (strings.Contains(err.Error(), "runtime error") || strings.Contains(err.Error(), "interface conversion")) {
			t.Fatal(err)
		}
	})
}
