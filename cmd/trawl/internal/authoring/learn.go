package authoring

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/internal/learn"
	"github.com/trawl/trawl/internal/values"
)

// maxLearnPages bounds max_pages, and each list of URLs.
const maxLearnPages = 100

// LearnRequest asks for a spider. Its fields are named after the flags of learn.
type LearnRequest struct {
	URL string `json:"url"` // where the crawl starts
	// Examples are the items that are wanted. Without any, fields are proposed.
	Examples []Example `json:"examples"`
	// URLs are more pages of the same kind as the examples'.
	URLs     []string `json:"urls"`
	Type     string   `json:"type"`
	MaxPages int      `json:"max_pages"`
	Render   bool     `json:"render"`
	WaitFor  string   `json:"wait_for"`
	// Fresh fetches the pages even if an earlier call has fetched them.
	Fresh bool `json:"fresh"`
}

// Example is one item.
type Example struct {
	// URL is the page that has the values. Without it, they are on the start page or behind its links.
	URL    string  `json:"url"`
	Values []Value `json:"values"`
}

// Value is a field of an example.
type Value struct {
	Field string `json:"field"`
	// Value is as it should be in the output, unless As is set.
	Value json.RawMessage `json:"value"`
	// As is "number" or "date" if Value is a text as the page prints it, such as "$1,299.00".
	As string `json:"as"`
	// Page and Element say where the user clicked the value, as a preview's URL and an index in it.
	Page    string `json:"page"`
	Element int    `json:"element"`
}

// Learn writes a spider from examples. A field that cannot be learned is no error, but a failure in the result.
func (s *Service) Learn(ctx context.Context, req LearnRequest) (*Learned, error) {
	return limited(ctx, s, func(ctx context.Context) (*Learned, error) {
		task, err := req.forLearner()
		if err != nil {
			return nil, err
		}
		task.Settings.Scope.Mode = scopeMode(task)
		spec, err := s.accept(ctx, jobspec.Submission{URLs: namedURLs(task), Scope: task.Settings.Scope.Mode, Render: req.Render, WaitFor: req.WaitFor})
		if err != nil {
			return nil, err
		}
		source, err := s.openSource(spec, req.Fresh)
		if err != nil {
			return nil, err
		}
		defer source.Close()
		result, err := learn.Learn(ctx, source, task)
		switch {
		case errors.Is(err, learn.ErrInvalid):
			return nil, invalid.Field("examples", err)
		case err != nil:
			return nil, fmt.Errorf("%w: %w", ErrFetch, err)
		}
		return learnedOf(result)
	})
}

func namedURLs(task learn.Request) []string {
	urls := append([]string{task.Start}, task.URLs...)
	for _, example := range task.Examples {
		urls = append(urls, example.URL)
	}
	return slices.DeleteFunc(urls, func(url string) bool { return url == "" })
}

func (req LearnRequest) forLearner() (task learn.Request, err error) {
	task = learn.Request{Type: req.Type, MaxPages: req.MaxPages, Settings: learn.Settings{Render: req.Render, WaitFor: req.WaitFor}}
	switch {
	case req.MaxPages < 0 || req.MaxPages > maxLearnPages:
		return task, invalid.Fieldf("max_pages", "give a whole number from 1 to %d", maxLearnPages)
	case len(req.URLs) > maxLearnPages:
		return task, invalid.Fieldf("urls", "give at most %d", maxLearnPages)
	}
	if req.URL != "" {
		if task.Start, err = absoluteURL("url", req.URL); err != nil {
			return task, err
		}
	}
	for i, typed := range req.URLs {
		url, err := absoluteURL(fmt.Sprintf("urls[%d]", i), typed)
		if err != nil {
			return task, err
		}
		task.URLs = append(task.URLs, url)
	}
	for i, given := range req.Examples {
		example, err := given.forLearner(fmt.Sprintf("examples[%d]", i))
		if err != nil {
			return task, err
		}
		task.Examples = append(task.Examples, example)
	}
	if len(namedURLs(task)) == 0 {
		return task, invalid.Fieldf("url", "give a start URL, or examples with their URLs")
	}
	return task, nil
}

// forLearner names the example in its errors as field.
func (e Example) forLearner(field string) (example learn.Example, err error) {
	if e.URL != "" {
		if example.URL, err = absoluteURL(field+".url", e.URL); err != nil {
			return example, err
		}
	}
	for i, given := range e.Values {
		value, err := given.decode()
		if slices.ContainsFunc(e.Values[:i], func(other Value) bool { return other.Field == given.Field }) {
			err = fmt.Errorf("two fields are named %s", given.Field)
		}
		if err != nil {
			return example, invalid.Field(fmt.Sprintf("%s.values[%d]", field, i), err)
		}
		example.Values = append(example.Values, learn.Value{Field: given.Field, Value: value, Click: learn.Click{URL: given.Page, Element: given.Element}})
	}
	return example, nil
}

func (v Value) decode() (any, error) {
	if v.Value == nil {
		return nil, errors.New("give a value")
	}
	value, err := learn.DecodeValue(v.Value)
	if err != nil || v.As == "" {
		return value, err
	}
	text, isText := value.(string)
	switch {
	case !isText:
		return nil, errors.New("only a text can be read as a number or a date")
	case v.As == "number":
		number, err := values.Float(text, values.Locale{})
		if err != nil || number == "" {
			return nil, fmt.Errorf("%q is not one clear number; write it as it should be in the output, such as 1299.5", text)
		}
		return json.Number(number), nil
	case v.As == "date":
		date, err := values.Date(text, values.Locale{})
		if err != nil || date == "" {
			return nil, fmt.Errorf("%q is not one clear date; write it as it should be in the output, such as 2026-03-04", text)
		}
		return date, nil
	}
	return nil, fmt.Errorf("unknown type %q; it is number or date", v.As)
}
