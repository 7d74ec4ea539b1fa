package mcpserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/lib/jsonl"
)

// maxMembers is well over the size of any of trawl's own objects.
const maxMembers = 100

// shorten cuts the texts, lists and objects of a JSON value until it has at most size bytes.
// It marks each cut, and keeps the order of members and the digits of numbers.
func shorten(data []byte, size int) ([]byte, error) {
	for _, s := range []shortener{
		{entries: 100, text: 32_000}, {entries: 50, text: 16_000}, {entries: 20, text: 8_000}, {entries: 20, text: 4_000},
		{entries: 10, text: 2_000}, {entries: 5, text: 1_000}, {entries: 3, text: 500}, {entries: 1, text: 200},
	} {
		s.in = json.NewDecoder(bytes.NewReader(data))
		s.in.UseNumber()
		if err := s.copyValue(); err != nil {
			return nil, err
		}
		if len(s.out) <= size {
			return s.out, nil
		}
	}
	return nil, errors.New("the result is too large to show, even in part; ask for fewer fields")
}

// shortener copies JSON, with at most so many entries of each list and bytes of each text.
type shortener struct {
	entries, text int

	in  *json.Decoder
	out []byte
}

func (s *shortener) copyValue() error {
	token, err := s.in.Token()
	if err != nil {
		return err
	}
	if token == json.Delim('[') {
		return s.copyAll(s.entries, s.copyValue, `,"[cut: %d more entries]"`, "[]")
	}
	if token == json.Delim('{') {
		return s.copyAll(maxMembers, s.copyMember, `,"[cut: %d more members]":null`, "{}")
	}
	if text, ok := token.(string); ok {
		token = cutText(text, s.text)
	}
	s.out, err = jsonl.Append(s.out, token)
	s.out = bytes.TrimSuffix(s.out, []byte("\n"))
	return err
}

func (s *shortener) copyMember() error {
	if err := s.copyValue(); err != nil {
		return err
	}
	s.out = append(s.out, ':')
	return s.copyValue()
}

// copyAll copies a list or an object whose opening bracket has been read.
func (s *shortener) copyAll(limit int, copyOne func() error, cutFormat, brackets string) error {
	s.out = append(s.out, brackets[0])
	count := 0
	for ; s.in.More(); count++ {
		before := len(s.out)
		if count > 0 {
			s.out = append(s.out, ',')
		}
		if err := copyOne(); err != nil {
			return err
		}
		if count >= limit {
			s.out = s.out[:before]
		}
	}
	if count > limit {
		s.out = fmt.Appendf(s.out, cutFormat, count-limit)
	}
	s.out = append(s.out, brackets[1])
	_, err := s.in.Token()
	return err
}

// cutText keeps at most size bytes of a text, and says how much is missing.
func cutText(text string, size int) string {
	kept := prefix(text, size)
	if len(kept) == len(text) {
		return text
	}
	return fmt.Sprintf("%s[cut: %d more bytes]", kept, len(text)-len(kept))
}

// prefix returns the whole characters in the first size bytes of a text.
func prefix(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}
