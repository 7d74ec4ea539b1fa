package spider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/limits"
)

// The keys that each part of a spider takes. A test holds schema.json and the
// manual to them.
const (
	spiderKeys = "version name vars start sitemaps scope limits headers secret_hosts user_agent ignore_robots cookies charset locale timezone " +
		"pdf login retry_if parsers expect output schedule incremental dedupe accumulate changes hold archive after"
	scopeKeys     = "mode include exclude drop_params"
	scheduleKeys  = "cron timezone on_start"
	expectKeys    = "min filled max_drop each_host"
	loginKeys     = "url method form select body headers success token"
	conditionKeys = "css xpath json regex url status"
	parserKeys    = "items follow args retry_if download once remote program"
	itemKeys      = "type each if where key on_conflict fields"

	sourceKeys  = "css xpath json label arg value header page"
	matchKeys   = sourceKeys + " in attr regex"
	inKeys      = matchKeys + " as"
	eachKeys    = matchKeys + " as"
	fieldKeys   = matchKeys + " from next as locale format add all fields expr default required"
	requestKeys = "url parser args distinct method headers form body priority render wait_for actions capture worker sitemap"
	actionKeys  = "scroll click fill value press wait repeat times max optional"
	followKeys  = matchKeys + " pattern if " + requestKeys

	fieldTypes = "text pre html markdown url int float range bool date json js pairs table"
	inTypes    = "json js pairs table"
	eachTypes  = "json js table html"
	pageFacts  = "url status body structured " + metadataFacts
	scopeModes = "host domain prefix any"
)

var limitKeys = strings.Join(limits.Names(), " ")

// ourWord gives our word for what other tools call otherwise.
func ourWord(theirs string) string {
	return map[string]string{
		"start_urls": "start", "urls": "start", "allowed_domains": "scope", "callback": "parser", "selector": "css",
		"jsonpath": "json", "attribute": "attr", "re": "regex", "type": "as", "multiple": "all", "many": "all",
		"meta": "args", "formdata": "form", "data": "form", "encoding": "charset", "max_depth": "depth", "links": "follow",
		"string": "text", "str": "text", "integer": "int", "number": "float", "boolean": "bool", "datetime": "date",
	}[theirs]
}

// suggest ends a message about a word that is not among the known ones.
func suggest(word string, known []string) string {
	plain := strings.ReplaceAll(strings.ToLower(word), "-", "_")
	best, least := "", min(2, len([]rune(plain))/2)+1
	if ours := ourWord(plain); slices.Contains(known, ours) {
		best, least = ours, 0
	}
	for _, candidate := range known[:min(len(known), 200)] {
		if d := distance(plain, strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("; did you mean %q?", best)
	case len(known) == 0 || len(known) > 30:
		return ""
	}
	return "; the choices are " + strings.Join(known, ", ")
}

// distance counts the letters to add, drop, change or swap between two short words.
func distance(from, to string) int {
	const longest = 40
	a, b := []rune(from), []rune(to)
	if len(a) > longest || len(b) > longest || max(len(a)-len(b), len(b)-len(a)) > 2 {
		return longest
	}
	var d [longest + 1][longest + 1]int
	for i := range len(a) + 1 {
		for j := range len(b) + 1 {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
