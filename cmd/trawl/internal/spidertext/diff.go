package spidertext

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const maxContext = 3

// Diff returns the unified diff from a text that Redact returned to an edit of it. It has
// less context where that would have a hidden value, so that it applies to the real file.
func Diff(file, shown, edited string) (diff string, err error) {
	if strings.Contains(shown, "\r\n") && !strings.Contains(edited, "\r\n") { // a browser's editor drops them
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	edits := udiff.Lines(shown, edited)
	for context := maxContext; context >= 0; context-- {
		diff, err = udiff.ToUnified(file, file, shown, edits, context)
		if err != nil || !strings.Contains(diff, hidden) {
			break
		}
	}
	return diff, err
}
