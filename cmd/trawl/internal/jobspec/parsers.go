package jobspec

import (
	"encoding/json"

	"github.com/trawl/trawl"
)

// parserSource is the part of a spec that a remote worker builds its parsers from.
// Its JSON goes with every task, and is read back as a Spec.
type parserSource struct {
	Spider    string            `json:"spider,omitempty"`
	Vars      map[string]string `json:"vars,omitempty"`
	Markdown  bool              `json:"markdown,omitempty"`
	WholePage bool              `json:"whole_page,omitempty"`
	PDF       bool              `json:"pdf,omitempty"`
	Submitted bool              `json:"submitted,omitempty"`
}

// ParserSource returns what a remote worker needs to parse the job's pages. It returns
// nil if the spider has secrets: a parser masks the secrets that a page echoes, so it
// must run where they are known.
func (spec *Spec) ParserSource() []byte {
	source := parserSource{Vars: spec.Vars, Markdown: spec.Markdown, WholePage: spec.WholePage, PDF: spec.PDF, Submitted: spec.Submitted}
	if spec.Spider != "" {
		def, err := spec.Definition(nil)
		if err != nil || def.LocalOnly {
			return nil
		}
		source.Spider = def.ForParsing
	}
	encoded, _ := json.Marshal(source) // strings and booleans always encode
	return encoded
}

// LoadParsers builds a spider from the result of ParserSource.
func LoadParsers(source []byte) (*trawl.Spider, error) {
	var spec Spec
	if err := json.Unmarshal(source, &spec); err != nil {
		return nil, err
	}
	if spec.Spider == "" {
		return spec.pageSpider(), nil
	}
	def, err := spec.Definition(nil)
	if err != nil {
		return nil, err
	}
	return def.Spider, nil
}
