package startlist

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// This file reads what people type around URLs: list markers, notes and more URLs.

var (
	// marker is a bullet, a check box, a number or a label at the start of a line.
	marker = regexp.MustCompile(`^(?:[-*+>–—]\s+(?:\[[ xX]\]\s+)?|[•·・●○■□◦‣▪①-⑳]\s*|[(（\[]?[0-9０-９]+(?:[)）\]、．]\s*|[.:]\s+|\s+-\s+)|(?i:url|link)\s*[:：]\s*)`)
	// tightMarker is one that only a scheme after it tells from the start of a host.
	tightMarker  = regexp.MustCompile(`^(?:\d+\.|\d+ +|[-*])((?i:https?://).*)$`)
	markdownLink = regexp.MustCompile(`^\[[^\]]*\]\((\S+?)(?: "[^"]*")?\)$`)
	// nextURL is a separator, and the start of a URL that has a scheme.
	nextURL = regexp.MustCompile(`([\s\p{Zs},;|，；、]+)["'<“]?(?i:https?://)`)
	// joinedURL is what two files give if the first had no last line end.
	joinedURL = regexp.MustCompile(`^[^?#]*[\pL\d](?i:https?://)`)
	listComma = regexp.MustCompile(`[,;]\s+|[，；、]\s*`)
	noteStart = regexp.MustCompile(`[ \t]#| (?:-|--|–|—) `)
	extension = regexp.MustCompile(`\.([A-Za-z][A-Za-z0-9]{1,4}|7z)(?:[?#]\S*)?$`)
)

var errUnclearEnd = errors.New(`it is not clear where the URL ends; put the URL in quotes, and any note after " # "`)

// isBareURL reports whether text is a URL with nothing around it, as nearly all lines are.
func isBareURL(text string) bool {
	if !hasScheme(text) || strings.Contains(text[len("http://"):], "://") {
		return false
	}
	for i := range len(text) {
		if c := text[i]; c <= ' ' || c > '~' || c == ',' || c == ';' {
			return false
		}
	}
	return true
}

// withoutMarker removes a line's list marker, or the brackets of a JSON array.
func withoutMarker(text string) string {
	if m := tightMarker.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	if text == "[" || text == "]" || strings.HasPrefix(text, `["`) || strings.HasSuffix(text, `"]`) {
		return trim(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	}
	if rest := trim(text[len(marker.FindString(text)):]); rest != "" {
		return rest
	}
	return text
}

// unwrap removes the quotes or the Markdown around a URL.
func unwrap(text string) string {
	if !strings.HasPrefix(text, "[") {
		return unquote(text)
	}
	if m := markdownLink.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return text
}

// looksLikeURL reports whether text is surely a URL, and not a word or a file's name.
func looksLikeURL(text string) bool {
	text = unwrap(text)
	if hasScheme(text) {
		return true
	}
	u, err := readURL(text)
	if err != nil || !strings.Contains(u.Hostname(), ".") {
		return false
	}
	return strings.Contains(text, "/") || !hasExtension(text)
}

// hasExtension reports whether text ends as a file's name does, and not as a host's.
func hasExtension(text string) bool {
	m := extension.FindStringSubmatch(text)
	if m == nil {
		return false
	}
	ending := strings.ToLower(m[1])
	_, isDomain := publicsuffix.PublicSuffix("example." + ending)
	return !isDomain || slices.Contains([]string{"zip", "md", "mov", "ps"}, ending)
}

// splitURLs returns the parts of text that each begin with a URL. Text with one URL is one part.
func splitURLs(text string) (parts []string) {
	var from int
	for _, at := range nextURL.FindAllStringSubmatchIndex(text, -1) {
		part, separator := text[from:at[0]], text[at[2]:at[3]]
		_, query, _ := strings.Cut(part, "?")
		inQuery := strings.Contains(query, "://") && len(separator) == 1 && separator != " " && separator != "\t"
		inNote := trim(separator) == "" && noteStart.MatchString(part+" ") && !hasExtension(part)
		if !inQuery && !inNote && looksLikeURL(part) {
			parts = append(parts, part)
			from = at[3]
		}
	}
	parts = append(parts, text[from:])

	var all []string
	for _, part := range parts {
		pieces := listComma.Split(part, -1)
		if slices.ContainsFunc(pieces, func(piece string) bool { return !looksLikeURL(piece) }) {
			pieces = []string{part}
		}
		all = append(all, pieces...)
	}
	return all
}

// isListOfURLs reports whether a line has several URLs and nothing else.
func isListOfURLs(text string) bool {
	parts := splitURLs(trimPunctuation(withoutMarker(trim(text))))
	return len(parts) > 1 && !slices.ContainsFunc(parts, func(part string) bool { return strings.ContainsAny(unwrap(part), "\t,;|") })
}

// trimPunctuation removes the separator that follows an entry of a list.
func trimPunctuation(text string) string { return trim(strings.TrimRight(text, ",;，；、。")) }

// isComplete reports whether a URL ends in a way that no word could continue.
func isComplete(url string) bool {
	_, path, _ := strings.Cut(strings.Replace(url, "://", "", 1), "/")
	return path == "" || strings.HasSuffix(path, "/") || hasExtension(path) || unwrap(url) != url
}

// cutComment removes what follows " # ".
func cutComment(text string) string {
	for _, gap := range []string{" # ", "\t#"} {
		before, _, found := strings.Cut(text, gap)
		if found && strings.Count(before, `"`)%2 == 0 {
			text = trim(before)
		}
	}
	return text
}

// cutNote separates a URL from the note after it. Unless the URL is complete, the
// note is returned, since it could have been a part of the URL.
func cutNote(text string, dashes bool) (url, note string, err error) {
	if unwrap(text) != text {
		return text, "", nil
	}
	for _, at := range noteStart.FindAllStringIndex(text, -1) {
		url, rest := trim(text[:at[0]]), trim(text[at[1]:])
		isDash := text[at[1]-1] != '#'
		inQuery := strings.Contains(url, "?") && strings.TrimRight(url, "0123456789") == url
		switch {
		case isDash && !dashes, strings.Count(url, `"`)%2 == 1:
			continue
		case unwrap(url) != url:
			return url, "", nil
		case isDash && strings.Contains(rest, "://"):
			return "", "", errUnclearEnd
		case hasExtension(rest) && isDash && !isComplete(url): // "Report - 2025.pdf"
			return text, "", nil
		case hasExtension(rest):
			return "", "", errUnclearEnd
		case !isDash, isComplete(url):
			return url, "", nil
		case inQuery, strings.Contains(url, " "), strings.Contains(rest, "/"):
			return "", "", errUnclearEnd
		}
		return url, rest, nil
	}
	if url, rest, spaced := strings.Cut(text, " "); spaced && hasScheme(url) && isComplete(url) && !hasExtension(rest) {
		return "", "", errUnclearEnd
	}
	return text, "", nil
}

// isFence reports whether a line opens or closes a Markdown code block.
func isFence(l line) bool {
	language, found := strings.CutPrefix(l.text, "```")
	return found && !strings.ContainsAny(language, "./")
}
