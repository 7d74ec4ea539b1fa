package limits_test

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits"
)

func TestEachFieldIsInTheTable(t *testing.T) {
	var names []string
	for field := range reflect.TypeFor[trawl.Limits]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	if !slices.Equal(names, limits.Names()) {
		t.Errorf("trawl.Limits has %q, and the table %q", names, limits.Names())
	}
}

func TestEachLimitReadsAndWritesItsOwnField(t *testing.T) {
	for _, limit := range limits.All() {
		var l trawl.Limits
		if limit.Default != "" && limit.Set(&l, limit.Default) != nil {
			t.Errorf("%s cannot read its default", limit.Name)
		}
		if !slices.ContainsFunc([]string{"1", "1s"}, func(text string) bool { return limit.Set(&l, text) == nil }) {
			t.Fatalf("%s reads no value", limit.Name)
		}
		stored, _ := json.Marshal(l)
		if !regexp.MustCompile(`^\{"` + limit.Name + `":\d+\}$`).Match(stored) {
			t.Errorf("%s sets %s", limit.Name, stored)
		}
		var again trawl.Limits
		if err := limit.Set(&again, strings.Trim(string(limit.JSON(l)), `"`)); err != nil || !reflect.DeepEqual(again, l) {
			t.Errorf("%s does not read its own JSON, %s: %v", limit.Name, limit.JSON(l), err)
		}
		if got := limit.JSON(limits.Overlay(l, limits.WithDefaults(trawl.Limits{}))); string(got) != string(limit.JSON(l)) {
			t.Errorf("%s is %s over the defaults", limit.Name, got)
		}
		limit.Clear(&l)
		if l != (trawl.Limits{}) {
			t.Errorf("%s is not cleared", limit.Name)
		}
	}
}

// These files are not made from the table, or record what the program really offers.
func TestNoInterfaceLacksALimit(t *testing.T) {
	for path, pattern := range map[string]string{
		"api/commands.txt":   `(?m)^trawl crawl --FLAG `,
		"api/spider.txt":     `(?m)^limits\.NAME$`,
		"api/rest.txt":       `(?m)^Limits\.NAME$`,
		"api/grpc.txt":       `trawl\.v1\.Limits\.NAME `,
		"spider/schema.json": `"NAME":`,
		"docs/cli.md":        "`--FLAG ",
		"cmd/trawl/internal/server/web/static/limits.js": `\['NAME',`,
	} {
		text, err := os.ReadFile("../../" + path)
		if err != nil {
			t.Fatal(err)
		}
		for _, limit := range limits.All() {
			wanted := strings.NewReplacer("NAME", limit.Name, "FLAG", limit.Flag()).Replace(pattern)
			editable := !limit.Fixed || !strings.HasSuffix(path, ".js")
			if editable && !regexp.MustCompile(wanted).Match(text) {
				t.Errorf("%s lacks %s", path, limit.Name)
			}
		}
	}
}
