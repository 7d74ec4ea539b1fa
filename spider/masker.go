package spider

import (
	"cmp"
	"encoding/json"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/web/weburl"
)

// A masker keeps a vault's secrets out of a parser's output, and counts the values that had one.
type masker struct {
	vault *vault
	out   *trawl.Output
}

// value returns a value without the secrets that the page gave back.
func (m masker) value(value any) any {
	if m.vault.empty() {
		return value
	}
	switch value := value.(type) {
	case string:
		text, names := m.vault.mask(value)
		if names != nil {
			m.out.Count(coverage.Masked, 1)
		}
		return text
	case json.Number:
		if text := m.value(string(value)); text != string(value) {
			return text
		}
	case []any:
		all := make([]any, len(value))
		for i, v := range value {
			all[i] = m.value(v)
		}
		return all
	case map[string]any:
		all := make(map[string]any, len(value))
		for name, v := range value {
			all[m.value(name).(string)] = m.value(v)
		}
		return all
	case record:
		all := make(record, len(value))
		for i, e := range value {
			all[i] = entry{e.name, m.value(e.value)}
		}
		return all
	}
	return value
}

// json is value for JSON text.
func (m masker) json(text json.RawMessage) json.RawMessage {
	if _, names := m.vault.mask(string(text)); names == nil {
		return text
	}
	value, _ := decodeStrictly(string(text)) // it is a part of a reply that was decoded
	return appendJSON(nil, m.value(value))
}

// request puts placeholders where a program's request has secrets, as a follow rule does.
func (m masker) request(req *trawl.Request, from *trawl.Response) {
	d := draft{vault: m.vault}
	mask := func(text string) string { return d.text(template{}.plus(literal, text), verbatim) }
	req.Args = m.json(req.Args)
	if req.Body != nil {
		req.Body = []byte(mask(string(req.Body)))
	}
	for _, values := range req.Header {
		for i, value := range values {
			values[i] = mask(value)
		}
	}
	for i, a := range req.Actions {
		req.Actions[i].Value = mask(a.Value)
	}
	req.Secrets = nil
	link := m.vault.disarmURL(req.URL)
	absolute, _ := from.Resolve(link)
	u, err := weburl.Parse(cmp.Or(absolute, link))
	if err != nil { // the engine accounts for it
		req.URL, _ = m.vault.mask(link)
		return
	}
	d.address(req, u.WithRoute(link), from.Request)
}
