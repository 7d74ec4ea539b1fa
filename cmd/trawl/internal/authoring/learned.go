package authoring

import (
	"encoding/json"

	"github.com/trawl/trawl/internal/learn"
)

// Learned is a spider, with what it extracts from the pages that were sampled. No list is nil.
type Learned struct {
	// Spider is the YAML. It is empty if no field could be learned.
	Spider string        `json:"spider"`
	Fields []learn.Field `json:"fields"`
	// Failures are the fields that were left out, because no rule reproduces their examples.
	Failures []Failure    `json:"failures"`
	Items    []SampleItem `json:"items"`
	Pages    int          `json:"pages"`
	Warnings []string     `json:"warnings"`
}

// Failure is a field that could not be learned.
type Failure struct {
	Field  string `json:"field"`
	URL    string `json:"url"`
	Reason string `json:"reason"`
	// Nearest is the text on the page that is most like a value that is not there.
	Nearest string `json:"nearest,omitempty"`
}

// SampleItem is what the spider extracts from a sampled page.
type SampleItem struct {
	URL  string          `json:"url"`
	Data json.RawMessage `json:"data"`
}

func learnedOf(result *learn.Result) (*Learned, error) {
	learned := &Learned{
		Spider: result.Spider, Fields: append([]learn.Field{}, result.Fields...), Failures: []Failure{}, Items: []SampleItem{},
		Pages: result.Pages, Warnings: append([]string{}, result.Warnings...),
	}
	for _, f := range result.Failures {
		learned.Failures = append(learned.Failures, Failure{Field: f.Field, URL: f.URL, Reason: f.Reason, Nearest: f.Nearest})
	}
	for _, item := range result.Items {
		data, err := objectOf(result.Fields, item.Values)
		if err != nil {
			return nil, err
		}
		learned.Items = append(learned.Items, SampleItem{URL: item.URL, Data: data})
	}
	return learned, nil
}

// objectOf keeps the order of the fields, which a map would lose.
func objectOf(fields []learn.Field, values []any) (json.RawMessage, error) {
	object := []byte{'{'}
	for i, field := range fields {
		member, err := json.Marshal(map[string]any{field.Name: values[i]})
		if err != nil {
			return nil, err
		}
		if i > 0 {
			object = append(object, ',')
		}
		object = append(object, member[1:len(member)-1]...)
	}
	return append(object, '}'), nil
}
