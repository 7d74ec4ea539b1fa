package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
)

// Every page of Django's admin has <meta name=robots content=NONE,NOARCHIVE>.
func TestAListBehindDjangosLogin(t *testing.T) {
	t.Parallel()
	const password, rows = "芝麻 open&sesame", 350
	site := testserver.Django(t, password, rows)
	sh := newShell(t)
	sh.write("groups.yaml", fmt.Sprintf(`
login: {url: %[1]s/admin/, form: {username: admin, password: "${env:ADMIN_PASSWORD}"}}
start: %[1]s/admin/
limits: {delay: 0s}
incremental: true
parsers:
  home:
    follow: {css: .model-group th a, parser: list}
  list:
    items: {type: group, each: "#result_list tbody tr", key: name, fields: {name: th a}}
    follow: .paginator a[href]
`, site))

	sh.env = []string{"ADMIN_PASSWORD=not the password"}
	sh.run(1, "crawl", "groups.yaml", "-o", "groups.jsonl").says("asks for the password again")

	sh.env = []string{"ADMIN_PASSWORD=" + password}
	for range 2 {
		sh.run(0, "crawl", "groups.yaml", "-o", "groups.jsonl")
		if items := decodeLines[trawl.Item](t, sh.read("groups.jsonl")); len(items) != rows {
			t.Errorf("%d rows, want %d", len(items), rows)
		}
	}
	tried := sh.run(0, "try", "groups.yaml", site+"/admin/auth/group/", "--parser", "list").prints("?p=2")
	if strings.Contains(tried.stdout.String(), "nofollow") {
		t.Errorf("try does not follow the rule:\n%s", tried.stdout.String())
	}
	sh.run(0, "crawl", site+"/admin/login/", "--delay", "0s").says("the links of 1 page were not followed")
}
