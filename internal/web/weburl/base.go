package weburl

import "strings"

// A page's links share allocations, which grow from the first of these sizes to the second.
const (
	minBlock = 256
	maxBlock = 2 << 10
)

// A Base resolves the links of one page, for one goroutine.
type Base struct {
	url       URL
	folderEnd int
	block     strings.Builder
}

// NewBase returns the base for the links on the page at u.
func NewBase(u URL) *Base { return &Base{url: u, folderEnd: u.folderEnd()} }

// Len returns the length of the base's URL.
func (b *Base) Len() int { return len(b.url.s) }

// Resolve is [URL.Resolve] for a caller that needs only the text. That shares no memory with ref.
func (b *Base) Resolve(ref string) (string, error) {
	if keep, rest, _, ok := b.url.plainRelative(withoutFragment(ref), b.folderEnd); ok {
		return b.join(b.url.s[:keep], rest), nil
	}
	to, err := b.url.Resolve(ref)
	return b.join(to.s, ""), err
}

// Guess returns a text in two parts, with no checks and no copy. If that text is a canonical
// URL, it is the one that Resolve returns.
func (b *Base) Guess(ref string) (start, end string) {
	if ref == "" {
		return b.url.s, ""
	}
	if keep, rest, ok := b.url.relative(ref, b.folderEnd); ok {
		return b.url.s[:keep], rest
	}
	return "", ref
}

func (b *Base) join(start, end string) string {
	if size := len(start) + len(end); size > b.block.Cap()-b.block.Len() {
		next := min(max(4*b.block.Cap(), minBlock), maxBlock)
		b.block.Reset()
		b.block.Grow(max(size, next))
	}
	from := b.block.Len()
	b.block.WriteString(start)
	b.block.WriteString(end)
	return b.block.String()[from:]
}
