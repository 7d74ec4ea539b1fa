package dom

import (
	"slices"

	"golang.org/x/net/html/atom"
)

// This file has the builder's rules for the body, cells and captions.

func (b *builder) textInBody(text span) {
	if b.epilogue != noNode && !b.skipSpace(text).isEmpty() {
		b.epilogue = noNode
	}
	if b.current().node == b.pre && b.hasChild(b.pre) {
		b.pre = noNode
	}
	if b.current().node == b.pre {
		text = b.withoutFirstBreak(text)
		if text.isEmpty() {
			return
		}
	}
	b.reopenFormatting()
	b.insertText(text)
}

// hasChild is for an element that has not been moved.
func (b *builder) hasChild(id nodeID) bool {
	return slices.ContainsFunc(b.nodes[id+1:], func(n flatNode) bool { return n.parent == id })
}

func (b *builder) closeParagraph() {
	if b.current().inP {
		b.close(b.inScope(atom.P))
	}
}

// closeImplied closes the elements that need no end tag, but for those of one name.
func (b *builder) closeImplied(except atom.Atom) {
	for b.current().traits&implied != 0 && b.current().atom != except {
		b.pop()
	}
}

// closeItem closes the list item, term or definition that a new one follows.
func (b *builder) closeItem(k kind) {
	for i := len(b.open) - 1; i > 0; i-- {
		if e := b.open[i].element; e.kind == k {
			b.close(i)
			return
		} else if e.traits&special != 0 && e.atom != atom.Div && e.atom != atom.P && e.atom != atom.Address {
			return
		}
	}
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
		b.closeItem(t.kind)
		fallthrough
	case block, paragraph:
		b.closeParagraph()
		n := b.insert(t).node
		if t.atom == atom.Pre || t.atom == atom.Listing {
			b.pre = n
		}
	case heading:
		if b.closeParagraph(); b.current().kind == heading {
			b.pop()
		}
		b.insert(t)
	case void:
		b.startVoid(t)
	case metadata:
		b.insertMetadata(t)
	case rawText:
		if t.atom == atom.Xmp {
			b.closeParagraph()
			b.reopenFormatting()
		}
		b.insertRaw(t)
	case embedding:
		b.reopenFormatting()
		b.insert(t)
		b.markFormatting()
	case peculiar:
		b.startPeculiar(t)
	default: // a part of a table is ignored
	}
}

func (b *builder) startVoid(t *tag) {
	switch t.atom {
	case atom.Param, atom.Source, atom.Track:
	case atom.Hr:
		if b.closeParagraph(); b.inScope(atom.Select) >= 0 {
			b.closeImplied(0)
		}
	case atom.Input:
		b.close(b.inScope(atom.Select))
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
			b.closeParagraph()
		}
		b.insert(t).mode = inTable
	case atom.Form:
		if b.templates > 0 {
			b.decline(formInTemplate)
		} else if b.form == 0 {
			b.closeParagraph()
			b.form = b.insert(t).node
		}
	case atom.Button, atom.Select:
		outer := b.inScope(t.atom)
		if b.close(outer); outer < 0 || t.atom == atom.Button {
			b.reopenFormatting()
			b.insert(t)
		}
	case atom.Option, atom.Optgroup:
		switch inSelect := b.inScope(atom.Select) >= 0; {
		case inSelect && t.atom == atom.Option:
			b.closeImplied(atom.Optgroup)
		case inSelect:
			b.closeImplied(0)
		case b.current().atom == atom.Option:
			b.pop()
		}
		b.reopenFormatting()
		b.insert(t)
	case atom.Rb, atom.Rtc, atom.Rp, atom.Rt:
		if inRuby := b.inScope(atom.Ruby) >= 0; inRuby && (t.atom == atom.Rp || t.atom == atom.Rt) {
			b.closeImplied(atom.Rtc)
		} else if inRuby {
			b.closeImplied(0)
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
		b.close(b.inScope(t.atom))
	case t.kind == paragraph:
		if !b.current().inP {
			b.imply("p")
		}
		b.closeParagraph()
	case t.kind == item, t.kind == heading:
		b.endOfKind(t.kind)
	case t.kind == embedding:
		if i := b.inScope(t.atom); i >= 0 {
			b.close(i)
			b.clearFormatting()
		}
	case t.atom == atom.Body, t.atom == atom.Html:
		if b.inScope(atom.Body) >= 0 {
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

// endOfKind closes the innermost heading of any rank, or the item of the innermost list.
func (b *builder) endOfKind(k kind) {
	for i := len(b.open) - 1; i > 0; i-- {
		if e := b.open[i].element; e.kind == k {
			b.close(i)
			return
		} else if e.traits&boundary != 0 || k == item && (e.atom == atom.Ul || e.atom == atom.Ol) {
			return
		}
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
			b.close(i)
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
	if i := b.inScope(atom.Form); i >= 0 && b.open[i].node == b.form {
		b.closeImplied(0)
		b.open = append(b.open[:i], b.open[i+1:]...)
	}
	b.form = 0
}
