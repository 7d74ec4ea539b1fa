package spider_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/spider"
)

const plain = "start: h.test\nparsers:\n  p:\n    items:\n      - type: t\n        fields: {名: h1}\n"

func mistakes(t *testing.T, text string, opts spider.Options) spider.Mistakes {
	t.Helper()
	_, err := spider.Parse([]byte(text), opts)
	all, ok := errors.AsType[spider.Mistakes](err)
	if !ok {
		t.Fatalf("no mistakes in\n%.300s\nbut %v", text, err)
	}
	return all
}

// Each line of the file that has a mistake says so: "# want COLUMN: text".
func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	text, err := os.ReadFile("testdata/mistakes.yaml")
	if err != nil {
		t.Fatal(err)
	}
	found := mistakes(t, string(text), spider.Options{File: "m.yaml"})
	var wanted int
	for i, line := range strings.Split(string(text), "\n") {
		if _, want, ok := strings.Cut(line, "# want "); ok {
			column, message, _ := strings.Cut(want, ": ")
			if wanted++; wanted > len(found) {
				t.Fatalf("line %d has no mistake", i+1)
			}
			if got := found[wanted-1 : wanted].Error(); !strings.HasPrefix(got, fmt.Sprintf("m.yaml:%d:%s: ", i+1, column)) || !strings.Contains(got, message) {
				t.Errorf("line %d: got %s, want %s", i+1, got, want)
			}
		}
	}
	if wanted != len(found) {
		t.Errorf("%d mistakes, want %d:\n%v", len(found), wanted, found)
	}
}

func TestFilesThatAreRefused(t *testing.T) {
	aliases, vars := "a0: &a0 [x, x]\n", "vars:\n  v0: xxxxxxxx\n"
	for i := range 60 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		vars += fmt.Sprintf("  v%d: ${v%d}${v%[2]d}\n", i+1, i)
	}
	for text, want := range map[string]string{
		"":                                     "1:1: the file is empty",
		"```yaml\n" + plain:                    "remove the ``` lines",
		"name:\u00a0n\n" + plain:               "1:6: a no-break or wide space follows",
		"- a":                                  "expected a map",
		"version: 2\nnew: key":                 "1:10: this trawl reads spiders of version 1",
		"start: h.test":                        `needs the key "parsers"`,
		"parsers:\n\tp: {}":                    "2:1: bad YAML",
		"parsers:\n  p:\n\t  a: b":             "indented with a tab",
		"parsers:\n\u3000p: {}":                "wide space",
		plain + "name: \xd4\xc6":               "7:7: the file is not in UTF-8",
		plain + "---\n" + plain:                "a second YAML document",
		plain + "start: b":                     `7:1: the key "start" is given twice`,
		plain + `user_agent: "\d+"`:            "put a regex in 'single quotes'",
		plain + "headers: {A: ${b}}":           "in quotes",
		plain + strings.Repeat("#\n", 600_000): "too large: over 1 MiB",
		aliases:                                "too large",
		"a: &a [*a]":                           "holds itself",
		strings.Repeat("[", 100_000):           "1:",
		plain + vars:                           "the value is too large",
		plain + "expect: [" + strings.Repeat("a,", 10_000) + "]":                                                       "over 10000 values outside start",
		"vars: {v: " + strings.Repeat("x", 5000) + "}\nparsers: {p: {}}\nstart: h.test/" + strings.Repeat("${v}", 900): "the spider is too large",
	} {
		if got := mistakes(t, text, spider.Options{}).Error(); !strings.Contains(got, want) {
			t.Errorf("%.40q gives %s, want %s", text, got, want)
		}
	}
}

func TestRevisionFollowsMeaningAndNotForm(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(plain)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := load(t, plain).Spider.Revision
	for _, same := range []string{
		"\uFEFF" + plain, strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", "\r"), string(wide),
		"# hello\n" + strings.Replace(plain, "{名: h1}", "\n          名:\t'h1'", 1) + "limits: {delay: 1s}\nexpect: {t: {min: 1}}\noutput: a.csv",
	} {
		if load(t, same).Spider.Revision != want {
			t.Errorf("%q has another revision", same)
		}
	}
	withVar := strings.Replace(plain, "h1", `"${s}"`, 1) + "vars: {s: h1}"
	for _, pair := range [][2]string{{plain, strings.Replace(plain, "h1", "h2", 1)}, {plain, plain + "locale: de"}, {withVar, strings.Replace(withVar, "h1", "h2", 1)}} {
		if load(t, pair[0]).Spider.Revision == load(t, pair[1]).Spider.Revision {
			t.Errorf("%q has the revision of %q", pair[0], pair[1])
		}
	}
}

func TestSettings(t *testing.T) {
	def := load(t, plain+`  far: {remote: true, once: true}
name: n
sitemaps: true
scope: {mode: domain, include: a, exclude: [b, c]}
limits: {depth: 0, max_pages: 5, max_time: 1h, concurrency: 6, per_host: 7, delay: 0, timeout: 2s, retries: 0, max_body: 1KiB, max_failed: 50%}
headers: {accept-language: ja}
user_agent: me
ignore_robots: yes
schedule: {cron: "0 2 * * *", timezone: Asia/Shanghai, on_start: true}
incremental: true
after: echo ${TRAWL_RUN_JOB}
output: [a.csv, "postgres://u:${env:TOKEN}@h/db"]`)
	got := *def.Spider
	if _, ok := got.Parsers["far"].(remote.Parser); !ok {
		t.Errorf("the remote parser is a %T", got.Parsers["far"])
	}
	got.Parsers, got.Check, got.Revision = nil, nil, ""
	want := trawl.Spider{
		Name: "n", Start: []trawl.Request{{URL: "https://h.test/", Parser: "p"}}, StartParser: "p", Sitemaps: true,
		Scope: trawl.Scope{Mode: "domain", Include: []string{"a"}, Exclude: []string{"b", "c"}},
		Limits: trawl.Limits{
			Depth: new(0), MaxPages: 5, MaxTime: time.Hour, Concurrency: 6, PerHost: 7, Delay: new(time.Duration),
			Timeout: 2 * time.Second, Retries: new(0), MaxBody: 1024, MaxFailed: new(0.5),
		},
		Header: map[string][]string{"Accept-Language": {"ja"}}, UserAgent: "me", IgnoreRobots: true, Incremental: true, Once: []string{"far"},
		Gate: trawl.Gate{Selectors: map[string]string{"t.名": "h1"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	outputs, err := def.Outputs()
	const rest = "{0 2 * * * Asia/Shanghai true} echo ${TRAWL_RUN_JOB} [t] [a.csv postgres://u:t0k%26n%20%22x%22%2Fy@h/db] <nil>\n"
	if got := fmt.Sprintln(*def.Schedule, def.After, def.Keyless, outputs, err); got != rest {
		t.Errorf("got %s", got)
	}
}

func TestPortableSpiderIsTheSameWithoutWhatIsPrivate(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"c.txt": "# Netscape HTTP Cookie File\r\n#HttpOnly_.h.test\tTRUE\t/\tTRUE\t0\tid\ta b\r\nh.test FALSE /x FALSE 1 old v\r\nh.test\tFALSE\t/\tFALSE\t4102444800\tblank\r\n",
		"shop.yaml": `# hunter2
vars: {city: , pw: hunter2, db: "mysql://u:${pw}@h/db", out: a.csv}
cookies: c.txt
output: ["${db}", "${out}", "postgres://u:hunter2@h/${city}"]
start: h.test/${city}
parsers:
  p: &p {items: {type: t, fields: {a: {value: "true"}, b: {value: 1}, "1": {regex: "a\n'\"", default: null}}}}
  q: {<<: *p, once: true}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	def, err := spider.Load(filepath.Join(dir, "shop.yaml"), spider.Options{Vars: map[string]string{"city": "yunxi", "out": "hunter2"}})
	if err != nil {
		t.Fatal(err)
	}
	if stored := fmt.Sprint(def.Portable, def.PortableVars); strings.Contains(stored, "hunter2") {
		t.Errorf("this would be stored: %s", stored)
	}
	var cookies string
	for _, c := range def.Spider.Cookies {
		cookies += fmt.Sprintf("%s %s=%s %v %d; ", c.Domain, c.Name, c.Value, c.Secure, c.Expires.Year())
	}
	if cookies != ".h.test id=a b true 1; h.test blank= false 2100; " {
		t.Errorf("cookies: %s", cookies)
	}
	again, err := spider.Parse([]byte(def.Portable), spider.Options{Vars: def.PortableVars, Confined: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range []*trawl.Spider{def.Spider, again.Spider} {
		if s.Name != "shop-city-yunxi" || s.Revision != def.Spider.Revision || s.Start[0].URL != "https://h.test/yunxi" || len(s.Once) != 1 {
			t.Errorf("%+v", s)
		}
	}
}

func TestVarsAreChecked(t *testing.T) {
	got := mistakes(t, "vars: {city: }\n"+plain, spider.Options{Vars: map[string]string{"cty": "x"}})
	wantError(t, got, `give it one here or with --var city=VALUE`, `"cty", which is not among the spider's vars; did you mean "city"?`)
}

func TestConfinedSpiderReachesNothingLocal(t *testing.T) {
	for _, more := range []string{"cookies: c.txt", "output: a.csv", "after: ls", "headers: {A: '${env:HOME}'}", "vars: {a: '${env:HOME}'}", "  d: {download: x}"} {
		if got := mistakes(t, plain+more, spider.Options{Confined: true}); len(got) != 1 || got[0].Line != 7 || !strings.Contains(got[0].Message, "not allowed here") {
			t.Errorf("%s gives %v", more, got)
		}
	}
	wantError(t, mistakes(t, plain+"vars: {a: b}", spider.Options{Confined: true, Vars: map[string]string{"a": "${env:HOME}"}}), "not allowed here")
}

func FuzzParse(f *testing.F) {
	seeds, _ := filepath.Glob("../examples/spiders/*.yaml")
	for _, path := range append(seeds, "testdata/mistakes.yaml") {
		text, _ := os.ReadFile(path)
		f.Add(strings.NewReplacer("output:", "#", "download:", "#", "env:", "").Replace(string(text)))
	}
	f.Fuzz(func(t *testing.T, text string) {
		def, err := spider.Parse([]byte(text), spider.Options{Confined: true})
		if err != nil {
			return
		}
		again, err := spider.Parse([]byte(def.Portable), spider.Options{Confined: true})
		if err != nil || again.Spider.Name != def.Spider.Name {
			t.Fatalf("the portable spider differs: %v\n%s", err, def.Portable)
		}
		for _, parser := range def.Spider.Parsers {
			for _, body := range []string{shopPage, shopJSON} {
				_ = parser.Parse(t.Context(), &trawl.Response{Request: &trawl.Request{}, URL: "http://h.test/", Status: 200, Body: []byte(body)}, new(trawl.Output))
			}
		}
		_ = def.Spider.Check(trawl.Yield{}, &trawl.Yield{})
	})
}
