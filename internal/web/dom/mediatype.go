package dom

import (
	"bytes"
	"net/http"
	"strings"
)

// SniffLen is how much of a body MediaType looks at.
const SniffLen = 512

// MediaType returns the essence of a Content-Type header. If the header says
// nothing, it returns what the start of the body looks like, or "" with no body.
func MediaType(contentType string, body []byte) string {
	essence := mediaEssence(contentType)
	switch essence {
	case "unknown/unknown", "application/unknown", "*/*":
	default:
		if strings.Contains(essence, "/") {
			return essence
		}
	}
	if len(body) == 0 {
		return ""
	}
	start := strings.TrimPrefix(string(body[:min(len(body), SniffLen)]), "\uFEFF")
	sniffed := mediaEssence(http.DetectContentType([]byte(start)))
	// The standard knows a few first tags only, and neither <meta> nor <ul> is one.
	if start = strings.TrimSpace(start); sniffed == "text/plain" && len(start) > 1 && start[0] == '<' && isLetter(start[1]) {
		return "text/html"
	}
	return sniffed
}

func mediaEssence(contentType string) string {
	if i := strings.IndexAny(contentType, ";,"); i >= 0 {
		contentType = contentType[:i]
	}
	return strings.ToLower(strings.TrimSpace(contentType))
}

// IsHTML reports whether a media type is HTML or XHTML.
func IsHTML(mediaType string) bool {
	return mediaType == "text/html" || mediaType == "application/xhtml+xml"
}

// IsPDF reports whether a body is a PDF, or has that media type. Servers often give a PDF
// another type, and sometimes give that type to an error page.
func IsPDF(mediaType string, body []byte) bool {
	return mediaType == "application/pdf" || mediaType == "application/x-pdf" ||
		bytes.HasPrefix(bytes.TrimLeft(body[:min(len(body), SniffLen)], "\uFEFF \t\r\n"), []byte(pdfHeader))
}

// HasPDFHeader reports whether a body has the header of a PDF where readers look for it.
func HasPDFHeader(body []byte) bool {
	return bytes.Contains(body[:min(len(body), 1024)], []byte(pdfHeader))
}

const pdfHeader = "%PDF-"
