package dom

import (
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
)

// An element is what HTML's tree construction says of the tags of one name.
type element struct {
	name string
	// Eight bytes of a page start with "/name>" if, masked, they equal endTag. It is set only
	// for short names whose end tag just closes the current node. For the others nothing equals it.
	endTag, endTagMask uint64
	atom               atom.Atom
	id                 nameID
	kind               kind
	traits             trait
}

// A kind chooses the rules for a start tag and an end tag.
type kind uint8

const (
	inline     kind = iota
	block           // closes a paragraph
	paragraph       // <p>
	heading         // <h1> to <h6>
	item            // <li>
	term            // <dd>, <dt>
	formatting      // is opened again in the blocks that it spans
	embedding       // keeps formatting out
	void            // has no content
	metadata        // may stand in the head
	rawText         // holds no markup
	tablePart       // means nothing outside a table
	peculiar        // has rules of its own
	beyond          // takes more than the builder knows
)

type trait uint8

const (
	special  trait = 1 << iota // the end tag of an inline element does not close it
	boundary                   // no end tag reaches past it
	implied                    // its end tag may be left out
	notSVG                     // it ends an <svg> that was left open
)

// A nameID stands for the name of an element, or for the type of another node.
type nameID uint8

const (
	documentName nameID = iota
	doctypeName
	commentName
	textName
	rawTextName // text that has no character references
	unknownName // of any element that is not in the table. The known names follow.
)

type nameSet [256]bool

func (id nameID) isText() bool { return id == textName || id == rawTextName }

var unknownElement = &element{id: unknownName, endTag: 1}

const elementSlots = 512

type elementSlot struct {
	key uint64
	*element
}

// elements is addressed by nameID. elementTable is addressed by slotOf, with linear probing,
// and is a quarter full.
var elements, elementTable = func() (byID []*element, table [elementSlots]elementSlot) {
	byID = slices.Repeat([]*element{unknownElement}, int(unknownName)+1)
	add := func(k kind, traits trait, names string) {
		for name := range strings.FieldsSeq(names) {
			slot := slotOf(keyOf(name))
			for table[slot].element != nil {
				slot = (slot + 1) % elementSlots
			}
			e := &element{name: name, endTag: 1, atom: atom.Lookup([]byte(name)), id: nameID(len(byID)), kind: k, traits: traits}
			if end := "/" + name + ">"; k <= formatting && len(end) <= 8 {
				e.endTag, e.endTagMask = keyOf(end), 1<<(8*len(end))-1
			}
			byID, table[slot] = append(byID, e), elementSlot{keyOf(name), e}
		}
	}
	add(inline, notSVG, "span sub sup var ruby")
	add(inline, special, "noscript")
	add(inline, 0, "label time cite kbd samp abbr picture path")
	add(block, special|notSVG, "div ul ol dl pre listing blockquote center menu")
	add(block, special, "address article aside details dir fieldset figcaption figure footer header hgroup main nav section summary")
	add(block, 0, "dialog search")
	add(paragraph, special|implied|notSVG, "p")
	add(heading, special|notSVG, "h1 h2 h3 h4 h5 h6")
	add(item, special|implied|notSVG, "li")
	add(term, special|implied|notSVG, "dd dt")
	add(formatting, 0, "a")
	add(formatting, notSVG, "b big code em font i nobr s small strike strong tt u")
	add(embedding, special|boundary, "applet marquee object")
	add(void, special|notSVG, "br img embed hr")
	add(void, special, "area input keygen wbr param source track")
	add(metadata, special|notSVG, "meta")
	add(metadata, special, "base basefont bgsound link noframes script style title")
	add(metadata, special|boundary, "template")
	add(rawText, special, "iframe noembed textarea xmp")
	add(tablePart, special|boundary, "caption td th")
	add(tablePart, special, "col colgroup tbody tfoot thead tr")
	add(peculiar, special|boundary, "html select")
	add(peculiar, special|boundary|notSVG, "table")
	add(peculiar, special|notSVG, "head body")
	add(peculiar, special, "form button frame")
	add(peculiar, implied, "option optgroup rb rp rt rtc")
	add(peculiar, 0, "svg")
	add(beyond, 0, "frameset image math plaintext")
	return byID, table
}()

// slotOf hashes a key, which is the first eight bytes of a name.
func slotOf(key uint64) uint { return uint(key*0x9E3779B97F4A7C15>>32) % elementSlots }

func keyOf(name string) (key uint64) {
	for i := range min(len(name), 8) {
		key |= uint64(name[i]) << (8 * i)
	}
	return key
}

// elementNamed looks up a name in lower case.
func elementNamed(name string) *element {
	for slot := slotOf(keyOf(name)); elementTable[slot].element != nil; slot = (slot + 1) % elementSlots {
		if e := elementTable[slot].element; e.name == name {
			return e
		}
	}
	return unknownElement
}
