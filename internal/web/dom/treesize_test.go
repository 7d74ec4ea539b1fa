package dom

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func numbered(n int, format string) string {
	var all strings.Builder
	for i := range n {
		fmt.Fprintf(&all, format, i)
	}
	return all.String()
}

func TestCheckTree(t *testing.T) {
	for name, c := range map[string]struct {
		page    string
		refused bool
	}{
		"fonts left open":            {strings.Repeat("<p><font size=1>a<font size=2>b", 20_000), false},
		"links left open":            {numbered(20_000, "<li><a href=%d>x"), false},
		"bold left open in cells":    {"<table>" + numbered(20_000, "<tr><td><b id=%d>x"), false},
		"pages pasted together":      {strings.Repeat("<html lang=ja><body bgcolor=white>", 5000), false},
		"too many tags":              {strings.Repeat("<p>", MaxElements+1), true},
		"copies in every block":      {"<p>" + numbered(200, "<b id=%d>") + strings.Repeat("<p>x", 20_000), true},
		"the same in a cell":         {"<table><td><p>" + numbered(200, "<i id=%d>") + strings.Repeat("<p>x", 20_000), true},
		"attributes merged for ever": {numbered(10_000, "<body a%d>"), true},
	} {
		if err := checkTree([]byte(c.page)); (err != nil) != c.refused {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// FuzzPrescans covers the readers that run before a page is decoded or built.
func FuzzPrescans(f *testing.F) {
	for _, c := range scanCases {
		f.Add([]byte(c.page))
	}
	f.Add([]byte(`<meta http-equiv=content-type content="a;charset = 'gbk'"><table><b><td><a></table></b><body a>`))
	f.Fuzz(func(t *testing.T, page []byte) {
		for label := range MetaCharsets(page) {
			if label == "" || !bytes.Contains(page, []byte(label)) {
				t.Errorf("the label %q", label)
			}
		}
		if mediaType := MediaType("", page); strings.Contains(mediaType, "/") != (len(page) > 0) {
			t.Errorf("the media type %q", mediaType)
		}
		if err := checkTree(page); err != nil && len(page) < 4000 {
			t.Error(err)
		}
	})
}
