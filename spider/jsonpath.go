package spider

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/theory/jsonpath/spec"
)

// find yields the values that the path selects.
func (p *jsonPath) find(pg *page, root any, yield func(any) bool) {
	value, segments := root, p.path.Query().Segments()
	if !p.unordered {
		selectInOrder(value, segments, yield)
		return
	}
	for len(segments) > 0 && namesOneMember(segments[0]) {
		found := segments[0].Select(opened(value), nil)
		if len(found) == 0 {
			return
		}
		value, segments = memberValue(found[0]), segments[1:]
	}
	routes := make([]int, len(segments)+1)
	routes[0] = 1
	walk := pathWalk{page: pg, segments: segments, yield: yield}
	if p.readsRoot {
		walk.root = pg.limiter.complete(root)
	}
	walk.visit(value, routes)
}

// selectInOrder evaluates segments that have only names, indexes and slices. It reports
// false once yield has.
func selectInOrder(value any, segments []*spec.Segment, yield func(any) bool) bool {
	if len(segments) == 0 {
		return yield(value)
	}
	for _, member := range segments[0].Select(opened(value), nil) {
		if !selectInOrder(memberValue(member), segments[1:], yield) {
			return false
		}
	}
	return true
}

func namesOneMember(segment *spec.Segment) bool {
	_, isName := segment.Selectors()[0].(spec.Name)
	return isName && len(segment.Selectors()) == 1 && !segment.IsDescendant()
}

// pathWalk evaluates a path in one pass, with array elements in order and object members
// by name. It keeps no list of results, which for "$..*..*" is many times the document.
type pathWalk struct {
	page     *page
	root     any // nil unless a filter needs it
	segments []*spec.Segment
	yield    func(any) bool
}

// visit yields the results in a value. routes[i] is in how many ways the first i segments
// lead to the value. It reports false once yield has.
func (w *pathWalk) visit(value any, routes []int) bool {
	last := len(w.segments)
	for range routes[last] {
		if !w.yield(value) {
			return false
		}
	}
	if !slices.ContainsFunc(routes[:last], func(n int) bool { return n > 0 }) {
		return true
	}
	if elements, length, ok := elementsOf(value); ok {
		return w.visitArray(elements, length, routes)
	}
	if object, ok := opened(value).(map[string]any); ok {
		return w.visitObject(object, routes)
	}
	return true
}

func (w *pathWalk) visitArray(elements iter.Seq[any], length int, routes []int) bool {
	next := make([]int, len(routes))
	var index int
	for element := range elements {
		if !w.enter(member{value: element, index: index, length: length}, routes, next) {
			return false
		}
		index++
	}
	return true
}

func (w *pathWalk) visitObject(object map[string]any, routes []int) bool {
	next := make([]int, len(routes))
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if !w.enter(member{value: object[name], name: name}, routes, next) {
			return false
		}
	}
	return true
}

// A member is an element of an array of some length, or else a member of an object.
type member struct {
	value         any
	name          string
	index, length int
}

// enter visits a member, given the routes to its parent. It overwrites next.
func (w *pathWalk) enter(m member, routes, next []int) bool {
	w.page.work.Check()
	clear(next)
	m.value = memberValue(m.value)
	for i, segment := range w.segments {
		if routes[i] == 0 {
			continue
		}
		if segment.IsDescendant() {
			next[i] = addCapped(next[i], routes[i])
		}
		for _, selector := range segment.Selectors() {
			if w.selects(selector, m) {
				next[i+1] = addCapped(next[i+1], routes[i])
			}
		}
	}
	return w.visit(m.value, next)
}

// addCapped adds counts. The cap is above every limit on matches.
func addCapped(a, b int) int { return min(a+b, math.MaxInt/2) }

func (w *pathWalk) selects(selector spec.Selector, m member) bool {
	inArray := m.length > 0
	switch selector := selector.(type) {
	case spec.Name:
		return !inArray && string(selector) == m.name
	case spec.Index:
		return inArray && (int(selector) == m.index || int(selector) == m.index-m.length)
	case spec.SliceSelector:
		lower, upper := selector.Bounds(m.length)
		if step := selector.Step(); step < 0 {
			return lower < m.index && m.index <= upper && (upper-m.index)%step == 0
		}
		return lower <= m.index && m.index < upper && (m.index-lower)%selector.Step() == 0
	case *spec.FilterSelector:
		return selector.Eval(w.page.limiter.complete(m.value), w.root)
	}
	return true // the wildcard
}
