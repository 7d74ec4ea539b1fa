package jsliteral

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		`{a: !0, 'b': !1, "c": undefined, 4: void 0, class: null, 名: NaN,}`:   `{"4":null,"a":true,"b":false,"c":null,"class":null,"名":null}`,
		`[.5, 5., 1e3, -1.50, 0xff, 1_000, 12345678901234567890n, 1e300,, 2]`: `[0.5,5,1000,-1.50,255,1000,12345678901234567890,1e300,null,2]`,
		`['it\'s', "\u8336\ud83c\udf75\u{41}\x42\n\/", "a" + 'b', ` + "`c`]":  `["it's","茶🍵AB\n/","ab","c"]`,
		"{ // one\n a: /* two */ 1 }":                                         `{"a":1}`,
		`JSON.parse("{\"a\":\"\\u8336\"}")`:                                   `{"a":"茶"}`,
		`{a: JSON.parse('[1]')}`:                                              `{"a":[1]}`,
		`window.S = {a: 1}; start(S`:                                          `{"a":1}`,
		"var a = [1]\nvar b = 2":                                              `[1]`,
		`jsonp_1({"a": 1});`:                                                  `{"a":1}`,
		`({a: 1})`:                                                            `{"a":1}`,

		// Nuxt's state.
		`window.__NUXT__=(function(a,b,c){return {n:a,l:[b,-a,c,d,b+"y"]}}(1,"x"));`:                                               `{"l":["x",-1,null,null,null],"n":1}`,
		`(function(a,b,c,d){b.x=a;b["y"]=new Date(1);c[0]=b;c[1]={};c[1].z=d;return {c:c};})("茶",{},Array(2),Object.create(null))`: `{"c":[{"x":"茶","y":null},{"z":{}}]}`,
		`(function(a){return a.self=a,a.n=1,{a:a}}({}))`:                                                                           `{"a":{"n":1,"self":null}}`,

		// What only running the code would give is null, and never a part of the value.
		`{a: 60 * 60, b: "x" + y, c: [1].concat(z), d: new Date(1, 2), e: (1, 2), f: -x, g: 1}`:      `{"a":null,"b":null,"c":null,"d":null,"e":null,"f":null,"g":1}`,
		`{f: function (a, b) { return /[}"]/.test(a) / 2 }, g() {}, ...h, [i]: 1, j: () => 1, k: 1}`: `{"f":null,"j":null,"k":1}`,
		"{a: `x${f(1, {b: 2})}y`, b: 1}": `{"a":null,"b":1}`,
	} {
		value, err := Parse(text, nil)
		got, _ := json.Marshal(value)
		if string(got) != want || err != nil {
			t.Errorf("%s\n got %s, %v\nwant %s", text, got, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]error{
		`load()`: errCode, `merge({a: 1}, b)`: errCode, `1 + 2`: errCode, `{a: 1}.a`: errCode, `decodeURIComponent("a")`: errCode,
		`(function(a){a.x++;return a}({x:1}))`: errCode, `(function(a){f(a);return a}({}))`: errCode, `(function(a){a=2;return a}(1))`: errCode,
		`(function(a){return a}(1)).x`: errCode, `(function(a){a[0]=1;return a}(Array(99999999)))`: errCode, `(function(a){return {a:a`: errIncomplete,
		`(function(a){a.x="` + strings.Repeat("x", 1<<16) + `";return [` + strings.Repeat("a,", 2000) + `]}({}))`: errTooLarge,
		``: errIncomplete, `{a: [1`: errIncomplete, `{a: "b`: errIncomplete, `[1}`: errIncomplete,
		strings.Repeat("[", 5000): errTooDeep, strings.Repeat("!", 5000): errTooDeep,
	} {
		if _, err := Parse(text, nil); !errors.Is(err, want) {
			t.Errorf("%.40s: got %v, want %v", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("x = {a: [!0, -.5e3, 0x1f, '\\u0041\\1', `b${c}`, /d/], e: JSON.parse('1'), f() {}}")
	f.Add("(function(a,b){a.x=b;b[0]=a;return {a:a}}({},Array(1)))")
	f.Fuzz(func(t *testing.T, text string) {
		value, _ := Parse(text, nil)
		if _, err := json.Marshal(value); err != nil {
			t.Fatal(err)
		}
	})
}
