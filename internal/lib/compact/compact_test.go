package compact

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func agrees(t *testing.T, text []byte) {
	t.Helper()
	var compacted bytes.Buffer
	want := json.Compact(&compacted, text) == nil && bytes.Equal(compacted.Bytes(), text)
	if got := Is(text); got != want && (got || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= maxDepth) {
		t.Fatalf("Is(%q) = %v", text, got)
	}
}

const sample = `{"a":[0,-1.50e+3,2E7,true,false,null,{},[]],"\u00e9\n\"\\ 中":{"b":"\/"}}`

func TestEverySlipAgreesWithTheLibrary(t *testing.T) {
	if !Is([]byte(sample)) {
		t.Fatal("the sample is refused")
	}
	for i := range len(sample) {
		agrees(t, []byte(sample[:i]))
		agrees(t, []byte(sample[:i]+sample[i+1:]))
		for c := range 256 {
			agrees(t, []byte(sample[:i]+string([]byte{byte(c)})+sample[i:]))
			agrees(t, []byte(sample[:i]+string([]byte{byte(c)})+sample[i+1:]))
		}
	}
}

func FuzzIs(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)))
	f.Fuzz(agrees)
}

func FuzzAppendString(f *testing.F) {
	for _, text := range []string{"", "plain <text> & more", "a \"quoted\" word", "line\nbreak", "中文 \u2028", "back\\slash", "\x7f\xff", "long enough for a word\x1f"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want bytes.Buffer
		enc := json.NewEncoder(&want)
		enc.SetEscapeHTML(false)
		if err := enc.Encode(text); err != nil {
			t.Fatal(err)
		}
		if got := AppendString([]byte("x"), text); string(got)+"\n" != "x"+want.String() {
			t.Errorf("got %s, want %s", got, &want)
		}
	})
}
