package jsonl

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/lib/compact"
)

// AppendItems adds each item to buf as a line. One whose data is not a JSON
// object in UTF-8 is left out; the error is then [trawl.Rejections].
func AppendItems(buf []byte, items []trawl.Item) ([]byte, error) {
	rejections := trawl.Rejections{}
	for i, item := range items {
		var err error
		if len(item.Data) == 0 || item.Data[0] != '{' || !utf8.Valid(item.Data) {
			rejections[i] = errors.New("its data is not a JSON object in UTF-8")
		} else if buf, err = AppendItem(buf, item); err != nil {
			rejections[i] = fmt.Errorf("it cannot be written as JSON: %w", err)
		}
	}
	if len(rejections) > 0 {
		return buf, rejections
	}
	return buf, nil
}

// AppendItem is Append, which it spares the reading of data that is compact.
func AppendItem(buf []byte, item trawl.Item) ([]byte, error) {
	data, from := item.Data, len(buf)
	if !compact.Is(data) {
		return Append(buf, item)
	}
	item.Data = nil
	buf, err := Append(buf, item)
	if err != nil {
		return buf, err
	}
	at := from + bytes.Index(buf[from:], []byte(`"data":null`)) + len(`"data":`) // in a string, its quotes would be escaped
	return escapeC1(slices.Replace(buf, at, at+len("null"), data...), at), nil
}
