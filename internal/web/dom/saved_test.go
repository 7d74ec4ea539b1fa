package dom

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

var savedPages = flag.String("pages", "", "a folder of saved pages, named *.html")

// TestSavedPagesAreBuiltAsHTMLParseDoes compares the two trees of each page in a folder.
// It reports each cause of a fallback as an attribute, "COUNT CAUSE", which bench/ reads.
func TestSavedPagesAreBuiltAsHTMLParseDoes(t *testing.T) {
	if *savedPages == "" {
		t.Skip("give a folder with -pages")
	}
	paths, err := filepath.Glob(filepath.Join(*savedPages, "*.html"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s has no pages: %v", *savedPages, err)
	}
	causes := map[string]int{}
	for _, path := range paths {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if cause := checkBuilt(t, path, page); cause != "" {
			t.Logf("%s: %s", filepath.Base(path), cause)
			causes[cause]++
		}
	}
	for cause, count := range causes {
		t.Attr("fallback", strconv.Itoa(count)+" "+cause)
	}
}
