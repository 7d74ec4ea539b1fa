// Package testpdf writes small PDFs for tests. Their fonts are not embedded.
package testpdf

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf16"
)

// Scan draws an image over a whole page.
const Scan = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID a EI Q\n"

// A File has pages of 612 by 792 points.
type File struct {
	Pages   []string // the content of each
	Filter  string   // with which that content is encoded, if any
	Info    string   // the entries of the information dictionary
	Trailer string   // further entries of the trailer
}

// Latin draws lines of ASCII without parentheses, the first at x, y.
func Latin(x, y, size float64, lines ...string) string {
	var content strings.Builder
	for i, line := range lines {
		fmt.Fprintf(&content, "BT /Latin %g Tf %g %g Td (%s) Tj ET\n", size, x, y-1.3*size*float64(i), line)
	}
	return content.String()
}

// Chinese draws horizontal lines in a CID font.
func Chinese(x, y, size float64, lines ...string) string {
	return drawCID("Chinese", x, y, 0, -1.6*size, size, lines)
}

// Vertical draws lines of Japanese downwards, each to the left of the one before.
func Vertical(x, y, size float64, lines ...string) string {
	return drawCID("Vertical", x, y, -1.6*size, 0, size, lines)
}

func drawCID(font string, x, y, dx, dy, size float64, lines []string) string {
	var content strings.Builder
	for i, line := range lines {
		fmt.Fprintf(&content, "BT /%s %g Tf %.1f %.1f Td <", font, size, x+dx*float64(i), y+dy*float64(i))
		for _, unit := range utf16.Encode([]rune(line)) {
			fmt.Fprintf(&content, "%04x", unit)
		}
		content.WriteString("> Tj ET\n")
	}
	return content.String()
}

func cidFont(name, encoding, ordering string) string {
	return fmt.Sprintf(`<< /Type /Font /Subtype /Type0 /BaseFont /%s /Encoding /%s /DescendantFonts [<< /Type /Font
		/Subtype /CIDFontType0 /BaseFont /%[1]s /CIDSystemInfo << /Registry (Adobe) /Ordering (%[3]s) /Supplement 2 >>
		/FontDescriptor << /Type /FontDescriptor /FontName /%[1]s /Flags 6 /FontBBox [0 -120 1000 880] /Ascent 880 /Descent -120 >> >>] >>`,
		name, encoding, ordering)
}

// Bytes returns the file. Besides the fonts of the functions above, its pages have /Unmapped,
// whose codes stand for no characters.
func (f File) Bytes() []byte {
	const firstPage = 5 // the number of its object
	var kids string
	for i := range f.Pages {
		kids += fmt.Sprintf("%d 0 R ", firstPage+2*i)
	}
	objects := []string{
		"<< /Type /Catalog /Pages 2 0 R >>",
		fmt.Sprintf("<< /Type /Pages /Kids [%s] /Count %d /MediaBox [0 0 612 792] >>", kids, len(f.Pages)),
		"<< " + f.Info + " >>",
		"<< /Font << /Latin << /Type /Font /Subtype /Type1 /BaseFont /Courier >> /Chinese " + cidFont("STSong-Light", "UniGB-UCS2-H", "GB1") +
			" /Vertical " + cidFont("HeiseiMin-W3", "UniJIS-UCS2-V", "Japan1") + " /Unmapped " + cidFont("Private", "Identity-H", "Identity") + " >> >>",
	}
	var filter string
	if f.Filter != "" {
		filter = "/Filter " + f.Filter
	}
	for i, content := range f.Pages {
		objects = append(objects,
			fmt.Sprintf("<< /Type /Page /Parent 2 0 R /Resources 4 0 R /Contents %d 0 R >>", firstPage+2*i+1),
			fmt.Sprintf("<< /Length %d %s >>\nstream\n%s\nendstream", len(content), filter, content))
	}

	file := bytes.NewBufferString("%PDF-1.7\n")
	table := fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", file.Len())
		fmt.Fprintf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	fmt.Fprintf(file, "%strailer\n<< /Size %d /Root 1 0 R /Info 3 0 R %s >>\nstartxref\n%d\n%%%%EOF\n", table, len(objects)+1, f.Trailer, file.Len())
	return file.Bytes()
}
