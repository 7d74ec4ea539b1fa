package charset

import (
	"math"
	"sync"
	"unicode"
	"unicode/utf8"
)

// sampleSize is how much of a page's text decides its encoding.
const sampleSize = 2048

// detect returns the encoding in which text reads most like a language. Each
// candidate decodes a sample and is charged, in bits, for how surprising each
// character is; the cheapest wins. Unlike counting valid sequences, this can tell
// GBK from Big5 or EUC-KR by a title of a few characters.
func detect(text []byte) string {
	sample := sampleOf(text)
	if mostlyUTF8(sample) {
		return utf8Name
	}
	best, least := western, math.MaxInt
	for _, m := range models() {
		decoded, _ := decoder(m.encoding).Bytes(sample)
		if cost := m.cost(decoded); cost < least {
			best, least = m.encoding, cost
		}
	}
	return best
}

// sampleOf returns the runs of bytes that are not ASCII, with a byte before each and
// two after. It never ends within a character of any encoding.
func sampleOf(text []byte) []byte {
	sample := make([]byte, 0, 2*sampleSize)
	for len(sample) < sampleSize {
		start := asciiPrefix(text)
		if start == len(text) {
			break
		}
		end := start
		for ascii := 0; end < len(text) && ascii < 2 && end-start < sampleSize; end++ {
			if ascii++; text[end] >= utf8.RuneSelf {
				ascii = 0
			}
		}
		sample = append(sample, text[max(0, start-1):end]...)
		text = text[end:]
	}
	return sample
}

// mostlyUTF8 allows for the odd character that a site has cut in half.
func mostlyUTF8(sample []byte) bool {
	var good, bad int
	for len(sample) > 0 {
		r, size := utf8.DecodeRune(sample)
		if size > 1 {
			good += size - 1
		} else if r == utf8.RuneError {
			bad++
		}
		sample = sample[size:]
	}
	return good >= 3*bad
}

// model is what a language's characters cost in one encoding.
type model struct {
	language
	bits [1 << 16]uint8 // by character
}

// What characters and their neighbours cost, in bits.
const (
	asciiBits      = 5
	invalidBits    = 40
	rareBits       = 22
	secondTierBits = 19
	firstTierBits  = 13
	symbolBits     = 14
	frequentBits   = 8
	oddCaseBits    = 8 // a capital after a small letter
)

func (m *model) cost(text []byte) int {
	total, last := m.prior, ' '
	for _, r := range string(text) {
		switch {
		case r < utf8.RuneSelf:
			total += asciiBits
		case int(r) < len(m.bits):
			total += int(m.bits[r])
		default:
			total += rareBits
		}
		if (isWide(r) || isWide(last)) && unicode.IsLetter(r) && unicode.IsLetter(last) {
			total += m.joint(last, r)
		}
		if r == ' ' && m.tiers != nil && !m.spaced && isWide(last) {
			total += 3
		}
		last = r
	}
	return total
}

// joint is the cost of two letters side by side, of which one at least is not ASCII.
func (m *model) joint(a, b rune) (bits int) {
	if unicode.IsLower(a) && unicode.IsUpper(b) {
		bits = oddCaseBits
	} else if unicode.IsUpper(a) && unicode.IsUpper(b) && isWide(b) {
		bits = -2 // a word in capitals has paid for the first
	}
	switch mixed := isWide(a) != isWide(b); {
	case m.latin && !mixed:
		return bits + 5
	case m.latin || !mixed:
		return bits
	case m.tiers != nil:
		return bits + 4
	}
	return bits + 10
}

var models = sync.OnceValue(func() []*model {
	var all []*model
	for _, l := range languages() {
		m := &model{language: l}
		for r := range m.bits {
			m.bits[r] = rareBits
			if r < 0xA0 || r == utf8.RuneError || 0xE000 <= r && r <= 0xF8FF {
				m.bits[r] = invalidBits
			}
		}
		if l.tiers != nil {
			m.learnIdeographs()
		} else {
			m.learnAlphabet()
		}
		all = append(all, m)
	}
	return all
})

func (m *model) set(chars string, bits uint8) {
	for _, r := range chars {
		if isWide(r) && r != utf8.RuneError && int(r) < len(m.bits) {
			m.bits[r] = min(m.bits[r], bits)
		}
	}
}

func (m *model) learnIdeographs() {
	dec := decoder(m.encoding)
	for _, t := range m.tiers {
		for code := t.first; code <= t.last; code++ {
			if pair := []byte{byte(code >> 8), byte(code)}; pair[1] >= m.leastTrail {
				if char, _ := dec.Bytes(pair); utf8.RuneCount(char) == 1 {
					m.set(string(char), t.bits)
				}
			}
		}
	}
	m.set(m.frequent, frequentBits)
	m.set("，。、：；！？（）「」『』《》【】“”・…～　", frequentBits)
	m.set(m.halfWidth, 11)
}

func (m *model) learnAlphabet() {
	m.set("¡¢£¥§®°±²³´µ·¼½¿×†•™№", symbolBits-3)
	m.set("\u00a0©«»€‘’“”„–—…", frequentBits-2)
	for rank, r := range []rune(m.frequent) {
		bits := uint8(3 + (rank+2)/5)
		if m.latin {
			bits = uint8(5 + (rank+2)/5)
		}
		m.set(string(r), bits)
		m.set(string(unicode.ToUpper(r)), bits+4)
	}
}
