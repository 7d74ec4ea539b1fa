package scope

import (
	"strings"

	"github.com/trawl/trawl/internal/web/weburl"
)

// The limits that end a site which makes up links for ever.
const (
	MaxURLLength = 8192 // bytes; common servers refuse longer request lines
	MaxSegments  = 100  // in a path
	MaxRepeats   = 10   // of one path segment that is not a number, or of one query pair
)

// The reasons that Trap gives.
const (
	TooLong  = "URL too long"
	Repeated = "repeated URL segments"
)

// Trap returns the reason to take u for part of an endless site, or "".
func Trap(u weburl.URL) string {
	segments := strings.Count(u.Path(), "/")
	switch {
	case len(u.String()) > MaxURLLength || segments > MaxSegments:
		return TooLong
	case segments > MaxRepeats && repeats(u.Path(), "/"),
		strings.Count(u.Query(), "&") >= MaxRepeats && repeats(u.Query()[1:], "&"):
		return Repeated
	}
	return ""
}

func repeats(s, separator string) bool {
	counts := map[string]int{}
	for part := range strings.SplitSeq(s, separator) {
		// Tiles, dates and shards give real paths like /0/0/1/0.
		if part != "" && strings.Trim(part, "0123456789") == "" {
			continue
		}
		if counts[part]++; counts[part] > MaxRepeats {
			return true
		}
	}
	return false
}
