package pdfium

import (
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/trawl/trawl/pdf/internal/layout"
)

// Reading an object takes time, and memory until the file is closed.
const (
	maxPageObjects = 10_000
	maxFileObjects = 300_000
)

// restoreSpaces finds the spaces that a page draws one by one, as Chromium does. PDFium leaves
// them out of the text, since they have no width.
func (r *pageReader) restoreSpaces() error {
	chars := r.result.Chars
	if len(chars) > maxPageObjects || !layout.HasUnclearGaps(chars) {
		return nil
	}
	blanks, err := r.readBlanks()
	layout.MarkSpaces(chars, blanks)
	return err
}

// readBlanks returns where the page's text objects without a width are.
func (r *pageReader) readBlanks() (blanks []layout.Point, err error) {
	const maxWidth = 0.01
	count, err := r.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: r.page})
	if err != nil {
		return nil, err
	}
	for i := range min(count.Count, maxPageObjects, maxFileObjects-r.file.objectsRead) {
		r.file.objectsRead++
		object, err := r.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: r.page, Index: i})
		if err != nil {
			return nil, err
		}
		bounds, err := r.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object.PageObject})
		if err != nil || bounds.Right-bounds.Left > maxWidth {
			continue
		}
		kind, err := r.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
		if err == nil && kind.Type == enums.FPDF_PAGEOBJ_TEXT {
			blanks = append(blanks, layout.Point{X: float64(bounds.Left), Y: float64(bounds.Bottom)})
		}
	}
	return blanks, nil
}
