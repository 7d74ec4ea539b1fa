package learn_test

import (
	"fmt"
	"testing"
)

func TestTheFieldsNameChoosesBetweenEqualDates(t *testing.T) {
	published := func(n int) string { return fmt.Sprintf("2026-03-%02d", n) }
	updated := func(n int) string { return onEvery3rd(n, published(n), fmt.Sprintf("2026-04-%02d", n)) }
	for name, dates := range map[string]string{
		"classes": `<time class=date-updated>%[2]s</time> <p><span class=created>%[1]s</span></p>`,
		"Dutch":   `<p>Bijgewerkt: <time class=date>%[2]s</time></p><p>Geplaatst: <span>%[1]s</span></p>`,
		"labels":  `<p>更新于：<time class=date>%[2]s</time></p><p>发表于：<span>%[1]s</span></p>`,
	} {
		content := repeat(func(n int) string {
			return fmt.Sprintf("<article><h2>Post %d</h2>%s</article>", n, fmt.Sprintf(dates, published(n), updated(n)))
		})
		for field, date := range map[string]func(int) string{"date": published, "last_modified": updated} {
			t.Run(name+" "+field, func(t *testing.T) {
				want := func(n int) string { return fmt.Sprintf(`{"%s":"%s","title":"Post %d"}`, field, date(n), n) }
				learnList(t, content, want, "title", "Post 4", field, published(4))
			})
		}
	}
}
