package pdfium

import (
	"context"
	"math"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"

	"github.com/trawl/trawl/pdf/internal/layout"
)

const (
	// lineEndHyphen is how PDFium gives a hyphen at the end of a line.
	lineEndHyphen = 2
	// maxScanChars is how much text a scanned page may have, as a stamp or a page number.
	maxScanChars = 60
)

// A Page is the text of one page.
type Page struct {
	Box   layout.Box
	Chars []layout.Char
	// Unmapped is about how many of the characters have a font that does not say which
	// characters they are. They have the font's own codes, or are left out.
	Unmapped int
	// IsScan says that the page is a picture with hardly any text.
	IsScan bool
}

// Page reads a page. The first has the index 0.
func (f *File) Page(ctx context.Context, index int) (page Page, err error) {
	r := pageReader{Pdfium: f.instance, file: f, page: requests.Page{ByIndex: &requests.PageByIndex{Document: f.document, Index: index}}}
	err = f.step(ctx, r.read)
	return r.result, err
}

type pageReader struct {
	pdfium.Pdfium
	file   *File
	page   requests.Page
	text   references.FPDF_TEXTPAGE
	font   font // of the last character
	result Page
}

// A font is what is known of a character's font. Calls into PDFium are slow, so it is
// read again only when the height of the characters changes.
type font struct {
	height, size float64
	isUnmapped   bool
}

func (r *pageReader) read() error {
	bounds, err := r.FPDF_GetPageBoundingBox(&requests.FPDF_GetPageBoundingBox{Page: r.page})
	if err != nil {
		return err
	}
	r.result.Box = boxOf(bounds.Rect)
	loaded, err := r.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: r.page})
	if err != nil {
		return err
	}
	r.text = loaded.TextPage
	if err := r.readChars(); err != nil {
		return err
	}
	if _, err := r.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: r.text}); err != nil {
		return err
	}
	if err := r.restoreSpaces(); err != nil {
		return err
	}
	if len(r.result.Chars) <= maxScanChars {
		r.result.IsScan, err = r.isPicture()
	}
	return err
}

func (r *pageReader) readChars() error {
	count, err := r.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: r.text})
	if err != nil {
		return err
	}
	gap := layout.NoGap
	for i := range count.Count {
		code, err := r.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: r.text, Index: i})
		if err != nil {
			return err
		}
		switch c := rune(code.Unicode); {
		case c == '\r', c == '\n':
			gap = max(gap, layout.BreakGap)
		case c == ' ', c == '\t', c == '\u00A0':
			gap, err = r.gapAt(i)
		case c == lineEndHyphen:
			gap, err = layout.NoGap, r.addChar(i, '-', gap)
		case unicode.IsControl(c), c == '\uFFFE', c == '\uFFFF', c == unicode.ReplacementChar:
			r.result.Unmapped++
		case c != '\uFEFF' && c != '\u200B':
			gap, err = layout.NoGap, r.addChar(i, c, gap)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// gapAt tells a space in the file from one that PDFium has added.
func (r *pageReader) gapAt(index int) (layout.Gap, error) {
	space, err := r.FPDFText_IsGenerated(&requests.FPDFText_IsGenerated{TextPage: r.text, Index: index})
	if err != nil || space.IsGenerated {
		return layout.ImpliedGap, err
	}
	return layout.SpaceGap, nil
}

func (r *pageReader) addChar(index int, c rune, gap layout.Gap) error {
	if n := len(r.result.Chars); n > 0 && utf16.IsSurrogate(c) {
		last := &r.result.Chars[n-1]
		if pair := utf16.DecodeRune(last.Rune, c); pair != unicode.ReplacementChar {
			last.Rune = pair
			return nil
		}
	}
	loose, err := r.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: r.text, Index: index})
	if err != nil {
		return err
	}
	box := boxOf(loose.Rect)
	if height := box.Top - box.Bottom; r.font.size == 0 || math.Abs(height-r.font.height) > 0.01 {
		r.font, err = r.fontAt(index, box)
	}
	// PDFium doubles the width of a vertical font's characters if the font is not embedded.
	if math.Abs(r.font.height-r.font.size) < 0.01 && box.Right-box.Left > 1.4*r.font.size && c >= 0x2E80 {
		box.Left = box.Right - r.font.size
	}
	if r.font.isUnmapped {
		r.result.Unmapped++
	}
	r.result.Chars = append(r.result.Chars, layout.Char{Rune: c, Gap: gap, Box: box, Size: r.font.size})
	return err
}

func (r *pageReader) fontAt(index int, box layout.Box) (font, error) {
	size, err := r.FPDFText_GetFontSize(&requests.FPDFText_GetFontSize{TextPage: r.text, Index: index})
	if err != nil {
		return font{}, err
	}
	transform, err := r.FPDFText_GetMatrix(&requests.FPDFText_GetMatrix{TextPage: r.text, Index: index})
	if err != nil {
		return font{}, err
	}
	mapping, err := r.FPDFText_HasUnicodeMapError(&requests.FPDFText_HasUnicodeMapError{TextPage: r.text, Index: index})
	if err != nil {
		return font{}, err
	}
	points := math.Abs(size.FontSize) * math.Hypot(float64(transform.Matrix.C), float64(transform.Matrix.D))
	height := box.Top - box.Bottom
	// A Type 3 font has a scale of its own.
	if extent := max(height, box.Right-box.Left); points < extent/4 || points > extent*20 {
		points = extent
	}
	return font{height: height, size: points, isUnmapped: mapping.HasUnicodeMapError}, nil
}

// isPicture reports whether images cover half of the page.
func (r *pageReader) isPicture() (bool, error) {
	const maxObjects = 500
	count, err := r.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: r.page})
	if err != nil {
		return false, err
	}
	var covered float64
	for i := range min(count.Count, maxObjects) {
		object, err := r.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: r.page, Index: i})
		if err != nil {
			return false, err
		}
		covered += r.imageArea(object.PageObject, 3)
	}
	box := r.result.Box
	return covered > (box.Right-box.Left)*(box.Top-box.Bottom)/2, nil
}

// imageArea returns the area of an image, or of a form that starts with one, or else 0.
func (r *pageReader) imageArea(object references.FPDF_PAGEOBJECT, depth int) float64 {
	kind, err := r.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object})
	if err != nil {
		return 0
	}
	if kind.Type == enums.FPDF_PAGEOBJ_FORM && depth > 0 {
		inner, err := r.FPDFFormObj_GetObject(&requests.FPDFFormObj_GetObject{PageObject: object})
		if err != nil || r.imageArea(inner.PageObject, depth-1) == 0 {
			return 0
		}
	} else if kind.Type != enums.FPDF_PAGEOBJ_IMAGE {
		return 0
	}
	bounds, err := r.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object})
	if err != nil {
		return 0
	}
	return float64(bounds.Right-bounds.Left) * float64(bounds.Top-bounds.Bottom)
}

func boxOf(r structs.FPDF_FS_RECTF) layout.Box {
	return layout.Box{Left: float64(r.Left), Bottom: float64(r.Bottom), Right: float64(r.Right), Top: float64(r.Top)}
}
