package form

import (
	"crypto/rand"
	"net/url"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/trawl/trawl/internal/web/charset"
)

// The three values of enctype.
const (
	URLEncoded = "application/x-www-form-urlencoded"
	multipart  = "multipart/form-data"
	plainText  = "text/plain"
)

var (
	toCRLF = strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n")
	// The URL Standard and package url differ in two characters.
	toURLStandard = strings.NewReplacer("%2A", "*", "~", "%7E")
	inQuotedName  = strings.NewReplacer("\n", "%0A", "\r", "%0D", `"`, "%22")
	// The Encoding Standard's encoders for Japanese have these, and x/text's do not.
	toJIS = strings.NewReplacer("\u00A5", `\`, "\u203E", "~", "\u2212", "\uFF0D")
)

// pickCharset returns the first known encoding in accept-charset, or else the page's.
// As in Chromium, commas separate labels too.
func (f *Form) pickCharset() string {
	picked := f.charset
	labels := strings.ReplaceAll(attr(f.node, "accept-charset"), ",", " ")
	for label := range strings.FieldsFuncSeq(labels, isSpace) {
		if name := charset.Lookup(label); name != "" {
			picked = name
			break
		}
	}
	if picked == "replacement" || strings.HasPrefix(picked, "utf-16") {
		return "utf-8"
	}
	return picked
}

// officialName returns an encoding's name in the letter case of the Encoding Standard.
func officialName(name string) string {
	switch {
	case name == "shift_jis":
		return "Shift_JIS"
	case name == "big5":
		return "Big5"
	case name == "gb18030", name == "macintosh", strings.HasPrefix(name, "windows-"), strings.HasPrefix(name, "x-"):
		return name
	}
	return strings.ToUpper(name)
}

// An Encoder writes entries as a body or a query.
type Encoder struct {
	Type    string // an enctype
	Charset string // the name of an encoding; UTF-8 if it is not known
}

// Escape returns text as it is written in a value. A character that the charset lacks
// becomes a reference such as &#128512;.
func (e Encoder) Escape(text string) string {
	text = toCRLF.Replace(text)
	if e.Charset == "shift_jis" || e.Charset == "euc-jp" {
		text = toJIS.Replace(text)
	}
	if enc, err := htmlindex.Get(e.Charset); err == nil && e.Charset != "utf-8" {
		// With references to fall back on, and valid UTF-8 to read, it cannot fail.
		text, _ = encoding.HTMLEscapeUnsupported(enc.NewEncoder()).String(strings.ToValidUTF8(text, "\uFFFD"))
	}
	if e.Type == URLEncoded {
		return toURLStandard.Replace(url.QueryEscape(text))
	}
	return text
}

// Encode returns a body and its Content-Type. Secrets stay parts of their own, whose
// values must pass through Escape when they are filled in.
func (e Encoder) Encode(entries []Entry) (body []Part, contentType string) {
	write := func(text string) { body = append(body, Part{Text: text}) }
	writeValue := func(entry Entry) {
		for _, part := range entry.Value {
			if !part.Secret {
				part.Text = e.Escape(part.Text)
			}
			body = append(body, part)
		}
	}
	if e.Type == multipart {
		boundary := "----trawlFormBoundary" + rand.Text()
		for _, entry := range entries {
			write("--" + boundary + "\r\n")
			write(`Content-Disposition: form-data; name="` + inQuotedName.Replace(e.Escape(entry.Name)) + `"`)
			if entry.file {
				write("; filename=\"\"\r\nContent-Type: application/octet-stream")
			}
			write("\r\n\r\n")
			writeValue(entry)
			write("\r\n")
		}
		write("--" + boundary + "--\r\n")
		return body, multipart + "; boundary=" + boundary
	}
	for i, entry := range entries {
		if i > 0 && e.Type == URLEncoded {
			write("&")
		}
		write(e.Escape(entry.Name) + "=")
		writeValue(entry)
		if e.Type == plainText {
			write("\r\n")
		}
	}
	return body, e.Type
}
