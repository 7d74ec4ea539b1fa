package dom

import (
	"strings"
	"testing"
	"unicode"
)

func FuzzCollapse(f *testing.F) {
	var spaces strings.Builder
	for r := range rune(0x10000) {
		if unicode.IsSpace(r) {
			spaces.WriteString("x" + string(r))
		}
	}
	for _, text := range []string{"", " ", "a", " a \n\tb  ", "茶\u3000\u00a0。\xe3\x80 \xc2", spaces.String()} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, isSpace := range []func(rune) bool{isHTMLSpace, unicode.IsSpace} {
			if got, want := collapse(text, isSpace), strings.Join(strings.FieldsFunc(text, isSpace), " "); got != want {
				t.Errorf("%q gives %q, want %q", text, got, want)
			}
		}
	})
}
