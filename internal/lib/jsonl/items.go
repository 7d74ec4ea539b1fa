package jsonl

import (
	"errors"
	"fmt"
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

// AppendItem is Append, which it spares the usual item: one with compact data, and no change.
func AppendItem(buf []byte, item trawl.Item) ([]byte, error) {
	isUsual := item.Change == "" && item.ChangedFields == nil && item.Key == "" && !item.KeepFirst
	if !isUsual || !compact.Is(item.Data) {
		return Append(buf, item)
	}
	line := compact.AppendString(append(buf, `{"type":`...), item.Type)
	line = compact.AppendString(append(line, `,"id":`...), item.ID)
	line = compact.AppendString(append(line, `,"url":`...), item.URL)
	line = compact.AppendString(append(line, `,"job":`...), item.Job)
	line, err := item.FetchedAt.AppendText(append(line, `,"fetched_at":"`...))
	if err != nil {
		return buf, err
	}
	line = append(append(line, `","data":`...), item.Data...)
	return escapeC1(append(line, "}\n"...), len(buf)), nil
}
