package spiderfile

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/trawl/trawl/internal/learn/rule"
)

// Set returns the file with another rule at a path that exists. In a map it changes only
// the entries that differ. If the rule has an anchor, its aliases change with it. If it comes
// from an alias, only this use changes.
func (f *File) Set(path Path, ways Ways) (*File, error) {
	edited, err := f.unshare(path)
	if err == nil {
		edited, err = edited.set(path, ways)
	}
	if err != nil {
		return nil, err
	}
	if !edited.At(path).Ways().Equal(ways) {
		return nil, fmt.Errorf("line %d cannot be edited in place", f.At(path).Line())
	}
	return edited, nil
}

// unshare makes the path end at a value that is written in that place. It turns an
// alias on the way into a merge, and writes out an entry that a merge has brought in.
func (f *File) unshare(path Path) (_ *File, err error) {
	for i, step := range path {
		n := f.At(path[:i]).written
		key, isKey := step.(string)
		switch {
		case n.Kind == yaml.AliasNode && n.Alias.Kind == yaml.SequenceNode:
			return nil, ErrShared
		case n.Kind == yaml.AliasNode && isKey:
			f, err = f.splice(f.start(n), f.end(n), "{<<: *"+n.Value+"}")
		}
		if err != nil {
			return nil, err
		}
		n = f.At(path[:i]).written
		if !isKey || slices.ContainsFunc(ownPairs(n), hasKey(key)) {
			continue
		}
		// The order of fields is that of the output, so the later ones are written out too.
		keys := Node{n}.Keys()
		for _, later := range keys[slices.Index(keys, key):] {
			n = f.At(path[:i]).written
			own := ownPairs(n)
			if slices.ContainsFunc(own, hasKey(later)) {
				break
			}
			f, err = f.insert(n, own[max(0, slices.IndexFunc(own, hasKey(previous(keys, later, key))))], Entry{later, Node{n}.get(later).String()})
			if err != nil {
				return nil, err
			}
		}
	}
	return f, nil
}

// previous returns the key before one, or "<<" if that one is the first.
func previous(keys []string, key, first string) string {
	if key == first {
		return "<<"
	}
	return keys[slices.Index(keys, key)-1]
}

func (f *File) set(path Path, ways Ways) (_ *File, err error) {
	n := f.At(path).written
	if len(ways) != 1 || len(ways[0]) == 0 || len(ownPairs(n)) == 0 || slices.ContainsFunc(ownPairs(n), hasKey("<<")) {
		return f.replace(n, ways.String())
	}
	for range 2 * (len(ways[0]) + len(n.Content)) {
		if f.At(path).Ways().Equal(ways) {
			break
		}
		f, err = f.editEntry(f.At(path).written, ways[0])
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

// editEntry makes one change that brings a map closer to a way.
func (f *File) editEntry(n *yaml.Node, way Way) (*File, error) {
	pairs := ownPairs(n)
	missing := way.Without(Node{n}.Keys()...)
	for i, p := range pairs {
		switch wanted := way.Only(p.key.Value); {
		case len(wanted) == 0 && len(missing) > 0:
			return f.splice(f.start(p.key), f.end(p.key), missing[0].Key)
		case len(wanted) == 0:
			return f.remove(n, i)
		case !(Node{p.value}).equal(Value(wanted[0].Value)):
			return f.replace(p.value, wanted[0].Value)
		}
	}
	return f.insert(n, pairs[0], missing[0])
}

func (f *File) replace(n *yaml.Node, text string) (*File, error) {
	start := f.start(n)
	if n.Kind == yaml.SequenceNode && n.Style&yaml.FlowStyle == 0 {
		text = "  " + text // a list may be indented no further than its key
	}
	return f.splice(start, f.end(n), text)
}

func (f *File) insert(n *yaml.Node, after pair, e Entry) (*File, error) {
	entry, end := rule.Key(e.Key)+": "+e.Value, f.end(after.value)
	if n.Style&yaml.FlowStyle != 0 {
		return f.splice(end, end, ", "+entry)
	}
	end = f.endOfLine(end)
	return f.splice(end, end, f.newlineAt(f.start(after.key))+entry)
}

// remove deletes one of a map's entries, which is not its only one.
func (f *File) remove(n *yaml.Node, index int) (*File, error) {
	pairs := ownPairs(n)
	start, end := f.start(pairs[index].key), f.end(pairs[index].value)
	isFlow := n.Style&yaml.FlowStyle != 0
	switch {
	case index == 0 && (isFlow || strings.TrimSpace(f.text[f.startOfLine(start):start]) != ""):
		return f.splice(start, f.start(pairs[1].key), "")
	case isFlow:
		return f.splice(f.end(pairs[index-1].value), end, "")
	}
	rest := f.text[end:f.endOfLine(end)]
	if strings.TrimSpace(rest) != "" {
		return f.splice(start, end+strings.IndexByte(rest, '#'), "")
	}
	return f.splice(f.startOfLine(start)-len(f.newline), end+len(rest), "")
}

// splice replaces a part of the text. The comments in that part are put before the new text.
func (f *File) splice(start, end int, text string) (*File, error) {
	var kept strings.Builder
	for _, c := range f.comments(f.root, start, end) {
		if kept.Len() == 0 && start > 0 && f.text[start-1] != ' ' {
			kept.WriteByte(' ')
		}
		kept.WriteString(c + f.newlineAt(start))
	}
	return parse(f.text[:start]+kept.String()+text+f.text[end:], f.encoding)
}
