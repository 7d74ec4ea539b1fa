package testsite

import (
	"math/rand/v2"
	"strings"
)

// Prose returns sentences of made-up words. Two seeds give texts with no passage in common.
func Prose(seed, words int) string {
	const consonants, vowels = "bdfgklmnprstvz", "aeiou"
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	var text strings.Builder
	for i := range words {
		for range 1 + random.IntN(3) {
			text.WriteByte(consonants[random.IntN(len(consonants))])
			text.WriteByte(vowels[random.IntN(len(vowels))])
		}
		if i%12 == 11 || i == words-1 {
			text.WriteByte('.')
		}
		text.WriteByte(' ')
	}
	return strings.TrimSpace(text.String())
}

// ChineseProse is Prose in Chinese characters, with no spaces.
func ChineseProse(seed, characters int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	var text strings.Builder
	for i := range characters {
		text.WriteRune('一' + random.Int32N(2000))
		if i%20 == 19 || i == characters-1 {
			text.WriteRune('。')
		}
	}
	return text.String()
}
