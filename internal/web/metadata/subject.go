package metadata

import (
	"strings"

	"github.com/trawl/trawl/internal/web/structured"
)

// A kind is a group of schema.org's types. A higher one is more likely a page's subject.
type kind int

const (
	otherKind kind = iota
	webPage
	media
	article
)

func kindOf(itemType string) kind {
	itemType = strings.ToLower(itemType)
	switch {
	case containsAny(itemType, "article", "posting", "blogpost"):
		return article
	case strings.HasSuffix(itemType, "page"):
		return webPage
	}
	switch itemType {
	case "report", "question", "thesis":
		return article
	case "recipe", "review", "howto", "podcastepisode", "creativework", "blog":
		return media
	}
	return otherKind
}

// A subject is what a page's JSON-LD says of the page itself, and not of other pages, the
// site or comments.
type subject struct {
	byKind [article + 1]structured.Object
	items  []structured.Object
}

func findSubject(items []structured.Object) subject {
	s := subject{items: items}
	var articles []structured.Object
	for _, item := range items {
		for _, candidate := range append([]any{item}, item["mainEntity"]) {
			object, _ := candidate.(structured.Object)
			k := kindOfItem(object)
			if k == article {
				articles = append(articles, object)
			}
			if k != otherKind && (s.byKind[k] == nil || s.byKind[k]["datePublished"] == nil && object["datePublished"] != nil) {
				s.byKind[k] = object
			}
		}
	}
	if isListOfArticles(articles) {
		s.byKind[article] = nil
	}
	return s
}

func kindOfItem(item structured.Object) (found kind) {
	for _, itemType := range asList(item["@type"]) {
		found = max(found, kindOf(asText(itemType)))
	}
	if found == otherKind && item["pubDate"] != nil { // Baidu's vocabulary has no types
		return media
	}
	return found
}

// isListOfArticles reports whether the items are different articles. Two or three plugins
// may each describe the same one.
func isListOfArticles(articles []structured.Object) bool {
	headlines := map[string]bool{}
	for _, item := range articles {
		headlines[key(asText(item["headline"]))] = true
	}
	return len(headlines) > 3
}

// values returns a property's values in the items of at least a kind, the highest kind first.
func (s subject) values(least kind, names ...string) (found []any) {
	for k := article; k >= least; k-- {
		for _, name := range names {
			if value := s.byKind[k][name]; value != nil {
				found = append(found, value)
			}
		}
	}
	return found
}

// texts is values for properties that hold text.
func (s subject) texts(least kind, names ...string) (found []string) {
	for _, value := range s.values(least, names...) {
		if text := asText(value); text != "" {
			found = append(found, text)
		}
	}
	return found
}

func (s subject) text(name string) string { return first(s.texts(webPage, name)) }

// names returns the names in a value that is a name, a person, a reference to one, or a list of those.
func (s subject) names(value any) (found []string) {
	list := asList(value)
	for _, member := range list[:min(len(list), maxAuthors)] {
		object, ok := member.(structured.Object)
		if !ok {
			found = append(found, asText(member))
			continue
		}
		if object["name"] == nil {
			object = s.resolve(object)
		}
		name := asText(object["name"])
		if name == "" {
			name = asText(object["givenName"]) + " " + asText(object["familyName"])
		}
		found = append(found, name)
	}
	return found
}

// resolve returns the item that a reference names, or else the reference.
func (s subject) resolve(reference structured.Object) structured.Object {
	id := asText(reference["@id"])
	for _, item := range s.items {
		if id != "" && asText(item["@id"]) == id && item["name"] != nil {
			return item
		}
	}
	return reference
}

// siteNames returns the names of the site and its publisher.
func (s subject) siteNames() (found []string) {
	for _, publisher := range s.values(webPage, "publisher") {
		found = append(found, s.names(publisher)...)
	}
	for _, item := range s.items {
		if asText(item["@type"]) == "WebSite" {
			return append(found, asText(item["name"]))
		}
	}
	return found
}

func asList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

// asText returns a string, the first one of a list, or that of a value object.
func asText(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case []any:
		return asText(first(value))
	case structured.Object:
		return asText(value["@value"])
	}
	return ""
}

func first[T any](list []T) (member T) {
	if len(list) > 0 {
		return list[0]
	}
	return member
}
