package values

import (
	"errors"
	"strconv"
	"strings"

	"github.com/trawl/trawl/internal/lib/lazy"
)

var (
	// compound is a number with multipliers inside it, as in "1万2千" and "1億2,000万".
	compound     = lazy.Regexp(`\d[\d,.]*(?:[亿億万萬千百]+零?\d[\d,.]*)+[亿億万萬千百]*`)
	compoundPart = lazy.Regexp(`(零?)(\d[\d,.]*)([千百]?)([亿億万萬]?)`)
	partDigits   = lazy.Regexp(`^(?:\d{1,4}|\d,\d{3})$`)

	errCompound = errors.New("its multipliers do not make one number")
)

// expandCompounds writes each compound number in a text with digits alone.
func expandCompounds(text string, locale Locale) (string, error) {
	if isASCII(text) {
		return text, nil
	}
	var out strings.Builder
	var end int
	for _, at := range compound().FindAllStringIndex(text, -1) {
		written := strings.TrimRight(text[at[0]:at[1]], ",.")
		digits, err := readCompound(written, text[at[0]+len(written):], locale)
		if err != nil {
			return "", err
		}
		out.WriteString(text[end:at[0]] + digits)
		end = at[0] + len(written)
	}
	return out.String() + text[end:], nil
}

// readCompound adds up the parts of a number. 千 and 百 multiply one part, while 万 and 亿
// multiply all parts since the last of them, so "1亿2千5百万" is 125,000,000.
func readCompound(written, after string, locale Locale) (string, error) {
	scales := map[string]int64{"": 1, "百": 100, "千": 1000, "万": 1e4, "萬": 1e4, "亿": 1e8, "億": 1e8}
	var total, group int64
	var last int64                                    // the multiplier before this part
	groupLimit, totalLimit := int64(1e4), int64(1e12) // what follows a multiplier is less than it
	for _, p := range compoundPart().FindAllStringSubmatch(written, -1) {
		written = strings.TrimPrefix(written, p[0])
		if !partDigits().MatchString(p[2]) {
			return "", errCompound
		}
		n, small, large := int64(number(strings.Replace(p[2], ",", "", 1))), scales[p[3]], scales[p[4]]
		if p[1]+p[3]+p[4] == "" && len(p[2]) <= 2 && locale.language != "ja" && !strings.HasPrefix(after, "円") {
			// In Chinese, "1万5" is short for "1万5千". In Japanese, it is 10,005.
			isChinese := locale.language == "zh" || strings.HasPrefix(after, "元") || strings.HasPrefix(after, "块")
			if !isChinese || len(p[2]) > 1 {
				return "", errOpenMultiplier(p[2])
			}
			total += n * last / 10
			break
		}
		if n*small >= groupLimit {
			return "", errCompound
		}
		group, groupLimit, last = group+n*small, small, small
		if large == 1 {
			continue
		}
		if group*large >= totalLimit {
			return "", errCompound
		}
		total, group, groupLimit, totalLimit, last = total+group*large, 0, 1e4, large, large
	}
	if written != "" {
		return "", errCompound
	}
	return strconv.FormatInt(total+group, 10), nil
}
