package corpus

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/corpus/internal/accumulate"
	"github.com/trawl/trawl/internal/corpus/internal/similar"
	"github.com/trawl/trawl/internal/frontier"
)

// Many sites answer 200 with "Not found" or "Checking your browser". Such a notice must not
// replace the article that the corpus has.

// maxNoticeBytes is the size of the longest Markdown that can be a notice.
const maxNoticeBytes = 500

// pageFields are the fields that tell a notice from an edit. Each is "" unless it is a string.
type pageFields struct {
	Markdown  string `json:"markdown"`
	Title     string `json:"title"`
	Headline  string `json:"headline"`
	Published string `json:"published"`
}

func readPageFields(item frontier.Item) (p pageFields) {
	_ = json.Unmarshal(item.Data, &p) // it skips a field of another type
	return p
}

// heading returns the heading that the text starts with, or "".
func (p pageFields) heading() string {
	if !strings.HasPrefix(p.Markdown, "#") {
		return ""
	}
	line, _, _ := strings.Cut(p.Markdown, "\n")
	return strings.TrimLeft(line, "# ")
}

// withoutNotices removes the items that would replace a page by a notice.
func withoutNotices(corpus *accumulate.Writer, items []frontier.Item) []frontier.Item {
	return slices.DeleteFunc(items, func(item frontier.Item) bool {
		page := readPageFields(item)
		if page.Markdown == "" || len(page.Markdown) > maxNoticeBytes || page.Published != "" || !corpus.Has(item.ID) {
			return false
		}
		return isNotice(page, readPageFields(corpus.Load(item.ID)))
	})
}

// isNotice reports whether a short page without a date is a notice, and not an edit of the old
// page. The title alone does not tell, since a wiki may keep that of a deleted page.
func isNotice(page, old pageFields) bool {
	retitled := page.Title != old.Title || page.Headline != old.Headline
	rewritten := !similar.MostlyFrom(page.Markdown, old.Markdown)
	shrunk := len(old.Markdown) > max(maxNoticeBytes, 2*len(page.Markdown))
	newHeading := !slices.Contains([]string{"", old.heading(), old.Headline}, page.heading())
	if old.Published != "" {
		return retitled || rewritten && (shrunk || newHeading)
	}
	return shrunk && (retitled || rewritten && newHeading)
}
