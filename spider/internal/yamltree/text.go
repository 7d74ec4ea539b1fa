package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
)

// Decode returns a file's text in UTF-8 with LF line ends and no BOM.
func Decode(file []byte) ([]byte, *Problem) {
	if len(file) > MaxSize {
		return nil, &Problem{1, 1, fmt.Sprintf("the file is too large: over %d MiB", MaxSize>>20)}
	}
	if bytes.HasPrefix(file, []byte("\xff\xfe")) || bytes.HasPrefix(file, []byte("\xfe\xff")) {
		file, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(file) // it replaces what it cannot read
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(file), "\uFEFF"))
	at := Problem{Line: 1, Column: 1}
	for i, r := range text {
		switch {
		case r == 0, r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD"):
			at.Message = "the file is not in UTF-8; save it in that encoding"
			return nil, &at
		case r == '\n':
			at.Line, at.Column = at.Line+1, 1
		case r < ' ' && r != '\t':
			at.Message = fmt.Sprintf("the control character %U is not allowed; remove it", r)
			return nil, &at
		case (r == '\u00a0' || r == '\u3000') && strings.TrimLeft(text[strings.LastIndexByte(text[:i], '\n')+1:i], " ") == "":
			at.Message = fmt.Sprintf("this line is indented with a no-break or wide space (%U); use plain spaces", r)
			return nil, &at
		default:
			at.Column++
		}
	}
	return []byte(text), nil
}

// pitfalls are the usual causes of a syntax error, by how the line looks.
var pitfalls = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^[ -]*\t`), "this line is indented with a tab; YAML takes spaces only"},
	{regexp.MustCompile("^```"), "remove the ``` lines that Markdown puts around code"},
	{regexp.MustCompile(`"[^"]*\\[^"\\nt/]`), `in double quotes a backslash is an escape; put a regex in 'single quotes'`},
	{regexp.MustCompile(`(?:: |- )[\[{].*(?::|,|\[) ?[^'"\s{\[][^'",]*[\[{]`), `inside { } or [ ], put a value that holds brackets or ${...} in quotes`},
	{regexp.MustCompile(`(?:: |- )(?:[*&@%>|]\S|[>*] \S|\[[^\]]*\]\S)`), "put a value that begins with punctuation in quotes"},
	{regexp.MustCompile(`^[ -]*\w+: [^'"{\[]*: `), `put a value that holds ": " in quotes`},
	{regexp.MustCompile(`^[ -]*\w+：`), `a key ends in a plain colon and a space, not in "："`},
}

var oddSpace = regexp.MustCompile(`^[ -]*\w+:[\x{a0}\x{3000}]`)

func explain(text []byte, err error) Problem {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return Problem{1, 1, err.Error()}
	}
	p := Problem{max(1, failure.Mark.Line), max(1, failure.Mark.Column), "bad YAML: " + failure.Message}
	lines := strings.Split(string(text), "\n")
	for _, number := range []int{p.Line, failure.ContextMark.Line} {
		for _, pitfall := range pitfalls {
			if number >= 1 && number <= len(lines) && pitfall.line.MatchString(lines[number-1]) {
				if p.Message += "; " + pitfall.hint; number != p.Line {
					p.Line, p.Column = number, max(1, failure.ContextMark.Column)
				}
				return p
			}
		}
	}
	// Such a key is read as text, which trips the line after it.
	if i := slices.IndexFunc(lines[:min(p.Line, len(lines))], oddSpace.MatchString); i >= 0 {
		return Problem{i + 1, strings.IndexByte(lines[i], ':') + 2, "a no-break or wide space follows this key's colon; use a plain space"}
	}
	if began := failure.ContextMark.Line; began > 0 && began != p.Line {
		p.Message += fmt.Sprintf(" (%s that begins on line %d)", failure.ContextMsg, began)
	}
	return p
}
