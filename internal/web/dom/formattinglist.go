package dom

import "slices"

type formatted struct {
	node nodeID // 0 for a marker
	*element
	attrs string // see attrsKey
}

// A formattingList is the list of active formatting elements.
type formattingList []formatted

// mark adds a marker, at the start of a cell, caption, object or template.
func (l *formattingList) mark() { *l = append(*l, formatted{}) }

// clearToMarker removes the last marker, and all that follows it.
func (l *formattingList) clearToMarker() {
	i := len(*l) - 1
	for i > 0 && (*l)[i].node != 0 {
		i--
	}
	*l = (*l)[:max(i, 0)]
}

func (l *formattingList) remove(i int) { *l = slices.Delete(*l, i, i+1) }

// last returns the place of the last element of a name since the marker, or -1.
func (l formattingList) last(e *element) int {
	for i := len(l) - 1; i >= 0 && l[i].node != 0; i-- {
		if l[i].element == e {
			return i
		}
	}
	return -1
}

// index returns the place of a node, or -1.
func (l formattingList) index(n nodeID) int {
	return slices.IndexFunc(l, func(f formatted) bool { return f.node == n })
}

// mustReopen reports whether a block's end has closed the list's last element.
func (l formattingList) mustReopen(open openStack) bool {
	last := len(l) - 1
	return last >= 0 && l[last].node != 0 && open.depthOf(l[last].node) < 0
}

// endLast removes a node if it is the last, and the one before it need not be opened again.
func (l *formattingList) endLast(n nodeID, open openStack) bool {
	last := len(*l) - 1
	if last < 0 || (*l)[last].node != n || (*l)[:last].mustReopen(open) {
		return false
	}
	*l = (*l)[:last]
	return true
}
