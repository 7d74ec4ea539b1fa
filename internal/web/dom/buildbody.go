package dom

import "golang.org/x/net/html/atom"

// This file has the builder's rules for the body, cells and captions.

func (b *builder) textInBody(text span) {
	if b.epilogue != noNode && !b.in.skipSpace(text).isEmpty() {
		b.epilogue = noNode
	}
	if b.open.current().node == b.pre && b.nodes.hasChild(b.pre) {
		b.pre = noNode
	}
	if b.open.current().node == b.pre {
		text = b.in.withoutFirstBreak(text)
		if text.isEmpty() {
			return
		}
	}
	b.reopenFormatting()
	b.insertText(text)
}

func (b *builder) startInBody(t *tag) {
	if t.atom != atom.Html {
		b.epilogue = noNode
	}
	switch t.kind {
	case inline:
		b.reopenFormatting()
		b.insert(t)
	case formatting:
		b.startFormatting(t)
	case item, term:
		b.open.closeItem(t.kind)
		fallthrough
	case block, paragraph:
		b.open.closeParagraph()
		n := b.insert(t).node
		if t.atom == atom.Pre || t.atom == atom.Listing {
			b.pre = n
		}
	case heading:
		if b.open.closeParagraph(); b.open.current().kind == heading {
			b.open.pop()
		}
		b.insert(t)
	case void:
		b.startVoid(t)
	case metadata:
		b.insertMetadata(t)
	case rawText:
		if t.atom == atom.Xmp {
			b.open.closeParagraph()
			b.reopenFormatting()
		}
		b.insertRaw(t)
	case embedding:
		b.reopenFormatting()
		b.insert(t)
		b.formatting.mark()
	case peculiar:
		b.startPeculiar(t)
	default: // a part of a table is ignored
	}
}

func (b *builder) startVoid(t *tag) {
	switch t.atom {
	case atom.Param, atom.Source, atom.Track:
	case atom.Hr:
		if b.open.closeParagraph(); b.open.inScope(atom.Select) >= 0 {
			b.open.closeImplied(0)
		}
	case atom.Input:
		b.open.close(b.open.inScope(atom.Select))
		fallthrough
	default:
		b.reopenFormatting()
	}
	b.insertVoid(t)
}

const formInTemplate = "a <form> in a <template>"

func (b *builder) startPeculiar(t *tag) {
	switch t.atom {
	case atom.Html:
		if b.templates == 0 {
			b.merge(b.open[1].node, t)
		}
	case atom.Body:
		if b.templates == 0 {
			b.merge(b.open[2].node, t)
		}
	case atom.Table:
		if !b.quirks {
			b.open.closeParagraph()
		}
		b.insert(t).mode = inTable
	case atom.Form:
		if b.templates > 0 {
			b.decline(formInTemplate)
		} else if b.form == 0 {
			b.open.closeParagraph()
			b.form = b.insert(t).node
		}
	case atom.Button, atom.Select:
		outer := b.open.inScope(t.atom)
		if b.open.close(outer); outer < 0 || t.atom == atom.Button {
			b.reopenFormatting()
			b.insert(t)
		}
	case atom.Option, atom.Optgroup:
		switch inSelect := b.open.inScope(atom.Select) >= 0; {
		case inSelect && t.atom == atom.Option:
			b.open.closeImplied(atom.Optgroup)
		case inSelect:
			b.open.closeImplied(0)
		case b.open.current().atom == atom.Option:
			b.open.pop()
		}
		b.reopenFormatting()
		b.insert(t)
	case atom.Rb, atom.Rtc, atom.Rp, atom.Rt:
		if inRuby := b.open.inScope(atom.Ruby) >= 0; inRuby && (t.atom == atom.Rp || t.atom == atom.Rt) {
			b.open.closeImplied(atom.Rtc)
		} else if inRuby {
			b.open.closeImplied(0)
		}
		b.insert(t)
	case atom.Svg:
		b.reopenFormatting()
		b.insertSVG(t)
	default: // <head> and <frame> are ignored
	}
}

func (b *builder) endInBody(t *tag) {
	b.epilogue = noNode
	switch {
	case t.kind == formatting:
		b.endFormatting(t)
	case t.kind == block, t.kind == term, t.atom == atom.Button, t.atom == atom.Select:
		b.open.close(b.open.inScope(t.atom))
	case t.kind == paragraph:
		if !b.open.current().inP {
			b.imply("p")
		}
		b.open.closeParagraph()
	case t.kind == item, t.kind == heading:
		b.open.endOfKind(t.kind)
	case t.kind == embedding:
		if i := b.open.inScope(t.atom); i >= 0 {
			b.open.close(i)
			b.formatting.clearToMarker()
		}
	case t.atom == atom.Body, t.atom == atom.Html:
		if b.open.inScope(atom.Body) >= 0 {
			if b.epilogue = b.open[1].node; t.atom == atom.Html {
				b.epilogue = b.open[0].node
			}
		}
	case t.atom == atom.Br:
		b.startVoid(&tag{element: t.element})
	case t.atom == atom.Form:
		b.endForm()
	case t.atom == atom.Template:
		b.endTemplate()
	default:
		b.endInline(t)
	}
}

// isEndOf reports whether an end tag has the name of an element.
func (b *builder) isEndOf(o *opened, t *tag) bool {
	if o.element != t.element {
		return false
	}
	return t.id != unknownName || lowered(frozen(b.tree.rawName(t.span))) == lowered(frozen(b.tree.rawName(b.nodes[o.node].span)))
}

func (b *builder) endInline(t *tag) {
	for i := len(b.open) - 1; i > 0; i-- {
		if o := &b.open[i]; b.isEndOf(o, t) {
			b.open.close(i)
			return
		} else if o.traits&special != 0 {
			return
		}
	}
}

// endForm ends the form alone: what is open in it stays open.
func (b *builder) endForm() {
	if b.templates > 0 {
		b.decline(formInTemplate)
		return
	}
	if i := b.open.inScope(atom.Form); i >= 0 && b.open[i].node == b.form {
		b.open.closeImplied(0)
		b.open.remove(i)
	}
	b.form = 0
}
