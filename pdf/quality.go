package pdf

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/lang"
	"github.com/trawl/trawl/pdf/internal/layout"
	"github.com/trawl/trawl/pdf/internal/pdfium"
)

// pageCounts say how much of a file is usable text.
type pageCounts struct{ pages, scans, chars, unmapped int }

func (c *pageCounts) add(page pdfium.Page) {
	c.pages++
	c.chars += len(page.Chars)
	c.unmapped += page.Unmapped
	if page.IsScan {
		c.scans++
	}
}

// check returns an error if the text is missing or is not what the pages show. A scan may
// have a cover with real text, and slides may be many pictures.
func (c *pageCounts) check(blocks []layout.Block) error {
	switch {
	case c.scans*4 > c.pages*3:
		return &trawl.Error{Reason: reasonScanned, Err: fmt.Errorf("%d of its %d pages are pictures without text; it needs OCR", c.scans, c.pages)}
	case len(blocks) == 0 && c.unmapped == 0:
		return &trawl.Error{Reason: reasonNoText, Err: errors.New("its pages are empty, or are drawings or scans")}
	case len(blocks) == 0, c.unmapped*3 > c.chars && !isASCIIProse(blocks):
		return &trawl.Error{Reason: reasonUnreadable, Err: errors.New("its fonts do not say which characters they show; it needs OCR")}
	}
	return nil
}

// isASCIIProse reports whether the ASCII in a text is in a known language. The fonts of
// old TeX files have no names for their characters, but their codes are those of ASCII.
func isASCIIProse(blocks []layout.Block) bool {
	var text strings.Builder
	for _, block := range blocks {
		for _, r := range block.Text + "\n" {
			if r <= unicode.MaxASCII {
				text.WriteRune(r)
			}
		}
	}
	return lang.Identify(text.String()) != ""
}
