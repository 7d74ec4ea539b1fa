package selector

import (
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// IconClasses returns the classes of the icon that an element begins with. An icon does the work of a label.
func IconClasses(n *html.Node) []string {
	for child := range n.ChildNodes() {
		if child.Type != html.ElementNode {
			continue
		}
		if child.DataAtom == atom.Svg || child.FirstChild == nil && (child.DataAtom == atom.I || child.DataAtom == atom.Span) {
			return Classes(child)
		}
		break
	}
	return nil
}

// byIcon selects an element by the classes that its icon has, and those of its siblings have not.
func byIcon(n *html.Node) (all []Path) {
	const costIcon = 1.2
	own := IconClasses(n)
	if len(own) == 0 {
		return nil
	}
	for s := range n.Parent.ChildNodes() {
		if s != n {
			theirs := IconClasses(s)
			own = slices.DeleteFunc(own, func(class string) bool { return slices.Contains(theirs, class) })
		}
	}
	for _, class := range slices.Backward(own) { // the general class comes first, as in "fa fa-phone"
		if identifier().MatchString(class) {
			all = append(all, Path{tagOf(n) + ":has(." + class + ")", costIcon + 0.1*float64(len(all))})
		}
	}
	return all
}
