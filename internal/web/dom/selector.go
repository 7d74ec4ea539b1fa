package dom

// A Selector yields what it matches from a node, in document order, until yield
// returns false. It may be called concurrently for different trees. [CSS] and [XPath] make one.
type Selector func(from Node, yield func(Node) bool)

// All returns every match.
func (s Selector) All(from Node) (found []Node) {
	s(from, func(n Node) bool {
		found = append(found, n)
		return true
	})
	return found
}

// MustCSS is CSS for a selector that is part of the program.
func MustCSS(source string) Selector {
	selector, err := CSS(source)
	if err != nil {
		panic(err)
	}
	return selector
}
