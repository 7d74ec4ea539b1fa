package mcpserver

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/trawl/trawl/spider"
)

func TestTheReferenceHasValidSpiders(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(reference, -1)
	if len(blocks) == 0 {
		t.Fatal("it has no example")
	}
	for _, block := range blocks {
		if _, err := spider.Parse([]byte(block[1]), spider.Options{Confined: true}); err != nil {
			t.Errorf("%v\n%s", err, block[1])
		}
	}
}

func TestShortenKeepsOrderAndDigits(t *testing.T) {
	data := `{"z":12345678901234567890,"a":[[],{},null,true,"<b>"],"text":"` + strings.Repeat("茶", 20_000) + `","next":"1.2"}`
	want := `{"z":12345678901234567890,"a":[[],{},null,true,"<b>"],"text":"` + strings.Repeat("茶", 10_666) + `[cut: 28002 more bytes]","next":"1.2"}`
	if got, err := shorten([]byte(data), maxResult); err != nil || string(got) != want {
		t.Errorf("got %.100s, %v", got, err)
	}
}

func TestShortenBoundsEachShape(t *testing.T) {
	wide := map[string]int{}
	for i := range 10_000 {
		wide[fmt.Sprint(i)] = i
	}
	table := make([][]int, 300)
	for i := range table {
		table[i] = make([]int, 300)
	}
	for name, value := range map[string]any{"object": wide, "table": table, "escapes": strings.Repeat("\x01", 30_000)} {
		data, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		got, err := shorten(data, maxResult)
		if err != nil || len(got) > maxResult || !json.Valid(got) || !strings.Contains(string(got), "[cut: ") {
			t.Errorf("%s: got %d bytes, %.100s, %v", name, len(got), got, err)
		}
	}
}

func TestPartsMakeTheWholeText(t *testing.T) {
	for _, text := range []string{"", "tea", strings.Repeat("a茶", 30_000), strings.Repeat("\"\x01\n", 30_000)} {
		var joined strings.Builder
		for offset, more := 0, true; more; {
			part, err := partOf(text, offset)
			if err != nil || !utf8.ValidString(part.Text) || encodedSize(part) > maxResult {
				t.Fatalf("at %d of %.10q: %d bytes, %v", offset, text, encodedSize(part), err)
			}
			joined.WriteString(part.Text)
			offset, more = part.Next, part.Next > 0
		}
		if joined.String() != text {
			t.Errorf("%.10q: the parts have %d of %d bytes", text, joined.Len(), len(text))
		}
	}
	for _, offset := range []int{-1, 1, 4} {
		if _, err := partOf("茶", offset); err == nil {
			t.Errorf("the offset %d was accepted", offset)
		}
	}
}
