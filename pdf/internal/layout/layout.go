// Package layout turns the positioned characters of a PDF's pages into paragraphs and headings.
package layout

import (
	"maps"
	"math"
	"slices"
)

// A Box is a rectangle on a page, in points. Y grows upwards.
type Box struct{ Left, Bottom, Right, Top float64 }

// A Gap is what separates a character from the one before.
type Gap uint8

// The kinds of gap.
const (
	NoGap      Gap = iota
	BreakGap       // they were drawn separately, and may be apart
	ImpliedGap     // the characters are apart, but the file has no space
	SpaceGap       // the file has a space
)

// A Char is a visible character.
type Char struct {
	Rune rune
	Gap  Gap
	Box  Box     // as high as its font, and as wide as its advance
	Size float64 // of its font, in points
}

// A Block is a paragraph or a heading.
type Block struct {
	Text  string
	Level int // 1 for the largest heading, and 0 for a paragraph
	Page  int // where it starts, from 0
}

// A Document collects pages. The zero value is empty.
type Document struct{ pages [][]line }

// AddPage adds the next page. Its characters are in the order in which the file draws them.
func (d *Document) AddPage(page Box, chars []Char) {
	lines := findLines(withoutRuby(chars))
	sortColumns(lines)
	markMargins(lines, page)
	for i := range lines {
		lines[i].page = len(d.pages)
		lines[i].room = roomAfter(lines, i)
	}
	d.pages = append(d.pages, lines)
}

// Blocks returns the text of all pages, without their running headers and page numbers.
func (d *Document) Blocks() []Block {
	lines := slices.Concat(d.pages...)
	bodySize := usualSize(lines)
	lines = withoutRunningLines(lines, len(d.pages), bodySize)
	paragraphs := findParagraphs(lines)
	levels := headingLevels(paragraphs, bodySize)
	joiner := newJoiner(lines)

	var blocks []Block
	for _, p := range paragraphs {
		block := Block{Text: joiner.join(p), Page: p[0].page}
		if isHeading(p, bodySize) {
			block.Level = levels[p[0].size]
		}
		if block.Text != "" {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// usualSize returns the font size of most of the text.
func usualSize(lines []line) float64 {
	lengths := map[float64]int{}
	for _, l := range lines {
		lengths[l.size] += len(l.text)
	}
	return commonest(lengths)
}

// commonest returns the smallest of the keys with the highest count, or 0.
func commonest(counts map[float64]int) (found float64) {
	most := 0
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		if counts[value] > most {
			found, most = value, counts[value]
		}
	}
	return found
}

func isHeading(p []line, bodySize float64) bool {
	return len(p) <= 3 && p[0].size >= 1.15*bodySize && !endsSentence(p[len(p)-1].text, ".。") && hasLetter(p[0].text)
}

// headingLevels gives each font size of the headings a level.
func headingLevels(paragraphs [][]line, bodySize float64) map[float64]int {
	const deepest = 6
	levels := map[float64]int{}
	for _, p := range paragraphs {
		if isHeading(p, bodySize) {
			levels[p[0].size] = 0
		}
	}
	for i, size := range slices.Sorted(maps.Keys(levels)) {
		levels[size] = min(len(levels)-i, deepest)
	}
	return levels
}

func roundTo(value, step float64) float64 { return math.Round(value/step) * step }
