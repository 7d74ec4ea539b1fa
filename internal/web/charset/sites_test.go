package charset

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/trawl/trawl/internal/testing/testserver"
)

// Each run of text in a real manual is made a page of its own that declares nothing.
func TestDetectionOnRealText(t *testing.T) {
	for name, start := range map[string]string{"gbk": testserver.ChineseReference, "shift_jis": testserver.JapaneseReference, "euc-jp": testserver.JapaneseReference} {
		enc, _ := htmlindex.Get(name)
		paths, _ := filepath.Glob(strings.Replace(testserver.Find(t, start), "index", "ch0[34]", 1))
		var right, all [2]int // short and long
		for _, path := range paths {
			page, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, text := range regexp.MustCompile(`>[^<>]+<`).FindAll(page, -1) {
				wide := (len(text) - utf8.RuneCount(text)) / 2
				encoded, err := enc.NewEncoder().Bytes(text)
				if err != nil || wide < 2 {
					continue
				}
				size := min(wide/10, 1)
				if all[size]++; detect(encoded) == name {
					right[size]++
				}
			}
		}
		t.Logf("%s: %d of %d texts of 2 to 9 characters, %d of %d longer ones", name, right[0], all[0], right[1], all[1])
		if all[1] < 200 || right[0]*100 < all[0]*85 || right[1]*1000 < all[1]*995 {
			t.Errorf("%s is detected too seldom", name)
		}
	}
}
