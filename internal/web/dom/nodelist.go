package dom

import "slices"

// A nodeList is the nodes of a tree that is being built. The children of each are in their order.
type nodeList []flatNode

func (l *nodeList) add(n flatNode) nodeID {
	*l = append(*l, n)
	return nodeID(len(*l) - 1)
}

func (l *nodeList) addText(from, to int, parent nodeID) {
	if from < to {
		l.add(flatNode{span: spanOf(from, to), parent: parent, name: textName})
	}
}

// hasChild is for an element that has not been moved.
func (l nodeList) hasChild(id nodeID) bool {
	return slices.ContainsFunc(l[id+1:], func(n flatNode) bool { return n.parent == id })
}
