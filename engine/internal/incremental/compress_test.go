package incremental

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/klauspost/compress/snappy"

	"github.com/trawl/trawl/internal/frontier"
)

// runValues stands for the values of a run.
type runValues map[string][]byte

func (v runValues) save(key string, value []byte) { v[key] = value }

func (v runValues) get(_ context.Context, key string) ([]byte, error) { return v[key], nil }

// textWithMenu has 1,600 bytes that do not compress, and are the same on all pages of a host.
func textWithMenu(host string, page int) []byte {
	text := fmt.Appendf(nil, "page %d:", page)
	for link := range 100 {
		key := frontier.NewKey(host, fmt.Sprint(link))
		text = append(text, key[:]...)
	}
	return text
}

func TestMemosShareTheirHostsMenu(t *testing.T) {
	values := runValues{}
	writer, reader := newCompressor(values.save), newDecompressor(values.get)
	for page := 1; page <= 2*dictionaryPages; page++ {
		for _, host := range []string{"a", "b"} {
			text := textWithMenu(host, page)
			packed := writer.compress(host, text)
			if page >= firstDictionary && len(packed) > 100 {
				t.Fatalf("page %d of %s takes %d bytes", page, host, len(packed))
			}
			got, err := reader.decompress(t.Context(), packed)
			if err != nil || !bytes.Equal(got, text) {
				t.Fatalf("page %d of %s did not come back: %v", page, host, err)
			}
		}
	}
	if len(values) != 4 {
		t.Errorf("%d dictionaries, want two for each host", len(values))
	}
}

func TestAMemoUnlikeItsDictionaryComesBack(t *testing.T) {
	values := runValues{}
	writer, reader := newCompressor(values.save), newDecompressor(values.get)
	for page := range firstDictionary + 2*dictionaryPages {
		text := textWithMenu(fmt.Sprint(page), page)
		if page%100 == firstDictionary-1 { // longer than a dictionary can be
			text = bytes.Repeat(text, 50)
		}
		got, err := reader.decompress(t.Context(), writer.compress("a", text))
		if err != nil || !bytes.Equal(got, text) {
			t.Fatalf("page %d did not come back: %v", page, err)
		}
	}
}

func TestAMemoWhoseDictionaryIsLostIsNotRead(t *testing.T) {
	writer := newCompressor(runValues{}.save)
	var packed []byte
	for page := range firstDictionary {
		packed = writer.compress("a", textWithMenu("a", page))
	}
	_, err := newDecompressor(runValues{}.get).decompress(t.Context(), packed)
	if !errors.Is(err, errNoDictionary) {
		t.Errorf("got %v", err)
	}
}

func TestAMemoOfTheFirstReleaseIsRead(t *testing.T) {
	text := textWithMenu("a", 1)
	got, err := newDecompressor(runValues{}.get).decompress(t.Context(), snappy.Encode(nil, text))
	if err != nil || !bytes.Equal(got, text) {
		t.Errorf("it did not come back: %v", err)
	}
}
