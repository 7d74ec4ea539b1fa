package corpus

import (
	"encoding/json"
	"slices"

	"github.com/trawl/trawl/internal/corpus/internal/accumulate"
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

// withoutNotices removes the items that would replace a page by a notice: a short text with
// another title and no date, in place of one that is at least twice as long or had a date.
func withoutNotices(corpus *accumulate.Writer, items []frontier.Item) []frontier.Item {
	return slices.DeleteFunc(items, func(item frontier.Item) bool {
		page := readPageFields(item)
		if page.Markdown == "" || len(page.Markdown) > maxNoticeBytes || page.Published != "" || !corpus.Has(item.ID) {
			return false
		}
		old := readPageFields(corpus.Load(item.ID))
		retitled := page.Title != old.Title || page.Headline != old.Headline
		return retitled && (old.Published != "" || len(old.Markdown) > max(maxNoticeBytes, 2*len(page.Markdown)))
	})
}
