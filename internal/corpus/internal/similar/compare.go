package similar

import "slices"

// passageWords is the shortest run of words that counts as shared.
const passageWords = 5

// The share of each of two texts that must be in the other.
const (
	// copyShare makes them near copies, if their titles agree.
	copyShare = 0.8
	// retitledShare makes them near copies under different titles. The pages of one template
	// share much of their text too.
	retitledShare = 0.9
	// versionShare makes them versions of one page, if one of them says so.
	versionShare = 0.5
)

// Texts with different titles are about different products, days or versions beyond these.
const (
	// maxOwnNumbers is how many numbers each may have that the other lacks.
	maxOwnNumbers = 1
	// minNumberedTitle is the length from which a number in a title is a model or a date, not a page's ID.
	minNumberedTitle = 5
	// subjectRatio is how many times as often one may use a word of its title as the other does.
	subjectRatio = 3
)

// passages returns the set of the text's runs of passageWords words.
func (t *Text) passages() map[uint64]struct{} {
	if t.index == nil {
		t.index = make(map[uint64]struct{}, len(t.words))
		for _, hash := range t.words.shingles(passageWords) {
			t.index[hash] = struct{}{}
		}
	}
	return t.index
}

// shareIn returns the share of the words that are in a passage which t has too.
func (w words) shareIn(t *Text) float64 {
	passages := t.passages()
	var shared, end int
	for i, hash := range w.shingles(passageWords) {
		if _, ok := passages[hash]; ok {
			shared += i + passageWords - max(i, end)
			end = i + passageWords
		}
	}
	return float64(shared) / float64(max(len(w), 1))
}

// overlap returns the smaller of the shares that each text has of the other.
func overlap(a, b *Text) float64 { return min(a.words.shareIn(b), b.words.shareIn(a)) }

// differInSubject tells the pages of one template from a copy under another title.
func differInSubject(a, b *Text) bool {
	numbered := min(len(a.title), len(b.title)) >= minNumberedTitle && numbersApart(a.title, b.title) > 0
	return numbered || hasOwnSubject(a, b) || hasOwnSubject(b, a) || numbersApart(a.words, b.words) > maxOwnNumbers
}

// hasOwnSubject reports whether a word of a's title recurs in a's text, and is rare in b's.
func hasOwnSubject(a, b *Text) bool {
	return slices.ContainsFunc(a.title, func(word uint64) bool {
		n := a.count(word)
		return n > 1 && n > subjectRatio*b.count(word)
	})
}

func (t *Text) count(word uint64) int { return t.headline.count(word) + t.words.count(word) }

// numbersApart returns how many words with a digit each text has, at least, that the other lacks.
func numbersApart(a, b words) int { return min(ownNumbers(a, b), ownNumbers(b, a)) }

func ownNumbers(a, b words) int {
	own := map[uint64]bool{}
	for _, word := range a {
		if word%2 == 1 {
			own[word] = true
		}
	}
	for _, word := range b {
		delete(own, word)
	}
	return len(own)
}

// sameTitle reports whether one title is in the other, as it is with a site's name added.
func sameTitle(a, b *Text) bool { return a.title.within(b.title) || b.title.within(a.title) }

// Copies reports whether two texts are equal or nearly equal.
func Copies(a, b *Text) bool {
	switch {
	case a.HasExact() && a.Exact == b.Exact:
		return true
	case !a.comparable || !b.comparable:
		return false
	case sameTitle(a, b):
		extended := len(a.title) != len(b.title) && (hasOwnSubject(a, b) || hasOwnSubject(b, a))
		return !extended && overlap(a, b) >= copyShare && !differInFigures(a, b)
	}
	return overlap(a, b) >= retitledShare && !differInSubject(a, b) && !differInFigures(a, b)
}

// Versions reports whether two texts could be versions of one page, such as its print view.
func Versions(a, b *Text) bool { return sameTitle(a, b) && overlap(a, b) >= versionShare }

// MostlyFrom reports whether at least half of a text is in another.
func MostlyFrom(text, other string) bool {
	other, _ = clip(other)
	own, source := wordsOf(text), &Text{words: wordsOf(other)}
	return own.within(source.words) || own.shareIn(source) >= versionShare
}

// HasExact reports whether the text says enough to be a copy.
func (t *Text) HasExact() bool { return t.Exact != [16]byte{} }
