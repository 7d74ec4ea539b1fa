package spider

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/linked"
)

// A pagePart is what a linkedWay has read on one page. That of another page comes as JSON.
type pagePart struct {
	Values     json.RawMessage `json:"values"` // a list
	Unreadable string          `json:"unreadable,omitempty"`
	Matched    bool            `json:"matched,omitempty"`
	Notes      []storedNote    `json:"notes,omitempty"` // of its nested fields
	Next       *trawl.Request  `json:"next,omitempty"`
	Digest     string          `json:"digest,omitempty"` // of the page's text

	found   []any    // the Values
	names   []string // the identities of the page, before and after redirects
	page    linked.Page
	private bool
}

type storedNote struct {
	Meter      string `json:"meter"`
	Hit        bool   `json:"hit,omitempty"`
	Unreadable bool   `json:"unreadable,omitempty"`
}

// ownPart reads the way at a match of the page at hand.
func (l *linkedWay) ownPart(p *page, at match) *pagePart {
	r := l.way.read(p, at, l.path)
	part := &pagePart{found: p.masker().value(append([]any{}, r.found...)).([]any), private: p.Private}
	part.Values = appendJSON(nil, part.found)
	if r.unreadable != nil {
		part.Unreadable = r.unreadable.Error()
	}
	l.findNext(p, at, part)
	return part
}

func (l *linkedWay) findNext(p *page, at match, part *pagePart) {
	if p.Request != nil {
		part.names = []string{identity(p.Request), identity(&trawl.Request{URL: p.URL, Body: p.Request.Body})}
	}
	if next := l.next.links(p, at, false); next != nil {
		part.Next = &next[0]
	}
	if part.Next != nil && at.whole {
		part.Digest = fmt.Sprintf("%.8x", sha256.Sum256([]byte(p.textAs(at, "text"))))
	}
}

// readForOthers gives the engine the parts of a page that another links to.
func (pr *parser) readForOthers(p *page, readers []string) {
	for _, l := range pr.linkedWays {
		if !slices.Contains(readers, l.reader) {
			continue
		}
		p.limiter.startRow()
		p.matched, p.heldNotes = false, []fieldNote{} // they count for each item that uses the part
		part := l.ownPart(p, match{whole: true})
		part.Matched = p.matched
		for _, n := range p.heldNotes {
			if n.meter != nil {
				part.Notes = append(part.Notes, storedNote{n.meter.Hit, n.hit, n.unreadable})
			}
		}
		p.out.Emit(l.reader, part)
	}
}

// use counts a part for the item at hand.
func (l *linkedWay) use(p *page, part *pagePart, all *reading) {
	p.limiter.addBytes(len(part.Values))
	p.matched = p.matched || part.Matched
	for _, n := range part.Notes {
		p.noteField(l.meters[n.Meter], n.Hit, n.Unreadable)
	}
	if part.Unreadable != "" {
		all.unreadable = errors.New(part.Unreadable)
	}
	all.found = append(all.found, part.found...)
}

func decodePart(data []byte) (*pagePart, error) {
	part := &pagePart{}
	if err := json.Unmarshal(data, part); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(part.Values))
	decoder.UseNumber()
	values, err := decodeInOrder(decoder)
	part.found, _ = values.([]any)
	part.Values = appendJSON(nil, part.found) // the store may have escaped them differently
	return part, err
}

// decodeInOrder reads a JSON value, with a record for each object.
func decodeInOrder(decoder *json.Decoder) (any, error) {
	token, err := decoder.Token()
	if token != json.Delim('[') && token != json.Delim('{') {
		return token, err
	}
	elements := []any{} // of an object, its names and values in turn
	for decoder.More() {
		element, err := decodeInOrder(decoder)
		if err != nil {
			return nil, err
		}
		elements = append(elements, element)
	}
	if _, err := decoder.Token(); err != nil || token == json.Delim('[') {
		return elements, err
	}
	object := record{}
	for pair := range slices.Chunk(elements, 2) {
		object = append(object, entry{textOf(pair[0]), pair[1]})
	}
	return object, nil
}
