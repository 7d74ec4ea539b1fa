package dom

import (
	"slices"

	"golang.org/x/net/html/atom"
)

// An opened element also holds what the standard looks down the stack for.
type opened struct {
	*element
	node nodeID
	mode mode // while it is the current node
	inP  bool // a <p> is in button scope
}

// An openStack is the document, and the stack of open elements.
type openStack []opened

func (s openStack) current() *opened { return &s[len(s)-1] }

func (s *openStack) pop() { *s = (*s)[:len(*s)-1] }

// close pops the element at depth i, with all that is open in it. It does nothing for -1.
func (s *openStack) close(i int) {
	if i >= 0 {
		*s = (*s)[:i]
	}
}

// inScope returns the depth of the innermost open element of a name that no
// boundary hides, or -1.
func (s openStack) inScope(name atom.Atom) int {
	for i := len(s) - 1; i > 0; i-- {
		if e := s[i].element; e.atom == name {
			return i
		} else if e.traits&boundary != 0 {
			break
		}
	}
	return -1
}

func (s openStack) depthOf(n nodeID) int {
	i := len(s) - 1
	for i >= 0 && s[i].node != n {
		i--
	}
	return i
}

// inTable returns the depth of the innermost table, or of its open part of a name, or -1.
func (s openStack) inTable(name atom.Atom) int {
	for i := len(s) - 1; i > 0; i-- {
		if at := s[i].atom; at == name {
			return i
		} else if at == atom.Table {
			break
		}
	}
	return -1
}

func (s *openStack) closeParagraph() {
	if s.current().inP {
		s.close(s.inScope(atom.P))
	}
}

// closeImplied closes the elements that need no end tag, but for those of one name.
func (s *openStack) closeImplied(except atom.Atom) {
	for s.current().traits&implied != 0 && s.current().atom != except {
		s.pop()
	}
}

// closeItem closes the list item, term or definition that a new one follows.
func (s *openStack) closeItem(k kind) {
	for i := len(*s) - 1; i > 0; i-- {
		if e := (*s)[i].element; e.kind == k {
			s.close(i)
			return
		} else if e.traits&special != 0 && e.atom != atom.Div && e.atom != atom.P && e.atom != atom.Address {
			return
		}
	}
}

// endOfKind closes the innermost heading of any rank, or the item of the innermost list.
func (s *openStack) endOfKind(k kind) {
	for i := len(*s) - 1; i > 0; i-- {
		if e := (*s)[i].element; e.kind == k {
			s.close(i)
			return
		} else if e.traits&boundary != 0 || k == item && (e.atom == atom.Ul || e.atom == atom.Ol) {
			return
		}
	}
}

// remove takes out the element at depth i. What is open in it stays open.
func (s *openStack) remove(i int) { *s = slices.Delete(*s, i, i+1) }
