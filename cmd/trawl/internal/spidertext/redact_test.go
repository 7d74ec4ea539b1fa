package spidertext

import (
	"strings"
	"testing"
)

const operators = `# The shop.
vars: {city: yunxi, password: s3cr3t-var}
start:
  - https://ann:s3cr3t-url@shop.example/${city}
  - {url: "https://shop.example/api", form: {sign: '${expr:md5("s3cr3t-sign")}'}, headers: {X-Key: &key s3cr3t-header}}
  - url: https://shop.example/feed
    headers:
      X-Escaped: "s3cr3t\x2dheader"
      X-Long: >
        s3cr3t-folded
        s3cr3t-folded
headers:
  X-Key: *key

login: {url: /login, form: {password: "${password}"}}
parsers:
  page:
    items: [{type: page, fields: {title: h1}}]  # kept
output:
  - postgres://ann:s3cr3t-db@db/shop
  - out/${city}.csv
after: |
  notify --key s3cr3t-command
`

func TestRedactHidesSecretsAndKeepsTheOtherLines(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n"} {
		text := strings.ReplaceAll(operators, "\n", ending)
		shown, err := Redact([]byte(text))
		if err != nil || strings.Contains(shown, "s3cr3t") {
			t.Fatalf("%v:\n%s", err, shown)
		}
		before, after := strings.Split(text, ending), strings.Split(shown, ending)
		if len(before) != len(after) {
			t.Fatalf("the lines have moved:\n%s", shown)
		}
		for _, kept := range []int{0, 2, 5, 15, 16, 17} {
			if before[kept] != after[kept] {
				t.Errorf("line %d became %q", kept+1, after[kept])
			}
		}
		if !strings.Contains(shown, "city: yunxi") || !strings.Contains(shown, "# output: (not shown)") {
			t.Error(shown)
		}
	}
}

func TestADiffAppliesToTheRealFile(t *testing.T) {
	shown, _ := Redact([]byte(operators))
	diff, err := Diff("shop.yaml", shown, strings.Replace(shown, "title: h1", "title: h2", 1))
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(diff, hidden) || !strings.Contains(diff, "@@ -18 +18 @@\n-    items: [{type: page, fields: {title: h1}}]  # kept\n+") {
		t.Error(diff)
	}
}
