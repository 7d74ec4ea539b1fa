package server

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/authoring"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/schedule"
	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/cmd/trawl/internal/server/problem"
	"github.com/trawl/trawl/cmd/trawl/internal/server/rest"
	trawlv1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
	"github.com/trawl/trawl/cmd/trawl/internal/try"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/trend"
	"github.com/trawl/trawl/spider"
)

type schema struct {
	Ref        string `json:"$ref"`
	Items      *schema
	Properties map[string]*schema
}

type document struct {
	Paths      map[string]map[string]json.RawMessage
	Components struct{ Schemas map[string]*schema }
}

func TestTheRoutesAreThoseOfOpenAPIAndOfTheManual(t *testing.T) {
	var described, routed []string
	for path, operations := range apitest.Get[document](serve(t, open).API, "/openapi.json").Paths {
		for method := range operations {
			if method != "parameters" {
				described = append(described, strings.ToUpper(method)+" "+path)
			}
		}
	}
	manual, err := os.ReadFile("../../../../docs/service.md")
	must(t, err)
	parameter := regexp.MustCompile(`:(\w+)`)
	for _, route := range rest.Handler(rest.Config{Supervisor: new(supervisor.Supervisor)}).Routes() {
		routed = append(routed, route.Method+" "+parameter.ReplaceAllString(route.Path, "{$1}"))
		method := "-X " + route.Method + " "
		if route.Method == "GET" {
			method = ""
		}
		line := `(?m)^curl (-[a-zA-WYZ]+ )*` + method + `"?\$T` + parameter.ReplaceAllString(route.Path, `[\w.]+`) + `([?" ]|$)`
		if !regexp.MustCompile(line).Match(manual) {
			t.Errorf("the manual has no curl line for %s %s", route.Method, route.Path)
		}
	}
	slices.Sort(described)
	if slices.Sort(routed); !slices.Equal(described, routed) {
		t.Errorf("described:\n%s\nrouted:\n%s", strings.Join(described, "\n"), strings.Join(routed, "\n"))
	}
}

// A field that is added to one of these types must be added to openapi.yaml and to proto/.
func TestTheSchemasAndMessagesAreThoseOfTheTypes(t *testing.T) {
	t.Parallel()
	schemas := apitest.Get[document](serve(t, open).API, "/openapi.json").Components.Schemas
	messages := trawlv1.File_trawl_v1_trawl_proto.Messages()
	for _, c := range []struct {
		value           any
		schema, message string
	}{
		{engine.Status{}, "Status", "Job"}, {jobspec.Submission{}, "Submission", "Submission"}, {supervisor.Details{}, "Details", "Details"},
		{jobs.Explanation{}, "Page", "Page"}, {frontier.Note{}, "Note", "Note"}, {supervisor.LogLine{}, "LogLine", "LogLine"},
		{schedule.Status{}, "Schedule", "Schedule"}, {jobs.ItemBatch{}, "ItemBatch", "ItemBatch"},
		{trend.Point{}, "TrendPoint", "TrendPoint"}, {supervisor.JobSpider{}, "JobSpider", "JobSpider"}, {try.Findings{}, "Findings", "Findings"},
		{authoring.TryRequest{}, "TryRequest", "TryRequest"}, {authoring.PageRequest{}, "PageRequest", "PageRequest"},
		{authoring.LearnRequest{}, "LearnRequest", "LearnRequest"}, {authoring.Learned{}, "Learned", "Learned"}, {authoring.Repair{}, "Repair", "Repair"},
		{jobspec.Amendment{}, "Amendment", ""}, {spider.Schedule{}, "Timing", ""}, {problem.Problem{}, "Problem", ""},
	} {
		// Only a parser's output and a sink's input have these.
		want := slices.DeleteFunc(typeFields(reflect.TypeOf(c.value)), regexp.MustCompile(`^items\.(key|keep_first|change|changed_fields)$`).MatchString)
		if got := schemaFields(schemas[c.schema], schemas); !slices.Equal(got, want) {
			t.Errorf("the schema %s has\n%v, and %T has\n%v", c.schema, got, c.value, want)
		}
		if c.message == "" {
			continue
		}
		if got := messageFields(messages.ByName(protoreflect.Name(c.message))); !slices.Equal(got, want) {
			t.Errorf("the message %s has\n%v, and %T has\n%v", c.message, got, c.value, want)
		}
	}
}

// paths flattens fields, each with its own fields, to such as "counts.done".
func paths(fields map[string][]string) (all []string) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		all = append(all, name)
		for _, inner := range fields[name] {
			all = append(all, name+"."+inner)
		}
	}
	return all
}

func typeFields(t reflect.Type) []string {
	switch {
	case t == reflect.TypeFor[jobspec.Limits]():
		return typeFields(reflect.TypeFor[trawl.Limits]())
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice:
		return typeFields(t.Elem())
	case t.Kind() != reflect.Struct || t == reflect.TypeFor[time.Time]():
		return nil
	}
	fields := map[string][]string{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !field.Anonymous && field.IsExported() && name != "-" {
			fields[name] = typeFields(field.Type)
		}
	}
	return paths(fields)
}

func schemaFields(s *schema, all map[string]*schema) []string {
	if name, ok := strings.CutPrefix(s.Ref, "#/components/schemas/"); ok {
		return schemaFields(all[name], all)
	} else if s.Items != nil {
		return schemaFields(s.Items, all)
	}
	fields := map[string][]string{}
	for name, property := range s.Properties {
		fields[name] = schemaFields(property, all)
	}
	return paths(fields)
}

func messageFields(m protoreflect.MessageDescriptor) []string {
	if m == nil || m.IsMapEntry() || m.ParentFile().Package() != "trawl.v1" {
		return nil
	}
	fields := map[string][]string{}
	for i := range m.Fields().Len() {
		fields[string(m.Fields().Get(i).Name())] = messageFields(m.Fields().Get(i).Message())
	}
	return paths(fields)
}
