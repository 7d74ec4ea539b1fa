package spider

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/trawl/trawl/internal/web/action"
)

func mustRead(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestSchemaAndManualHaveTheKeysThatAreRead(t *testing.T) {
	type schemaPart struct {
		Properties map[string]*schemaPart
		Defs       map[string]*schemaPart `json:"$defs"`
		AnyOf      []*schemaPart
		Enum       []string
	}
	var top schemaPart
	if err := json.Unmarshal([]byte(Schema()), &top); err != nil {
		t.Fatal(err)
	}
	manual, defs := mustRead(t, "../docs/spiders.md"), top.Defs
	same := func(got []string, words string) {
		t.Helper()
		want := strings.Fields(words)
		if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Errorf("the schema has %q, want %q", got, want)
		}
		for _, word := range want {
			if !strings.Contains(manual, "`"+word+"`") {
				t.Errorf("the manual lacks %s", word)
			}
		}
	}
	defs["spider"] = &top
	for name, keys := range map[string]string{
		"spider": spiderKeys, "scope": scopeKeys, "limits": limitKeys, "schedule": scheduleKeys, "expect": expectKeys,
		"login": loginKeys, "condition": conditionKeys, "parser": parserKeys, "item": itemKeys, "in": inKeys,
		"each": eachKeys, "way": fieldKeys, "action": actionKeys, "start": requestKeys, "follow": followKeys + " optional",
	} {
		same(slices.Collect(maps.Keys(defs[name].Properties)), keys)
	}
	same(defs["way"].Properties["as"].AnyOf[0].Enum, fieldTypes)
	same(defs["in"].Properties["as"].AnyOf[0].Enum, inTypes)
	same(defs["each"].Properties["as"].AnyOf[0].Enum, eachTypes)
	same(defs["way"].Properties["page"].AnyOf[0].Enum, pageFacts)
	if keys := defs["action"].Properties["press"].AnyOf[0].Enum; !slices.Equal(keys, action.Keys()) {
		t.Errorf("the schema has the keys %q", keys)
	}
	same(defs["scope"].Properties["mode"].AnyOf[0].Enum, scopeModes)
}

func TestSchemaAndLoaderAgree(t *testing.T) {
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", doc); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")
	check := func(text string, valid bool) {
		t.Helper()
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		_, loadErr := Parse([]byte(text), Options{})
		if schemaErr := schema.Validate(value); (loadErr == nil) != valid || (schemaErr == nil) != valid {
			t.Errorf("%s\nthe loader says: %v\nthe schema says: %v", text, loadErr, schemaErr)
		}
	}

	paths, _ := filepath.Glob("../examples/spiders/*.yaml")
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(mustRead(t, "../docs/spiders.md"), -1)
	if len(paths) == 0 || len(blocks) == 0 {
		t.Fatal("the examples are missing")
	}
	for _, path := range append(paths, "../internal/demosite/shops.yaml") {
		check(mustRead(t, path), true)
	}
	for _, block := range blocks {
		check(block[1], true)
	}
	const start, item = "start: h.test\n", "start: h.test\nparsers: {p: {items: [{type: t, fields: {f: %}}]}}"
	for more, valid := range map[string]bool{
		"limits: {delay: 0, max_failed: 5%, max_body: 1MB}": true, "limits: {delay: 5}": false, "limits: {depth: -1}": false,
		"vars: {n: 2}\nlimits: {depth: '${n}'}": true, "scope: any": true, "scope: all": false, "version: 2": false,
		"retry_if: [403, '#captcha', {url: login, status: [200, 302]}]": true, "retry_if: {}": false,
		"schedule: '@daily'": true, "schedule: {timezone: UTC}": false, "name: a b": false,
		"login: {url: h.test, body: {a: b}, success: $.ok}": true, "login: {url: h.test}": false,
	} {
		check(start+"parsers: {p: {}}\n"+more, valid)
	}
	for field, valid := range map[string]bool{
		"[a, {in: b, json: $.c, default: [1]}]": true, "{fields: {g: {all: true}}}": true,
		"{from: {css: a, optional: true}}": true, "{next: {css: a, optional: true}}": false,
		"{as: number}": false, "{selector: a}": false, "null": false, "1": false, "{all: [a]}": false,
	} {
		check(strings.Replace(item, "%", field, 1), valid)
	}
}
