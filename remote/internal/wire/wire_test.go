package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/trawl/trawl"
)

const schemaPath = "../../../docs/protocol.schema.json"

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestSchemaAndManualHaveEveryField(t *testing.T) {
	var schema struct {
		Defs map[string]struct{ Properties map[string]json.RawMessage } `json:"$defs"`
	}
	if err := json.Unmarshal(read(t, schemaPath), &schema); err != nil {
		t.Fatal(err)
	}
	manual := string(read(t, "../../../docs/protocol.md"))
	for _, value := range []any{Task{}, Request{}, Parse{}, Response{}, Reply{}, Output{}, Item{}, Link{}, Error{}, Description{}, Batch{}, Outcome{}, Receipt{}, Rejection{}, Query{}, Answer{}, Row{}, trawl.Action{}} {
		typ := reflect.TypeOf(value)
		described := schema.Defs[strings.ToLower(typ.Name())].Properties
		for _, field := range reflect.VisibleFields(typ) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if described[name] == nil && name != "-" && !field.Anonymous && len(field.Index) == 1 {
				t.Errorf("the schema lacks %s.%s", typ.Name(), name)
			}
			if described[name] != nil && typ.Name() != "Outcome" && !regexp.MustCompile("[`\"]"+name+"[`\"]").MatchString(manual) {
				t.Errorf("the manual lacks %s.%s", typ.Name(), name)
			}
			delete(described, name)
		}
		if len(described) > 0 {
			t.Errorf("%s lacks the schema's %q", typ.Name(), slices.Sorted(maps.Keys(described)))
		}
	}
}

// Each example must fit the schema, and come through our types unchanged.
func TestManualsExamples(t *testing.T) {
	messages := []Message{&Task{}, &Reply{}, &Reply{}, &Reply{}, &Description{}, &Batch{}, &Receipt{}, &Query{}, &Answer{}}
	examples := regexp.MustCompile("(?s)```json\n(.*?)```").FindAllSubmatch(read(t, "../../../docs/protocol.md"), -1)
	if len(examples) != len(messages) {
		t.Fatalf("the manual has %d examples, want %d", len(examples), len(messages))
	}
	for i, m := range messages {
		schema := jsonschema.NewCompiler().MustCompile(schemaPath + "#/$defs/" + strings.ToLower(reflect.TypeOf(m).Elem().Name()))
		if err := Decode(examples[i][1], m); err != nil {
			t.Fatal(err)
		}
		encoded, err := Encode(m)
		if err != nil {
			t.Fatal(err)
		}
		want, _ := jsonschema.UnmarshalJSON(bytes.NewReader(examples[i][1]))
		got, _ := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
		if err := schema.Validate(got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s came out as %s: %v", examples[i][1], encoded, err)
		}
		if schema.Validate(map[string]any{}) == nil {
			t.Errorf("the schema for %T takes an empty object", m)
		}
	}
}

func TestDecodeSaysWhatIsWrongAndToWhom(t *testing.T) {
	for _, c := range []struct{ message, want, id string }{
		{``, "unexpected end", ""},
		{`[1]`, "not a JSON object", ""},
		{`{"id":"7"}`, `no "version"`, "7"},
		{`{"request":"a new shape","version":2,"id":"7"}`, "has version 2", "7"},
		{`{"request":{"method":1},"version":1,"id":"7"}`, `"request.method" cannot be a JSON number`, "7"},
		{`{"start_by":"soon","version":1,"id":"7"}`, "soon", "7"},
		{`{"request":{"body":"!"},"version":1,"id":"7"}`, "base64", "7"},
	} {
		var task Task
		if err := Decode([]byte(c.message), &task); err == nil || !strings.Contains(err.Error(), c.want) || task.ID != c.id {
			t.Errorf("%s gave %v and the id %q, want %q", c.message, err, task.ID, c.want)
		}
	}
	if err := Decode(make([]byte, MaxMessage+1), &Task{}); err == nil || err.Reason != ReasonTooLarge {
		t.Errorf("an oversized message gave %v", err)
	}
}

func TestHeaderKeepsEveryByte(t *testing.T) {
	want := http.Header{"Location": {"/\xc7\xe0", "/青", "é"}}
	encoded, _ := json.Marshal(HeaderOf(want))
	var header Header
	if err := json.Unmarshal(encoded, &header); err != nil || !reflect.DeepEqual(header.HTTP(), want) {
		t.Errorf("%q came out as %q (%v)", want, header.HTTP(), err)
	}
	if got := (Header{"x-name": {"青"}}).HTTP().Get("X-Name"); got != "青" {
		t.Errorf("text that is not bytes came out as %q", got)
	}
}

func TestKeyIsTheSameInEveryLanguage(t *testing.T) {
	var local trawl.Output
	local.Emit("shop", map[string]any{"name": "<青>", "n": uint64(1 << 63)}, "name", "n")
	for key, want := range map[string]string{
		`[ "\u003c\u9752>", 9223372036854775808 ]`: local.Items[0].Key, `"as it is"`: "as it is", `null`: "", `[]`: "",
		`["a",null]`: "error", `7`: "error",
	} {
		var out trawl.Output
		got := "error"
		if (&Output{Items: []Item{{Key: json.RawMessage(key)}}}).AddTo(&out) == nil {
			got = out.Items[0].Key
		}
		if got != want {
			t.Errorf("the key %s gave %q, want %q", key, got, want)
		}
	}
}

func TestExpectedRepeatsCrossTheWire(t *testing.T) {
	var local, got trawl.Output
	local.EmitFirst("shop", map[string]int{"n": 1}, "n")
	local.Emit("shop", map[string]int{"n": 2}, "n")
	raw, err := json.Marshal(OutputOf(&trawl.Response{}, &local))
	var sent Output
	if err := errors.Join(err, json.Unmarshal(raw, &sent), sent.AddTo(&got)); err != nil {
		t.Fatal(err)
	}
	if !got.Items[0].KeepFirst || got.Items[1].KeepFirst {
		t.Errorf("%s gave %+v", raw, got.Items)
	}
}

// A field that is added to a request must be put on the wire, or be named here.
func TestLinkHasAllOfARequest(t *testing.T) {
	want := trawl.Request{
		URL: "http://a.test/", Method: "POST", Header: http.Header{"A": {"b"}}, Body: []byte{1}, Parser: "p", Args: json.RawMessage("1"),
		Distinct: []string{"d"}, Priority: 1, Sitemap: true, Render: true, WaitFor: "w", Worker: "cn", Secrets: []string{"s"},
		ReferrerPolicy: "no-referrer", Actions: []trawl.Action{{Scroll: "end"}}, Capture: "c",
	}
	setByTheEngine := []string{"Depth", "Timeout", "Delay", "MaxBody", "CutBody", "HTMLOnly", "KeepPDF", "Private", "Purpose", "BodyTo", "Storage"}
	for field, value := range reflect.ValueOf(want).Fields() {
		if value.IsZero() && !slices.Contains(setByTheEngine, field.Name) {
			t.Errorf("Request.%s is not tested", field.Name)
		}
	}
	var out trawl.Output
	if err := OutputOf(&trawl.Response{}, &trawl.Output{Requests: []trawl.Request{want}}).AddTo(&out); err != nil || !reflect.DeepEqual(out.Requests[0], want) {
		t.Errorf("it came out as %+v (%v)", out.Requests, err)
	}
}
