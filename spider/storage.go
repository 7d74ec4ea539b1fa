package spider

import (
	"encoding/json"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/weburl"
)

// sealStorage puts placeholders where a page has kept a secret in the browser's storage,
// as it does with a key that an action has typed.
func (v *vault) sealStorage(s *trawl.Storage) *trawl.Storage {
	return mapStorage(s, func(text string) string {
		text, _ = disarm(text)
		text, _ = v.mask(text)
		return text
	})
}

// openStorage undoes sealStorage, for the secrets that may go to the request's host.
func (o *outgoing) openStorage() *trawl.Storage {
	if o.sealed.Storage == nil {
		return nil
	}
	u, _ := weburl.Parse(o.sealed.URL) // prepare has checked it
	isRefused := func(secret string) bool { return !o.vault.hosts.allowsSecret(secret, u) }
	return mapStorage(o.sealed.Storage, func(text string) string {
		names := slices.DeleteFunc(namesIn(text), func(name string) bool {
			known := slices.Contains(o.vault.names, name) && !o.vault.signsRequest(name)
			return !known || slices.ContainsFunc(o.vault.secretsBehind(name), isRefused) || o.resolve(name, nil, nil) != nil
		})
		names = append(names, "")     // what disarm has added
		if json.Valid([]byte(text)) { // then each placeholder is inside a string
			return o.fill(text, placeholder, names, inJSON)
		}
		return o.fill(text, placeholder, names, func(value string) string { return value })
	})
}

// mapStorage returns a copy of s, which may be nil, with each key and value changed.
func mapStorage(s *trawl.Storage, change func(string) string) *trawl.Storage {
	if s == nil {
		return nil
	}
	mapArea := func(area map[string]string) map[string]string {
		changed := make(map[string]string, len(area))
		for key, value := range area {
			changed[change(key)] = change(value)
		}
		return changed
	}
	return &trawl.Storage{Local: mapArea(s.Local), Session: mapArea(s.Session), Databases: mapArea(s.Databases), Omitted: change(s.Omitted)}
}
