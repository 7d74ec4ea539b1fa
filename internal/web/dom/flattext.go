package dom

import "golang.org/x/net/html/atom"

// hasOnlyText reports whether a node has no children other than text.
func (t *flatTree) hasOnlyText(id nodeID) bool {
	for i := int(id) + 1; i < len(t.nodes) && t.nodes[i].parent == id; i++ {
		if !t.nodes[i].name.isText() {
			return false
		}
	}
	return true
}

func (t *flatTree) rawText(id nodeID) string {
	if _, a := t.name(&t.nodes[id]); a == atom.Br {
		return "\n"
	}
	text, _ := t.appendText(nil, id, false)
	return frozen(text)
}

// appendText appends the text in a node, and returns the first node after its descendants.
// With words, it separates them as [Node.Text] does, and otherwise as [Node.RawText].
func (t *flatTree) appendText(text []byte, id nodeID, words bool) (_ []byte, next nodeID) {
	for next = id + 1; int(next) < len(t.nodes) && t.nodes[next].parent == id; {
		child := &t.nodes[next]
		if child.name < unknownName {
			text = t.appendContent(text, child)
			next++
			continue
		}
		name, a := t.name(child)
		if a == atom.Script || a == atom.Style {
			next = t.after(next)
			continue
		}
		separates := words && separatesWords(a, name, namespaceOf(child))
		if separates {
			text = append(text, ' ')
		} else if !words && a == atom.Br {
			text = append(text, '\n')
		}
		text, next = t.appendText(text, next, words)
		if separates {
			text = append(text, ' ')
		}
	}
	return text, next
}

// after returns the first node after the descendants of one.
func (t *flatTree) after(id nodeID) nodeID {
	next := id + 1
	for int(next) < len(t.nodes) && t.nodes[next].parent >= id {
		next++
	}
	return next
}

// appendContent appends what a text node holds, and nothing for other nodes.
func (t *flatTree) appendContent(text []byte, n *flatNode) []byte {
	switch n.name {
	case textName:
		return appendDecoded(text, t.text(n.span))
	case rawTextName:
		return append(text, t.text(n.span)...)
	}
	return text
}
