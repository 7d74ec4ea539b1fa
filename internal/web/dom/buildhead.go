package dom

import (
	"bytes"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// This file has the builder's rules for the prologue, which is all that comes
// before the body, and for the elements of the head wherever they stand.

type doctype struct {
	source string
	name   string
	attrs  []html.Attribute
	quirks bool
}

func (b *builder) readDoctype(source []byte) {
	document := b.open.current()
	if document.mode != beforeDoctype {
		if b.epilogue != noNode {
			b.decline("a doctype after the body")
		}
		return
	}
	if b.doctype == nil || b.doctype.source != string(source) {
		// The library knows which doctypes ask for quirks, in which a table leaves a paragraph open.
		probe, err := html.Parse(bytes.NewReader(slices.Concat(source, []byte("<p><table>"))))
		if err != nil {
			b.decline("a strange doctype")
			return
		}
		read, body := probe.FirstChild, probe.LastChild.LastChild
		b.doctype = &doctype{string(source), read.Data, read.Attr, body.FirstChild == body.LastChild}
	}
	b.tree.doctype = b.doctype
	b.nodes.add(flatNode{parent: document.node, name: doctypeName})
	document.mode, b.quirks = beforeHTML, b.doctype.quirks
}

// leavePrologue takes one step towards the body, for a tag that the page left out.
func (b *builder) leavePrologue() {
	switch current := b.open.current(); current.mode {
	case beforeDoctype:
		current.mode, b.quirks = beforeHTML, true
	case beforeHTML:
		b.enterPart(b.imply("html"))
	case beforeHead:
		b.enterPart(b.imply("head"))
	case afterHead:
		b.enterPart(b.imply("body"))
	default:
		b.open.pop()
	}
}

// enterPart sets the modes for an <html>, <head> or <body> that has been inserted.
func (b *builder) enterPart(part *opened) {
	switch part.atom {
	case atom.Html:
		part.mode = beforeHead
	case atom.Head:
		part.mode, b.open[1].mode, b.head = inHead, afterHead, part.node
	default:
		part.mode = inBody
	}
}

func (b *builder) textInPrologue(text span) {
	for m := b.open.current().mode; m < inBody; m = b.open.current().mode {
		rest := b.in.skipSpace(text)
		if m != inHeadNoscript || rest.isEmpty() {
			if m >= inHead {
				b.insertText(span{text.from, rest.from})
			}
			text = rest
		}
		if text.isEmpty() {
			return
		}
		b.leavePrologue()
	}
	b.textInBody(text)
}

func (b *builder) startInPrologue(t *tag) {
	for ; ; b.leavePrologue() {
		switch m := b.open.current().mode; {
		case m == inBody:
			b.startInBody(t)
		case m == beforeHTML && t.atom == atom.Html, m == beforeHead && t.atom == atom.Head, m == afterHead && t.atom == atom.Body:
			b.enterPart(b.insert(t))
		case m >= beforeHead && t.atom == atom.Html:
			b.merge(b.open[1].node, t)
		case m < inHead:
			continue
		case t.atom == atom.Head, m == inHeadNoscript && t.atom == atom.Noscript:
		case m == inHead && t.atom == atom.Noscript:
			b.insert(t).mode = inHeadNoscript
		case t.kind != metadata:
			continue
		case m == inHeadNoscript && slices.Contains([]atom.Atom{atom.Base, atom.Script, atom.Template, atom.Title}, t.atom):
			continue
		case m != afterHead:
			b.insertMetadata(t)
		case t.atom == atom.Template:
			b.decline("a <template> after the head")
		default:
			b.open = append(b.open, opened{node: b.head, element: unknownElement})
			b.insertMetadata(t)
			b.open.pop()
			b.moved = true
		}
		return
	}
}

func (b *builder) endInPrologue(t *tag) {
	switch m := b.open.current().mode; {
	case m == inHeadNoscript && t.atom == atom.Noscript:
		b.open.pop()
	case m == inHeadNoscript && t.atom != atom.Br:
	case t.atom == atom.Head:
		for b.open.current().mode < afterHead {
			b.leavePrologue()
		}
	case t.atom == atom.Body || t.atom == atom.Html || t.atom == atom.Br:
		for b.open.current().mode < inBody {
			b.leavePrologue()
		}
		b.endInBody(t)
	case m == beforeDoctype:
		b.leavePrologue()
	}
}

func (b *builder) insertMetadata(t *tag) {
	switch t.atom {
	case atom.Script, atom.Style, atom.Title, atom.Noframes:
		b.insertRaw(t)
	case atom.Template:
		b.insert(t).mode = inNewTemplate
		b.formatting.mark()
		b.templates++
	default:
		b.insertVoid(t)
	}
}

func (b *builder) startInNewTemplate(t *tag) {
	if t.kind == tablePart {
		b.decline("a <template> of table parts")
		return
	}
	if t.kind != metadata {
		b.open.current().mode = inBody
	}
	b.startInBody(t)
}

func (b *builder) endTemplate() {
	if b.templates == 0 {
		return
	}
	for b.open.current().atom != atom.Template {
		b.open.pop()
	}
	b.open.pop()
	b.formatting.clearToMarker()
	b.templates--
}
