package spider

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/trawl/trawl"
)

// aliasHeader lists, as NAME=ALIAS, the secrets that have been replaced in a response. A parser,
// also in a replay, masks an alias like its secret. An alias is random, so that no page can
// write it, and is all digits, so that it needs no escaping and can stand for a JSON number.
//
// A token is replaced as soon as the response arrives, because it outlives neither its run nor
// its process, and a later reader could not recognize it. The others are replaced for an archive.
const aliasHeader = "Trawl-Masked"

func (v *vault) addAlias(name string) {
	if v.aliases == nil {
		v.aliases = map[string]string{}
	}
	var random [12]byte
	_, _ = rand.Read(random[:]) // it never fails
	v.aliases[name] = fmt.Sprintf("1%020d%010d", binary.BigEndian.Uint64(random[:8]), binary.BigEndian.Uint32(random[8:]))
}

// learnAliases notes the aliases in a response, which may be from an archive.
func (v *vault) learnAliases(header http.Header) {
	for _, entry := range header.Values(aliasHeader) {
		name, alias, _ := strings.Cut(entry, "=")
		if own, ok := v.aliases[name]; ok && len(alias) == len(own) {
			v.echoes.add(name, alias)
		}
	}
}

// hide replaces some secrets in a response with their aliases.
func (v *vault) hide(resp *trawl.Response, secrets *echoes) {
	var hidden []string
	hide := func(text string) string {
		replaced, names := secrets.replace(text, func(name string) string { return v.aliases[name] })
		hidden = append(hidden, names...)
		return replaced
	}
	if secrets.mayOccur(func(core string) bool { return bytes.Contains(resp.Body, []byte(core)) }) {
		resp.Body = []byte(hide(string(resp.Body)))
		resp.Header.Del("Content-Length")
	}
	for name, values := range resp.Header {
		for i := 0; i < len(values) && name != "Set-Cookie" && name != aliasHeader; i++ {
			values[i] = hide(values[i])
		}
	}
	if resp.Header == nil && hidden != nil {
		resp.Header = http.Header{}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(hidden))) {
		resp.Header.Add(aliasHeader, name+"="+v.aliases[name])
	}
}

// MaskResponse returns a response that may be kept, because the secrets that it repeats are
// replaced. The spider's parsers give the same output for it. resp does not change.
func (d *Definition) MaskResponse(resp *trawl.Response) *trawl.Response {
	if d.vault == nil || d.vault.empty() { // a spider of bare URLs has no vault
		return resp
	}
	masked := *resp
	masked.Header = resp.Header.Clone()
	d.vault.hide(&masked, &d.vault.echoes)
	return &masked
}
