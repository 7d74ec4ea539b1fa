package mcpserver

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
)

const (
	defaultEntries = 20
	maxEntries     = 200
	// maxPart is the size of a textPart as JSON. It leaves room for the rest of a result.
	maxPart = maxResult * 3 / 4
)

// window is the arguments of a tool that reads a long list.
type window struct {
	Job    string `json:"job" jsonschema:"The job's name."`
	Limit  int    `json:"limit,omitempty" jsonschema:"The most entries to return: 20 by default, and up to 200. Fewer come if they are large."`
	Cursor string `json:"cursor,omitempty" jsonschema:"The \"next\" of the previous result. The list has ended when that is empty."`
	Run    int    `json:"run,omitempty" jsonschema:"The run's number. The default is the latest."`
}

// readFitting reads fewer entries until they fit in a result, so that the cursor skips none.
// Only a single entry is ever cut.
func readFitting[T any](w window, read func(jobs.Window) (T, error)) (any, error) {
	for limit := min(cmp.Or(w.Limit, defaultEntries), maxEntries); ; limit /= 2 {
		batch, err := read(jobs.Window{Limit: limit, Cursor: w.Cursor, Run: w.Run})
		if err != nil || limit <= 1 || encodedSize(batch) <= maxResult {
			return batch, err
		}
	}
}

// textPart is a part of a long text. Its figures are in bytes.
type textPart struct {
	Size int    `json:"size"`
	Next int    `json:"next_offset,omitempty"`
	Text string `json:"text"`
}

// partOf returns the part of a text that starts at an offset. It ends with a line if it can.
func partOf(text string, offset int) (textPart, error) {
	if offset < 0 || offset > len(text) || offset < len(text) && !utf8.RuneStart(text[offset]) {
		return textPart{}, invalid.Fieldf("offset", "give 0, or the next_offset of the previous result; the text has %d bytes", len(text))
	}
	part := prefix(text[offset:], maxPart)
	for encodedSize(part) > maxPart {
		part = prefix(part, len(part)*7/8)
	}
	if offset+len(part) == len(text) {
		return textPart{Size: len(text), Text: part}, nil
	}
	if end := strings.LastIndexByte(part, '\n'); end > len(part)/2 {
		part = part[:end+1]
	}
	return textPart{Size: len(text), Next: offset + len(part), Text: part}, nil
}
