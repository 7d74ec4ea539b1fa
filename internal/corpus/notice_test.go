package corpus

import (
	"testing"

	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestANoticeUnderTheOldTitle(t *testing.T) {
	t.Parallel()
	const missing = "# No such page\n\nNobody has written this page yet."
	dated := pageFields{Markdown: "# 春の句\n\n朝の庭に梅の花がひとつ咲いた", Published: "2026-03-02"}
	long := pageFields{Markdown: "# Herons\n\n" + testsite.Prose(1, 200)}
	for name, c := range map[string]struct {
		old      pageFields
		markdown string
		want     bool
	}{
		"in place of a dated page":         {dated, "# 未作成\n\nこのページはまだありません。", true},
		"a dated page that is rewritten":   {dated, "# 春の句\n\n山の道に桜が散り始めた", false},
		"in place of a long page":          {long, missing, true},
		"an edit that has lost its date":   {dated, dated.Markdown + "よ", false},
		"a shortened page":                 {long, "# Grey herons\n\n" + long.Markdown[10:200], false},
		"a new text under the old heading": {long, "# Herons\n\nNone were seen this week.", false},
		"a new version of a short page":    {pageFields{Markdown: "# Open"}, "# Closed", false},
	} {
		if got := isNotice(pageFields{Markdown: c.markdown}, c.old); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
