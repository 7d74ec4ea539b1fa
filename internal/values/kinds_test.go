package values

import (
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/web/dom"
)

func TestSigns(t *testing.T) {
	check(t, Float, "", map[string]string{
		"-EUR 12.50": "-12.5", "EUR -12.50": "-12.5", "EUR-12.50": "-12.5", "–5 °C": "-5", "－５": "-5", "− 5": "-5", "-R$ 5,00": "-5",
		"Balance: -$5": "-5", "-kr. 5": "-5", "-.5": "-0.5", "$-.5": "-0.5", "+5": "5", "-0": "0", "‐5": "-5", "-US$5": "-5",
		"(12,50 €)": "-12.5", "$(12.50)": "-12.5", "(USD 12.50)": "-12.5", "($1.2M)": "-1200000", "(-5)": "-5", "Reviews (12)": "12",
		"(12 reviews)": "12", "5-star": "5", "$5 - sold": "5",
		"▲500": refused, "△ 500円": refused, "▼1.2%": refused, "12.50-": refused, "12.50 €-": refused, "12,50- €": refused, "- $44.99": refused,
		"(1,200)": refused, "(12)": refused, "(5%)": refused, "(1.2M)": refused, "Loss ($5)": refused, "Loss (1,200)": refused, "±5": refused,
		"--5": refused, "零下5度": refused, "气温-5℃": refused, "minus 5": refused, "マイナス5": refused, "ー500": refused, "12.50 CR": refused,
		"<0.01": refused, "-($5)": refused, "-Xyz 12.50": refused,
	})
}

func TestMarksAndCurrencies(t *testing.T) {
	check(t, Float, "", map[string]string{
		"1.299,-": "1299", "Fr. 12.–": "12", "1.299,- €": "1299", "199:-": "199", "Rs. 1,299/-": "1299", "€ 1.299,--": "1299",
		"15.000đ": "15000", "Rp 235.000": "235000", "₩1.299": "1299", "R$ 1.299": "1299", "1.299 TL": "1299", "15.000 €": "15000",
		",45 €": "0.45", "$.75": "0.75", "Free!": "0", "Free shipping": none, "1.250 KWD": "1.25", "$1,299": "1299", "CHF 1,299": "1299", "1 299円": "1299",
		"35€ 99": "35.99", "35€99": "35.99", "$119. 95": "119.95", "$19⁹⁹": "19.99", "$19.99 $19.99": "19.99",
		"15.990": ambiguous, "1.990": ambiguous, "$15.990": ambiguous, "15.995": "15.995",
		"129.900": ambiguous, "R$ 5,799": ambiguous, "1,250 KWD": ambiguous, "1.250 kg": "1.25",
		"$5 $6": refused, "5 5": refused, "4.5 120": refused, "12 3456": refused, "10 100.000,5": refused, "$5-$10": refused, "1/2": refused,
	})
	check(t, Int, "", map[string]string{"15.990": "15990", "512B": refused, "1.299 €": "1299", "1.250 KWD": refused})
}

func TestMultipliers(t *testing.T) {
	check(t, Float, "", map[string]string{
		"3 млн": "3000000", "1,5 тыс. руб.": "1500", "2 миллиона": "2000000", "3 Millionen": "3000000", "2 Mrd. €": "2000000000",
		"1,5 mln zł": "1500000", "2 triệu": "2000000", "Rp 5 jt": "5000000", "5 juta": "5000000", "₹2 Cr": "20000000", "5 lakhs": "500000",
		"3 ล้านบาท": "3000000", "2 مليون": "2000000", "2 लाख": "200000", "3만원": "30000", "3百": "300", "$5m": "5000000", "12 k€": "12000", "12 M€": "12000000", "5 NT$": "5",
		"£2bn": "2000000000", "2 hundred thousand": "200000", "5 m": "5", "5 m²": "5", "500 ml": "500", "5 min": "5", "5 km": "5", "2 T-shirts": "2",
		"5m": refused, "3 mil": refused, "5 TEUR": refused, "5 T€": refused, "5 mkr": refused, "5 bin TL": refused, "$20 bill": refused, "3000 K": refused, "1,2 mi": refused,
		"3 (in millions)": refused, "3多万": refused, "价格(万元): 12": refused, "1万五": refused, "3万半": refused, "3 миллионами": refused,
		"milioni 3": refused, "3+ million": refused, "2 dozen": refused, "99¢": refused, "8折": refused, "1万千": refused, "B2B": refused, "5 billions": refused,
		"1,234 млн": ambiguous, "1.234 Mio. €": ambiguous, "$1,234 million": "1234000000", "1,234万": "12340000", "12 万円": "120000", "12 万人": "120000",
		"512B": refused, "512 B": refused, "1.2B": "1200000000", "$5B": "5000000000",
		"3 千葉": refused, "12 만화": refused, "5кк": refused, "1.2W": refused, "50p": refused,
	})
	check(t, Float, "es", map[string]string{"3 mil": "3000", "3 mil millones": "3000000000", "1,2 M": "1200000"})
	check(t, Float, "tr", map[string]string{"5 bin TL": "5000", "1,2 B": "1200"})
	check(t, Float, "de", map[string]string{"2 Billionen": "2000000000000", "5 m": "5"})
	check(t, Float, "pt", map[string]string{"1,2 mi": "1200000"})
}

func TestFractionsAndOtherSigns(t *testing.T) {
	check(t, Float, "", map[string]string{
		"1½": "1.5", "1 ⅛ in": "1.125", "-¾": "-0.75", "2½ million": "2500000", "1e-3": "0.001", "1E+3": "1000", "Save 40%": "40",
		"1⅓": refused, "10²": refused, "10⁻³": refused, "2^": refused, "√2": refused, "3 and a half": refused, "5 ②": refused,
		"#DIV/0!": refused, "40% OFF": refused, "5‰": refused, "July, 2004": refused, "1e99999999999999999999": refused,
		strings.Repeat("年", maxText) + " -1.5万 " + strings.Repeat("年", maxText): "-15000",
		"1" + strings.Repeat(" a", maxText) + " 2":                              refused, strings.Repeat("a", maxText+1): none,
	})
	check(t, Float, "de", map[string]string{"1½": "1.5"})
}

func TestTimesOfDay(t *testing.T) {
	const day = "2026-12-04T"
	check(t, Date, "", map[string]string{
		"Dec. 4, 2026, 9 p.m.": day + "21:00:00", "2026年12月4日 晚上8点": day + "20:00:00", "2024年9月14日晚8：00": "2024-09-14T20:00:00",
		"Dec. 4, 2026, noon": day + "12:00:00", "9pm, 4 December 2026": day + "21:00:00", "4 Dec 2026 9.30pm": day + "21:30:00",
		"2026年12月4日下午3点半": day + "15:30:00", "2026年12月4日 午後0時5分": day + "12:05:00", "2026年12月4日(金) 夜9時": day + "21:00:00",
		"2026년 12월 4일 오후 3시 5분": day + "15:05:00", "4 décembre 2026 à 20h30": day + "20:30:00", "4 décembre 2026 à 20 h": day + "20:00:00",
		"am 4. Dezember 2026 um 20 Uhr": day + "20:00:00", "4. Dezember 2026, 20.15 Uhr": day + "20:15:00", "4. Dez. 2026, 8 Uhr abends": day + "20:00:00",
		"4 de diciembre de 2026, 9:00 p. m.": day + "21:00:00", "4 de diciembre de 2026, 9 de la noche": day + "21:00:00",
		"4 декабря 2026 г., 9 вечера": day + "21:00:00", "4 Dec 2026, 8 in the evening": day + "20:00:00", "4 december 2026 kl. 20.15": day + "20:15:00",
		"٤ ديسمبر ٢٠٢٦ ٩:٠٠ م": day + "21:00:00", "4 Dec 2026 9:00p": day + "21:00:00", "20261204T093000Z": day + "09:30:00Z",
		"2026年12月4日 晚上12点": "2026-12-05T00:00:00", "2026-12-04 09:30:00,5": day + "09:30:00.5", "发布时间：2026-12-04 09:30 阅读：123": day + "09:30:00",
		"Dec. 4, 2026, midnight": refused, "2026年12月4日 晚上八点": refused, "4 Dec 2026 at 9": refused, "2026-12-04 1530": refused,
		"evening of 4 Dec 2026, 8:00": refused, "4 Dec 2026, 9-11pm": refused, "4 Dec 2026 9:00 to 11:00": refused, "3:05 du 4 décembre 2026": refused,
		"12:30 am 4. Dezember 2026": refused, "2026年12月4日 晚上1点": refused, "4 Dec 2026 20.15": refused,
		"4 Dec 2026 (2h ago)": refused, "4 décembre 2026, durée 2h30": refused, "2026年12月4日 5点赞": refused,
		"2026年12月4日 深夜1時": refused, "2026年12月4日 上午12点": refused, "4 दिसंबर 2026 8:00 बजे शाम": refused, "2026. 12. 4. 오전 12:30": day + "00:30:00",
	})
}

func TestZones(t *testing.T) {
	const at = "2026-12-04T09:30:00"
	check(t, Date, "", map[string]string{
		"4 Dec 2026 9:30 am EST": at + "-05:00", "4 Dec 2026 09:30 AEDT": at + "+11:00", "4.12.2026 9:30 MEZ": ambiguous, "4. Dez 2026 9:30 Uhr MEZ": at + "+01:00",
		"2026-12-04 09:30 (KST)": at + "+09:00", "北京时间2026年12月4日9:30": at + "+08:00", "2026年12月4日 9:30（日本時間）": at + "+09:00",
		"4 Dec 2026 9:30 Pacific Standard Time": at + "-08:00", "4 декабря 2026, 09:30 мск": at + "+03:00", "2026-12-04 09:30 UTC−3": at + "-03:00",
		"Fri Dec 04 2026 09:30:00 GMT+0800 (China Standard Time)": at + "+08:00", "2026-12-04T09:30:00+0545": at + "+05:45", "4 Dec 2026 9:30 local time": at,
		"4 déc. 2026 9:30 heure de Paris": refused, "4 Dec 2026 9:30 (London)": refused, "4 Dec 2026 10:30:00-11:30": refused,
		"4 Dec 2026 9:30 CST": refused, "4 Dec 2026 9:30 IST": refused, "4 Dec 2026 9:30 ET": at + "-05:00", "4 Dec 2026 9:30 XYT": refused,
		"4 Dec 2026 9:30 Europe/Berlin": at + "+01:00", "4 Dec 2026 9:30 London time": refused, "美东时间2026年12月4日9:30": refused, "2026-12-04 09:30 +99:00": refused,
	})
	format, err := ParseFormat("%Y-%m-%d %H:%M %Z")
	if err != nil {
		t.Fatal(err)
	}
	check(t, func(text string, _ Locale) (string, error) { return format.Date(text) }, "", map[string]string{
		"2026-12-04 09:30 JST": at + "+09:00", "2026-12-04 09:30 CST": refused,
	})
}

func TestDaysAndRanges(t *testing.T) {
	const day = "2026-03-04"
	check(t, Date, "", map[string]string{
		"4 marca 2026": day, "4 Mart 2026": day, "4. maaliskuuta 2026": day, "2026. március 4.": day, "4 Μαρτίου 2026": day, "4 มีนาคม 2569": day,
		"ngày 4 tháng 3 năm 2026": day, "4 मार्च 2026": day, "04-MAR-2026": day, "4 de març de 2026": day, "Wednesday, March 4, 2026": day,
		"March 4, 2026 | 12 comments": day, "Posted March 4, 2026 by user1": day, "2026-03-04 评论(12)": day, "4 Sept. 2026": "2026-09-04",
		"4–6 March 2026": refused, "4 to 6 March 2026": refused, "4. bis 6. März 2026": refused, "28 Feb - 4 March 2026": refused,
		"2026年3月4日至6日": refused, "2026年3月4日～6日": refused, "2026-03-04/06": refused, "March 4-6, 2026": none, "Feb 28 – March 4, 2026": refused,
		"4 listopad 2026": refused, "1404/12/13": refused, "2569-03-04": refused, "农历2026年3月4日": refused,
	})
	check(t, Date, "pl", map[string]string{"4 listopad 2026": "2026-11-04"})
	check(t, Date, "en-GB", map[string]string{"04/03/2026": day})
}

func TestRegionalZones(t *testing.T) {
	const at = "2026-07-04T15:30:00"
	check(t, Date, "", map[string]string{
		"July 4, 2026 3:30 PM ET": at + "-04:00", "July 4, 2026 3:30 p.m. (PT)": at + "-07:00", "2026-07-04 15:30 Asia/Tokyo": at + "+09:00",
		"2026-07-04 15:30 Asia/Nowhere": refused, "2026-07-04 15:30 CT": refused, "2026-11-01 1:30 ET": refused, "2026-03-08 2:30 ET": refused,
		"July 4, 2026 3:30 pm et": refused, "2026年7月4日 美东 15:30": refused, "July 4, 2026 3:30 PM ET / 12:30 PM PT": refused,
	})
	for tag, want := range map[string]string{"zh": at + "+08:00", "zh-TW": at + "+08:00", "en-US": at + "-06:00", "en": refused, "de": refused} {
		check(t, Date, tag, map[string]string{"2026-07-04 15:30 CST": want})
	}
	check(t, Date, "en-IN", map[string]string{"Jul 4, 2026, 15:30 IST": at + "+05:30"})
}

func TestWordsBesideADate(t *testing.T) {
	const day = "2026-03-04"
	check(t, Date, "", map[string]string{
		"2026年3月4日 よる8:00": day + "T20:00:00", "2026年3月4日 ごご3:00": day + "T15:00:00", "2026年3月4日 8:00 編集部による": day + "T08:00:00",
		"2026-03-04 10:00 更新时间": day + "T10:00:00", "2026-03-04 10:00 1楼": day + "T10:00:00", "2026-03-04 第12期": day,
		"March 4, 2026 (2 hours ago)": day,
	})
}

func TestWordsBesideANumber(t *testing.T) {
	check(t, Int, "", map[string]string{"(12)": "12", "（345）": "345", "(1,200)": refused, "($12)": "-12"})
	check(t, Float, "", map[string]string{
		"(0)": "0", "¥1,280-": "1280", "￥1,280－": "1280", "¥12.50-": refused, "$1,280-": refused,
		"双十一 99元": "99", "周一 25℃": "25", "三万5": refused, "二十5": refused,
		"20百科": refused, "3조각": refused, "3百元": "300", "3조원": "3000000000000", "$1.2 trn": refused, "2 tỷ": "2000000000",
	})
	check(t, Float, "en", map[string]string{"12 mi": "12", "2 t": "2", "$2 t": refused})
}

func TestASavingDoesNotReplaceAPrice(t *testing.T) {
	read := func(markup string, locale Locale) (string, error) {
		doc, err := dom.Parse([]byte(markup))
		if err != nil {
			t.Fatal(err)
		}
		return Float(NumberText(doc), locale)
	}
	check(t, read, "", map[string]string{
		"<del>$299</del> Save $100": refused, "<s>¥299</s> 省100": refused, "<s>299 €</s> Sie sparen 100 €": refused, "<s>$299</s> -$100": refused,
		`<i class="text-sm line-through">$299</i> $199`: "199", `<i class="price was">$299</i> $199`: "199", `<i class="old-price">$299</i>`: "299",
		`<i class="hover:line-through">$299</i> $199`: refused,
		"<del>$299</del> Now $199":                    "199", "<s>¥299</s> 优惠价199": "199",
	})
}
