package dom

import "golang.org/x/net/html/atom"

// This file passes each token to the builder's rules.

func (b *builder) read() {
	page, opens := b.in.page, b.in.marks.opens
	for i := opens.next(0); i+1 < len(page) && b.declined == ""; i = opens.next(max(i+1, b.in.at)) {
		i = b.readNested(i)
		if i >= b.in.at && startsMarkup(page, i) {
			b.readMarkup(i)
		}
	}
	b.readTextBefore(len(page))
}

func (b *builder) readTextBefore(i int) {
	if i > b.in.at {
		b.characters(spanOf(b.in.at, i))
	}
}

// readMarkup reads the tag, comment or doctype at i, and the text before it.
func (b *builder) readMarkup(i int) {
	b.readTextBefore(i)
	switch page := b.in.page; {
	case isLetter(page[i+1]):
		if b.in.readTag(i + 1) {
			b.start(&b.in.tag)
		}
	case page[i+1] == '/' && i+2 < len(page) && isLetter(page[i+2]):
		if b.in.readTag(i + 2) {
			b.end(&b.in.tag)
		}
	default:
		b.readDeclaration(i)
	}
	if len(b.nodes)+len(b.lastComments) > maxNodes {
		b.decline("too many nodes")
	}
}

// insertRaw inserts an element that holds no markup, and reads on to its end.
func (b *builder) insertRaw(t *tag) {
	b.insert(t)
	switch text := b.in.readRawText(t.element); {
	case t.atom == atom.Title:
		b.insertText(text)
	case t.atom == atom.Textarea:
		b.insertText(b.in.withoutFirstBreak(text))
	case !text.isEmpty():
		b.nodes.add(flatNode{span: text, parent: b.open.current().node, name: rawTextName})
	}
	b.open.pop()
	b.in.readRawEnd()
}

func (b *builder) readDeclaration(i int) {
	switch kind, text := b.in.readDeclaration(i); {
	case kind == doctypeToken:
		b.readDoctype(b.tree.text(text))
	case kind == cdataToken && b.open.current().mode == inSVG:
		b.decline("CDATA")
	default:
		b.comment(text)
	}
}

func (b *builder) characters(text span) {
	switch m := b.open.current().mode; {
	case m < inBody:
		b.textInPrologue(text)
	case m < inTable:
		b.textInBody(text)
	case m == inSVG, b.in.skipSpace(text).isEmpty():
		b.insertText(text)
	default:
		b.decline(strayInTable)
	}
}

func (b *builder) start(t *tag) {
	switch m := b.open.current().mode; {
	case m == inSVG:
		b.startInSVG(t)
	case t.kind == beyond:
		b.decline("<" + t.name + ">")
	case m == inBody:
		b.startInBody(t)
	case m < inBody:
		b.startInPrologue(t)
	case m == inNewTemplate:
		b.startInNewTemplate(t)
	default:
		b.startInTable(t)
	}
}

func (b *builder) end(t *tag) {
	switch m := b.open.current().mode; {
	case m == inBody:
		b.endInBody(t)
	case m < inBody:
		b.endInPrologue(t)
	case m == inSVG:
		b.endInSVG(t)
	case m != inNewTemplate:
		b.endInTable(t)
	case t.atom == atom.Template:
		b.endTemplate()
	}
}
