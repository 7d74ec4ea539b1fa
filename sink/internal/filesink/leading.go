package filesink

import (
	"bytes"
	"context"
	"regexp"

	"github.com/trawl/trawl/internal/lib/compact"
)

// Readers of JSON Lines, such as Hugging Face datasets, take the types of the columns from the
// start of the first file. They fail at a field that was absent or null until then, or that had
// only dates or whole numbers. So the first item with each kind of value goes first.
const (
	// sampleBytes is how much of a file such readers are sure to look at.
	sampleBytes = 1 << 20
	// These bound the search, since the names of fields may be crawled text.
	maxShapes       = 2000
	maxShapeDepth   = 8
	maxLeadingBytes = 8 << 20
)

// timestamp matches the strings that Apache Arrow reads as times.
var timestamp = regexp.MustCompile(`^"\d{4}-\d\d-\d\d([T ]\d\d(:\d\d(:\d\d)?)?(Z|[+-]\d\d(:?\d\d)?)?)?"$`)

// leadingLines is the lines of a spool that go before the others.
type leadingLines struct {
	lines   [][]byte
	numbers map[int]bool
}

// findLeading returns the lines to move, or none if the start of the spool has them all.
func (s *Sink) findLeading(ctx context.Context, source *spool) (leadingLines, error) {
	sample := int64(sampleBytes)
	if s.split > 0 {
		sample = min(sample, s.split)
	}
	if s.format.Rules != nil || source.mark.Size <= sampleBytes {
		return leadingLines{}, nil
	}
	leading := leadingLines{numbers: map[int]bool{}}
	seen := shapes{}
	path := make([]byte, 0, 1024)
	var number, size int
	var offset, needed int64
	err := source.each(ctx, func(line []byte) error {
		offset += int64(len(line)) + 1
		if size < maxLeadingBytes && seen.add(append(path, s.seriesKey(line)...), line, 0) {
			leading.lines = append(leading.lines, bytes.Clone(line))
			leading.numbers[number] = true
			size += len(line)
			needed = offset
		}
		number++
		return nil
	})
	if needed <= sample {
		return leadingLines{}, err
	}
	return leading, err
}

// each is source.each, with the leading lines first.
func (l leadingLines) each(ctx context.Context, source *spool, visit func(line []byte) error) error {
	for _, line := range l.lines {
		if err := visit(line); err != nil {
			return err
		}
	}
	number := -1
	return source.each(ctx, func(line []byte) error {
		number++
		if l.numbers[number] {
			return nil
		}
		return visit(line)
	})
}

// shapes is a set of the paths to values, each with a kind of value.
type shapes map[string]bool

// add adds the shapes of a JSON value, and reports whether any is new.
func (s shapes) add(path, value []byte, depth int) (isNew bool) {
	if len(value) == 0 || len(s) >= maxShapes || depth > maxShapeDepth {
		return false
	}
	kind := kindOf(value)
	path = append(path, kind)
	if !s[string(path)] {
		s[string(path)], isNew = true, true
	}
	switch kind {
	case '{':
		for name, member := range compact.Members(value) {
			isNew = s.add(append(path, name...), member, depth+1) || isNew
		}
	case '[':
		for element := range compact.Elements(value) {
			isNew = s.add(path, element, depth+1) || isNew
		}
	}
	return isNew
}

// kindOf returns a byte that stands for the type that a reader gives a value.
func kindOf(value []byte) byte {
	const longestTime = len(`"2006-01-02T15:04:05+07:00"`)
	switch first := value[0]; first {
	case '"':
		mayBeTime := len(value) <= longestTime && len(value) > len(`"2006-`) && value[5] == '-' // the regexp costs far more
		if mayBeTime && timestamp.Match(value) {
			return 'T'
		}
		return first
	case '{', '[', 'n':
		return first
	case 't', 'f':
		return 'b'
	}
	if bytes.ContainsAny(value, ".eE") {
		return '.'
	}
	return '0'
}
