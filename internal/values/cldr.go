package values

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/json"
	"slices"
	"sync"
)

// cldrData is written by scripts/cldr.py. It is derived from the Unicode Common
// Locale Data Repository, © Unicode, Inc., under the licence in LICENSE-CLDR.
//
//go:embed cldr.json.gz
var cldrData []byte

// tables holds names in lower case and without dots, except for currency symbols
// and the abbreviations of zones.
type tables struct {
	Orders      map[string]string   // by locale: "dmy", "mdy" or "ymd"
	Currencies  map[string]currency // by symbol, code, or word of the name
	Multipliers map[string]meanings // a number of zeros
	Months      map[string]meanings // 1 to 12
	Periods     map[string]meanings // 100 times the first hour, plus the hour of the end
	Zones       map[string][]int    // minutes east and the first year of that; empty if it varies
}

// cldr loads the tables when they are first needed.
var cldr = sync.OnceValue(func() *tables {
	var t tables
	data, err := gzip.NewReader(bytes.NewReader(cldrData))
	if err == nil {
		err = json.NewDecoder(data).Decode(&t)
	}
	if err != nil {
		panic("values: the embedded tables are damaged: " + err.Error())
	}
	t.addInformalNames()
	return &t
})

// addInformalNames adds spellings that are common on pages and that CLDR lacks.
func (t *tables) addInformalNames() {
	for name, code := range map[string]string{
		"đ": "VND", "vnđ": "VND", "元": "CNY", "块": "CNY", "圆": "CNY", "rmb": "CNY", "yuan": "CNY", "yen": "JPY", "원": "KRW",
		"руб": "RUB", "р": "RUB", "грн": "UAH", "тг": "KZT", "تومان": "IRR", "KD": "KWD", "BD": "BHD", "DT": "TND", "₤": "GBP",
	} {
		t.Currencies[name] = t.Currencies[code]
	}
	t.Currencies["R"] = currency{Digits: []int{2}, Marks: "."} // shops write "R8,499", whatever the standard says
	for name, zeros := range map[string]int{
		"十": 1, "百": 2, "佰": 2, "仟": 3, "십": 1, "백": 2, "hundred": 2, "thousands": 3, "к": 3, "kk": 6, "кк": 6, "тр": 3, "lakhs": 5, "lac": 5, "lacs": 5,
		"millions": 6, "billions": 9, "crores": 7, "tsd": 3, "mds": 9, "ngàn": 3, "tỉ": 9,
	} {
		t.Multipliers[name] = append(t.Multipliers[name], meaning{Value: zeros})
	}
	for name, span := range map[string]int{
		"早": 412, "早晨": 412, "晚": 1824, "傍晚": 1620, "晚间": 1824, "晚間": 1824, "夜里": 2004, "夜间": 2004, "夜間": 2004,
		"深夜": 2224, "半夜": 2204, "未明": 5, "午后": 1224, "새벽": 6, "낮": 1117, "tonight": 1824,
	} {
		t.Periods[name] = append(t.Periods[name], meaning{Value: span})
	}
	for name, zone := range map[string][]int{
		"PST": {-480, 0}, "CDT": {-300, 0}, // as in RFC 5322, though Manila and Havana use them too
		"北京时间": {480, 0}, "北京時間": {480, 0}, "台湾时间": {480, 0}, "台灣時間": {480, 0}, "한국시간": {540, 0}, "한국 시간": {540, 0},
		"мск": t.Zones["MSK"], "по москве": t.Zones["MSK"],
		"东时间": {}, "西时间": {}, "部时间": {}, "国时间": {}, "東時間": {}, "西時間": {}, "部時間": {}, "國時間": {}, "国時間": {}, "米時間": {},
		"beijing)": {480, 0}, "eastern": {}, "central": {}, "mountain": {}, "pacific": {},
	} {
		t.Zones[name] = zone
	}
}

// A meaning is the value that a name has in some languages.
type meaning struct {
	Value     int      `json:"v"`
	Languages []string `json:"l"`
}

type meanings []meaning

// in returns the meanings that a name has in a language.
func (all meanings) in(language string) (found meanings) {
	for _, m := range all {
		if slices.Contains(m.Languages, language) {
			found = append(found, m)
		}
	}
	return found
}

// prefer returns the meanings in the locale's language, else in English, else all.
func (all meanings) prefer(locale Locale) meanings {
	for _, language := range []string{locale.language, "en"} {
		if found := all.in(language); found != nil {
			return found
		}
	}
	return all
}

// value returns the value on which the meanings agree.
func (all meanings) value() (int, bool) {
	if len(all) == 0 {
		return 0, false
	}
	differs := func(m meaning) bool { return m.Value != all[0].Value }
	return all[0].Value, !slices.ContainsFunc(all, differs)
}
