package field

import (
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/lib/lazy"
)

// Metadata often has times in UTC. For a post from an early morning in Tokyo, the day of such a
// time is one before the day that the site shows.

const costUTCDay = 3.0

var utcTime = lazy.Regexp(`^\d{4}-\d\d-\d\d[T ](\d\d:\d\d)[\d:.]*(?:Z|\+00:?00)$`)

// markUTCDays notes the proposals that cut the day from a time in UTC, and raises their cost.
func (l *learner) markUTCDays() error {
	first := slices.IndexFunc(l.Examples, func(e Example) bool { return e.Value != nil })
	if first < 0 || !isoDate.MatchString(Display(l.Examples[first].Value)) || strings.Contains(Display(l.Examples[first].Value), "T") {
		return nil
	}
	var cutting []*proposal
	var uncut []rule.Field
	for _, p := range l.proposals {
		if whole := p.rule; whole.Regex != "" {
			whole.Regex, whole.As, whole.Locale = "", "", ""
			cutting, uncut = append(cutting, p), append(uncut, rule.Field{whole})
		}
	}
	if len(cutting) == 0 {
		return nil
	}
	texts, err := page.Read(l.scopes[first:first+1], uncut)
	if err != nil {
		return err
	}
	for i, p := range cutting {
		if m := utcTime().FindStringSubmatch(Display(texts[0][i])); m != nil && m[1] != "00:00" { // midnight stands for a plain day
			p.isUTCDay = true
			p.cost += costUTCDay
		}
	}
	return nil
}
