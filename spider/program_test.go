package spider

import (
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
)

func TestProgramCommand(t *testing.T) {
	load := func(command string, opts Options) (*Definition, error) {
		return Parse([]byte("start: h.test\nparsers:\n  p:\n    program: "+command), opts)
	}
	for command, want := range map[string][]string{
		`python3  "my parser.py" --x=1`: {"python3", "my parser.py", "--x=1"},
		`[sh, -c, 'a | b']`:             {"sh", "-c", "a | b"},
	} {
		def, err := load(command, Options{File: "dir/s.yaml"})
		if err != nil || !slices.Equal(def.Programs["p"].Args, want) || def.Programs["p"].Dir != "dir" {
			t.Errorf("%s: got %+v, %v", command, def, err)
		}
	}
	for command, want := range map[string]string{
		"a | b": "no shell", "X=1 a": "no shell", "a ${v}": "takes no ${...}", "[]": "give the program", "{a: b}": "expected text",
	} {
		if _, err := load(command, Options{}); err == nil || !strings.HasPrefix(err.Error(), "spider:4:14: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", command, err, want)
		}
	}
	if _, err := load("a", Options{Confined: true}); err == nil || !strings.Contains(err.Error(), "program is not allowed here") {
		t.Errorf("a confined spider: got %v", err)
	}
}

func TestProgramOutputIsMasked(t *testing.T) {
	const reply = `{"version":1,"id":"1","output":{"items":[{"type":"t","key":["hunter22"],"data":{"a":"is hunter22"}}],` +
		`"requests":[{"url":"/next?key=hunter22","args":{"k":"hunter22"}},{"url":"/$%7Benv:KEY%7D"}]}}`
	text := fmt.Sprintf("start: https://h.test/?key=${env:KEY}\nparsers: {p: {follow: a, program: [%s, -c, 'read -r _; echo \"$0\"', '%s']}}", testserver.Find(t, "sh"), reply)
	def, err := Parse([]byte(text), Options{Getenv: func(string) (string, bool) { return "hunter22", true }})
	if err != nil {
		t.Fatal(err)
	}
	parse := func() (out trawl.Output, err error) {
		page := &trawl.Response{Request: &trawl.Request{}, URL: "https://h.test/", Status: http.StatusOK, Body: []byte("<html><a href=/rule>")}
		err = def.Spider.Parsers["p"].Parse(t.Context(), page, &out)
		return out, err
	}
	if _, err := parse(); err == nil {
		t.Error("the program ran before OpenPrograms")
	}
	programs, err := def.OpenPrograms(slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer programs.Close()
	out, err := parse()
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(out.Items[0].Key, string(out.Items[0].Data))
	for _, req := range out.Requests {
		got += fmt.Sprintln(req.URL, string(req.Args), req.Secrets)
	}
	const want = `["${env:KEY}"] {"a":"is ${env:KEY}"}
https://h.test/rule  []
https://h.test/next?key=${env:KEY} {"k":"${env:KEY}"} [KEY@https://h.test]
https://h.test/%24%7Benv:KEY%7D  []
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
