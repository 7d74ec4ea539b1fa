package dom

import (
	"regexp"
	"strconv"
	"strings"
)

// The attributes in which lazy-loading scripts keep an image's address, best first.
var (
	lazySources    = []string{"data-original", "data-src", "data-lazy-src", "data-original-src", "data-actualsrc", "data-lazy", "data-lazyload", "data-lazy-img", "data-echo"}
	lazySourceSets = []string{"data-srcset", "data-lazy-srcset"}
)

// placeholder is the name of an image that stands in for one that is not loaded yet.
var placeholder = regexp.MustCompile(`(?i)(?:^|/)(?:(?:img|image)[-_]?)?(?:blank|spacer|pixel|transparent|clear|empty|gr[ae]y|1x1|1px|placeholder|loading|loader|spinner|lazy(?:[-_]?load)?)` +
	`(?:[-_](?:placeholder|img|image|[\dx]+))?\.(?:gif|png|svg|jpe?g|webp)(?:$|[?#])`)

// ImageSource returns the address of the image that an <img> or a <source> shows once
// it is loaded, given its attributes, with "" for a missing one. That is the address
// kept for a lazy-loading script, else src unless it is a placeholder, else the largest
// image of srcset. If there is none of these, it is src, even a data: URL.
func ImageSource(attr func(name string) string) string {
	for _, name := range lazySources {
		if ref := strings.TrimSpace(attr(name)); isImageAddress(ref) && strings.ContainsAny(ref, "./") { // not data-lazy="true"
			return ref
		}
	}
	for _, name := range lazySourceSets {
		if ref := largestCandidate(attr(name)); ref != "" {
			return ref
		}
	}
	src := strings.TrimSpace(attr("src"))
	if isImageAddress(src) {
		return src
	}
	if ref := largestCandidate(attr("srcset")); ref != "" {
		return ref
	}
	return src
}

// IsPlaceholderImage reports whether an address is missing, or stands in for an image that is not loaded yet.
func IsPlaceholderImage(ref string) bool { return !isImageAddress(ref) }

func isImageAddress(ref string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(ref), ":")
	return ref != "" && ref != "#" && scheme != "data" && scheme != "about" && scheme != "javascript" && !placeholder.MatchString(ref)
}

// largestCandidate reads a srcset as HTML does, so a URL may hold commas.
func largestCandidate(srcset string) (best string) {
	const space = " \t\n\f\r"
	var bestSize float64
	for {
		srcset = strings.TrimLeft(srcset, space+",")
		if srcset == "" {
			return best
		}
		end := strings.IndexAny(srcset, space)
		if end < 0 {
			end = len(srcset)
		}
		ref := srcset[:end]
		srcset = srcset[end:]
		var descriptor string
		if !strings.HasSuffix(ref, ",") {
			descriptor, srcset, _ = strings.Cut(srcset, ",")
		}
		size, err := strconv.ParseFloat(strings.Trim(descriptor, space+"wx"), 64)
		if err != nil {
			size = 1
		}
		ref = strings.TrimRight(ref, ",")
		if size > bestSize && isImageAddress(ref) {
			best, bestSize = ref, size
		}
	}
}
