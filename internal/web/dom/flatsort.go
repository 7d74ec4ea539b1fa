package dom

import "golang.org/x/net/html"

// sort puts the nodes in document order, given that the children of each are in theirs.
func (t *flatTree) sort() {
	firstChild, nextSibling := make([]nodeID, len(t.nodes)), make([]nodeID, len(t.nodes))
	for id := nodeID(len(t.nodes) - 1); id > 0; id-- {
		parent := t.nodes[id].parent
		nextSibling[id], firstChild[parent] = firstChild[parent], id
	}
	sorted := make([]flatNode, 0, len(t.nodes))
	merged := map[nodeID][]html.Attribute{}
	var add func(id, parent nodeID)
	add = func(id, parent nodeID) {
		place := nodeID(len(sorted))
		sorted = append(sorted, t.nodes[id])
		sorted[place].parent = parent
		if attrs := t.merged[id]; attrs != nil {
			merged[place] = attrs
		}
		for child := firstChild[id]; child != 0; child = nextSibling[child] {
			add(child, place)
		}
	}
	add(0, noNode)
	t.nodes = append(t.nodes[:0], sorted...)
	if t.merged != nil {
		t.merged = merged
	}
}
