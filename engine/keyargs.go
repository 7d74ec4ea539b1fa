package engine

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/trawl/trawl"
)

// addKeyArgs adds to a request's Distinct those of its args that are key args of its
// parser. Letter case is ignored, as it is in the headings of a start list.
func (p *plan) addKeyArgs(req *trawl.Request) {
	names := p.identity.KeyArgs[req.Parser]
	if len(names) == 0 {
		return
	}
	var args map[string]json.RawMessage
	_ = json.Unmarshal(req.Args, &args) // args that are no object have no names
	distinct := slices.Clone(req.Distinct)
	for arg := range args {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, arg) }) {
			distinct = append(distinct, arg)
		}
	}
	slices.Sort(distinct)
	req.Distinct = slices.Compact(distinct)
}
