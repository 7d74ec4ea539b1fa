package conformance_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/web/charset"
)

func TestEncodings(t *testing.T) {
	s := newScore(t)
	for name, file := range files(t, "html5lib-encoding/*.dat") {
		for i, c := range strings.Split(file, "#data\n")[1:] {
			page, label, _ := strings.Cut(c, "\n#encoding\n")
			_, got := charset.Decode([]byte(page), "text/html", "")
			s.check(fmt.Sprint(name, " ", i+1), got, charset.Lookup(strings.TrimSpace(label)))
		}
	}
	s.report("encodings", 82)
}
