package dom

import (
	"fmt"
	"strings"
	"testing"
)

// worstPages returns pages of about a size that invite a reader to go back over
// what it has read. Each starts with a link.
func worstPages(size int) map[string][]byte {
	pages := map[string][]byte{}
	for name, parts := range map[string][3]string{
		"open tags":     {"", "<a ", ""},
		"open quotes":   {"", `<p a="'`, ""},
		"hidden tags":   {"", `<p a="><a ">`, ""},
		"attributes":    {"<a ", "x=y ", ">"},
		"a comment":     {"<!--", "->", ""},
		"a script":      {"<script>", "<!--<script>", ""},
		"escapes in it": {"<script>", "<!-->", ""},
		"raw text":      {"<textarea>", "</textare", ""},
		"references":    {`<meta content="`, "&a", `">`},
		"a charset":     {`<meta http-equiv=content-type content="`, "charset ", `">`},
		"open tables":   {"", "<table><td><b>", ""},
	} {
		pages[name] = []byte("<a href=first>" + parts[0] + strings.Repeat(parts[1], size/len(parts[1])) + parts[2])
	}
	return pages
}

func readAll(page []byte) Outline {
	for range MetaCharsets(page) {
		break
	}
	_ = checkTree(page)
	return Scan(page)
}

// A reader that goes back would take some 10^11 steps over each of these.
func TestTheWorstPagesAreRead(t *testing.T) {
	for name, page := range worstPages(1 << 20) {
		if links := readAll(page).Links; len(links) != 1 {
			t.Errorf("%s: %q", name, links)
		}
	}
}

// The rate should be the same at both sizes.
func BenchmarkWorstPages(b *testing.B) {
	for _, size := range []int{1 << 20, 16 << 20} {
		for name, page := range worstPages(size) {
			b.Run(fmt.Sprintf("%s/%dMiB", name, size>>20), func(b *testing.B) {
				b.SetBytes(int64(len(page)))
				for b.Loop() {
					readAll(page)
				}
			})
		}
	}
}
