package dedupe

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/trawl/trawl/internal/corpus/internal/similar"
)

// The main content of many lists lacks the links to their posts, and a print view never has
// them. The posts are then found by their openings. With no link as evidence, every line of
// the list must be in one of them.

const (
	// minPosts is how many posts such a list must repeat. With one, it may be the original.
	minPosts = 2
	// maxPosts bounds the work for one list.
	maxPosts = 200
	// maxSameOpening is how many items may have an opening that finds a post. More are a
	// sign of a template's text.
	maxSameOpening = 12
)

// unlinkedListVerdict applies the second rule without the help of links.
func (x *Index) unlinkedListVerdict(r *record) verdict {
	posts := x.repeatedPosts(r)
	if slices.ContainsFunc(posts, (*record).isPending) {
		x.queue.add(r.id)
	}
	if !canReplace(posts, r) {
		return verdict{}
	}
	return verdict{Kind: List, Of: posts[0].id[:]}
}

// hasStaleListVerdict reports whether an item may have become a list without links, or may be
// none any more, because other items have changed.
func (x *Index) hasStaleListVerdict(r *record) bool {
	if r.ListLike || !r.Indexed && r.Kind != List {
		return false
	}
	posts := x.repeatedPosts(r)
	return slices.ContainsFunc(posts, (*record).isPending) || canReplace(posts, r) != (r.Kind == List)
}

// canReplace reports whether the whole text of the posts stays if a list is dropped. A part of
// a near copy may be in the list only.
func canReplace(posts []*record, list *record) bool {
	return len(posts) > 0 && !slices.ContainsFunc(posts, func(post *record) bool {
		return post.isPending() || post.Kind == Near && !bytes.Equal(post.Of, list.id[:])
	})
}

// repeatedPosts returns the posts that have all the lines of an item between them, or nil.
func (x *Index) repeatedPosts(r *record) []*record {
	lines := x.text(r).Lines()
	openings := x.knownOpenings(lineOpenings(lines))
	if len(openings) < minPosts || len(openings) > maxPosts {
		return nil
	}
	search := postSearch{index: x, list: r, listOpenings: len(openings)}
	search.add(openings)
	for _, line := range lines {
		if !search.finds(line) {
			return nil
		}
	}
	if slices.ContainsFunc(search.posts, func(post *record) bool { return x.hasAll(post, lines) }) {
		return nil // it is a part of one page, and may be the original
	}
	return search.posts
}

func (x *Index) hasAll(post *record, lines []similar.Line) bool {
	text := x.text(post)
	return !slices.ContainsFunc(lines, func(line similar.Line) bool { return !line.In(text) })
}

func lineOpenings(lines []similar.Line) (openings [][]byte) {
	for _, line := range lines {
		if opening := line.Opening(); opening != nil {
			openings = append(openings, opening)
		}
	}
	return openings
}

// knownOpenings returns the key of each of the openings that a few items have, once.
func (x *Index) knownOpenings(openings [][]byte) (known []string) {
	var keys []string
	for _, opening := range openings {
		keys = append(keys, openingKey(opening))
	}
	x.tx.Prefetch(keys)
	for _, key := range keys {
		if n := x.tx.Set(key).Len(); n > 0 && n <= maxSameOpening && !slices.Contains(known, key) {
			known = append(known, key)
		}
	}
	return known
}

// postSearch finds the posts that one list repeats. A post has fewer known openings in its text
// than the list. So no two items are dropped for each other.
type postSearch struct {
	index        *Index
	list         *record
	listOpenings int
	posts        []*record
	current      int // the post that had the last line, and is tried first
}

// finds reports whether a post has a line.
func (s *postSearch) finds(line similar.Line) bool {
	if s.hasFound(line) {
		return true
	}
	s.add(s.index.knownOpenings(line.InnerOpenings()))
	return s.hasFound(line)
}

// hasFound reports whether one of the posts so far has a line.
func (s *postSearch) hasFound(line similar.Line) bool {
	for range s.posts {
		if line.In(s.index.text(s.posts[s.current])) {
			return true
		}
		s.current = (s.current + 1) % len(s.posts)
	}
	return false
}

// add adds the post with each opening.
func (s *postSearch) add(keys []string) {
	for _, key := range keys {
		post := s.postAt(key)
		if post == nil || len(s.posts) == maxPosts {
			continue
		}
		if !slices.ContainsFunc(s.posts, func(other *record) bool { return other.id == post.id }) {
			s.posts = append(s.posts, post)
		}
	}
}

// postAt returns the item with an opening that is least like a list, or nil. Each list that
// starts with a post has that post's opening too.
func (s *postSearch) postAt(key string) (post *record) {
	x, fewest := s.index, s.listOpenings
	for _, r := range loadRecords(x.tx, x.tx.Set(key).All()) {
		if r.id == s.list.id || r.Type != s.list.Type {
			continue
		}
		n := len(x.knownOpenings(lineOpenings(x.text(r).Lines())))
		if n < s.listOpenings && (post == nil || cmp.Or(cmp.Compare(n, fewest), compareRank(r, post)) < 0) {
			post, fewest = r, n
		}
	}
	return post
}
