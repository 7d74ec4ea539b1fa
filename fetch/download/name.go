package download

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/web/dom"
)

// maxStem keeps a name within the 255 bytes that file systems allow.
const maxStem = 120

var (
	// With no dot in a stem, and a digest after it, a name is neither hidden, nor a
	// way out of the folder, nor one of Windows's devices.
	unsafeRun     = regexp.MustCompile(`[^\pL\pM\pN_-]+`)
	safeExtension = regexp.MustCompile(`(?i)(\.tar)?\.[a-z0-9]{1,8}$`)
)

// name is a file's name that is safe on every system and in a shell.
type name struct{ stem, extension string }

func nameOf(address string, header http.Header) name {
	given := strings.TrimRight(suggestedName(address, header), ". \t")
	extension := safeExtension.FindString(given)
	stem := strings.TrimSuffix(given, extension)
	stem = strings.Trim(unsafeRun.ReplaceAllString(stem, "_"), "_-")
	stem = strings.ToValidUTF8(stem[:min(len(stem), maxStem)], "")

	extension = strings.ToLower(extension)
	if slices.Contains([]string{"", ".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi", ".do"}, extension) {
		extension = cmp.Or(usualExtension(dom.MediaType(header.Get("Content-Type"), nil)), extension)
	}
	return name{cmp.Or(stem, "file"), extension}
}

// usualExtension does not ask package mime, whose answers differ between machines.
func usualExtension(mediaType string) string {
	switch _, subtype, _ := strings.Cut(mediaType, "/"); subtype {
	case "jpeg":
		return ".jpg"
	case "svg+xml":
		return ".svg"
	case "plain":
		return ".txt"
	case "msword":
		return ".doc"
	case "vnd.ms-excel":
		return ".xls"
	case "vnd.openxmlformats-officedocument.wordprocessingml.document":
		return ".docx"
	case "vnd.openxmlformats-officedocument.spreadsheetml.sheet":
		return ".xlsx"
	case "vnd.openxmlformats-officedocument.presentationml.presentation":
		return ".pptx"
	case "png", "gif", "webp", "avif", "pdf", "zip", "json", "xml", "csv", "html", "mp4", "webm":
		return "." + subtype
	}
	return ""
}
