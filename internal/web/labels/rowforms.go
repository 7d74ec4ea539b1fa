package labels

// rowForms counts how neighbouring rows are built. That decides whether the second element in
// <div><p>Phone:</p><p>Contact us</p></div> is a value: it is not if the other rows have
// their values inside the label's element, as <p>Name: Li</p> does.
type rowForms map[rowForm]int

// A rowForm is the elements of one style in the rows of a list. Its count is that of those
// with a label and its value, less those with only a label and a look-alike after it.
type rowForm struct {
	list        *box
	kind, first string // of the element, and of its first child
}

func formOf(list, element *box) rowForm {
	return rowForm{list, element.kind(), element.children[0].kind()}
}

// addWhole counts a box that holds a label and its value. It may be a row, or be in one.
func (f rowForms) addWhole(holder *box) {
	if holder.isText() {
		holder = holder.parent
	}
	if holder == nil {
		return
	}
	row := outermost(holder)
	f[formOf(row.parent, holder)]++
	if row.parent != nil {
		f[formOf(outermost(row.parent).parent, holder)]++
	}
}

// addSplit counts the host of a label that has no value on its line.
func (f rowForms) addSplit(host *box) {
	if form, ok := splitForm(host); ok {
		f[form]--
	}
}

// speakAgainst reports whether the look-alike after a label's host is not its value.
func (f rowForms) speakAgainst(host *box) bool {
	form, ok := splitForm(host)
	return ok && f[form] >= 0
}

// splitForm returns the form of a host that is the first of two elements that look the same.
func splitForm(host *box) (rowForm, bool) {
	if host == nil || host.isText() || host.parent == nil || firstOfTwo(host.parent) != host || host.next().kind() != host.kind() {
		return rowForm{}, false
	}
	return formOf(outermost(host.parent).parent, host), true
}
