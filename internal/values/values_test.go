package values

import (
	"errors"
	"testing"
)

// What a case wants, where that is an error.
const (
	none      = "none"
	ambiguous = "ambiguous"
	refused   = "refused"
)

func outcome(value string, err error) string {
	switch {
	case errors.Is(err, ErrNone):
		return none
	case errors.Is(err, ErrAmbiguous):
		return ambiguous
	case err != nil:
		return refused
	}
	return value
}

func check(t *testing.T, read func(string, Locale) (string, error), tag string, cases map[string]string) {
	t.Helper()
	locale, err := ParseLocale(tag)
	if err != nil && tag != "" {
		t.Fatal(err)
	}
	for text, want := range cases {
		if got := outcome(read(text, locale)); got != want {
			t.Errorf("%q in the locale %q gives %s, want %s", text, tag, got, want)
		}
	}
}

func TestNumbers(t *testing.T) {
	check(t, Float, "", map[string]string{
		"¥1,299.00": "1299", "1.299,00 €": "1299", "１，２９９．５０円": "1299.5", "1\u202f299,5": "1299.5", "CHF 1'299.50": "1299.5",
		"1,299": "1299", "1.299": "1.299", "4,5": "4.5", "0,125": "0.125", "1.234.567": "1234567", "₹12,34,567": "1234567",
		"-5": "-5", "−$3.20": "-3.2", "($1,200.00)": "-1200", "SKU-12": "12", ".5": "0.5", "1.5e3": "1500", "Rs.250": "250",
		"1.2万": "12000", "3亿": "300000000", "12k views": "12000", "5 kg": "5", "٣٫٥": "3.5", "45%": "45",
		"3千円": "3000", "1.2千人": "1200", "5千克": "5", "3千萬": "30000000", "5百萬": "5000000", "2萬億": "2000000000000", "1.5만": "15000",
		"1,2 Mio. €": "1200000", "60W": "60", "1.2w": refused, "10w+": refused, "2兆円": refused,
		"1.299 €": ambiguous, "1,299 €": ambiguous, "$1.299": ambiguous,
		"sold out": none, "": none, "3 of 5": refused, "1,23,4": refused, "1.2.3": refused, "1e999": refused, "1万2000": "12000",
	})
	check(t, Float, "de", map[string]string{"1.299 €": "1299", "1,299": "1.299", "12.99": refused})
	check(t, Float, "ja", map[string]string{"1,299 €": "1299", "4,5": refused})
	check(t, Int, "", map[string]string{
		"1,299 reviews": "1299", "1.299": "1299", "12.00": "12", "12.5": refused, "007": "7", "1.234万": "12340",
		"123456789012345678901234567890": "123456789012345678901234567890",
	})
}

func TestDates(t *testing.T) {
	const day = "2026-03-04"
	check(t, Date, "", map[string]string{
		"2026年3月4日": day, "发布于 ２０２６年０３月０４日": day, "令和8年3月4日(水)": day, "民國115年3月4日": day, "2026년 3월 4일": day,
		"2026/3/4": day, "2026.03.04": day, "20260304": day, "4 March 2026": day, "March 4th, 2026": day, "4. März 2026": day, "4 de marzo de 2026": day,
		"25/03/2026": "2026-03-25", "03/25/2026": "2026-03-25", "03/03/2026": "2026-03-03",
		"Mar 4, 2026 3:05 pm": day + "T15:05:00", "2026年3月4日 下午3时05分": day + "T15:05:00", "2026-03-04 12:10 a.m.": day + "T00:10:00",
		"2026-03-04T10:30:00Z": day + "T10:30:00Z", "2026-03-04T10:30:00.5+08:00": day + "T10:30:00.5+08:00",
		"Wed, 04 Mar 2026 10:30:00 GMT": day + "T10:30:00Z", "Wed, 04 Mar 2026 10:30:00 -0330": day + "T10:30:00-03:30",
		"2026년 3월 4일 오후 3:05": day + "T15:05:00", "2026/3/4 PM 3:05": day + "T15:05:00", "2026年3月4日 中午1:05": day + "T13:05:00",
		"2026年3月4日 凌晨12:05": day + "T00:05:00", "2026年3月4日 10:00-12:00": refused, "2026-03-04T10:00-05:00": day + "T10:00:00-05:00",
		"2026-03-04 10:30:00-05:00": day + "T10:30:00-05:00", "4 Mar 2026 10:30 GMT+5:30": day + "T10:30:00+05:30",
		"2026-03-04 10:30 (UTC+8)": day + "T10:30:00+08:00", "2026-03-04 10:30 GMT+8 更新": day + "T10:30:00+08:00",
		"Mar 4, 2026 2:00pm-4:00pm": refused, "2026-03-04 10:00:00-12:00:00": refused, "2026-03-04 10:30 -05:00": day + "T10:30:00-05:00",
		"03/04/2026": ambiguous, "26-03-04": ambiguous, "yesterday": none, "3月4日": none,
		"2026-02-30": refused, "2026-03-04 to 2026-03-09": refused, "2026-03-04 25:00": refused,
	})
	check(t, Date, "en-US", map[string]string{"03/04/2026": day, "3/4/26": day})
	check(t, Date, "de", map[string]string{"04.03.2026": day})
	check(t, Date, "zh", map[string]string{"26-03-04": day, "03/04/2026": ambiguous})
	check(t, Date, "en", map[string]string{"03/04/2026": ambiguous})
}

func TestFormats(t *testing.T) {
	for _, c := range [][3]string{
		{"%d/%m/%Y", "04/03/2026", "2026-03-04"},
		{"%d/%m/%Y", "4/3/2026", "2026-03-04"},
		{"%m/%d/%y %H:%M", "03/04/26 10:30", "2026-03-04T10:30:00"},
		{"%Y年%m月%d日", "２０２６年3月4日", "2026-03-04"},
		{"%d/%m/%Y", "2026-03-04", refused},
		{"unix", "1772620200", "2026-03-04T10:30:00Z"},
		{"unix_ms", "1772620200500", "2026-03-04T10:30:00.5Z"},
		{"unix", "1772620200500", refused},
	} {
		format, err := ParseFormat(c[0])
		if got := outcome(format.Date(c[1])); err != nil || got != c[2] {
			t.Errorf("%q as %s gives %s, want %s (%v)", c[1], c[0], got, c[2], err)
		}
	}
	if _, err := ParseFormat("dd/mm/yyyy"); err == nil {
		t.Error("a format without directives was accepted")
	}
}
