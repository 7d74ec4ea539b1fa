package dedupe

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/corpus/internal/similar"
	"github.com/trawl/trawl/internal/frontier"
)

// maxUnconfirmed is how many items may name a page as canonical for that to be believed
// although the texts differ. More are a sign of a URL that is fixed in the site's template.
const maxUnconfirmed = 3

// canonicalVerdict applies the first rule. Once the texts have confirmed a link, it holds until
// the item itself changes. So an old copy does not come back when its original is rewritten.
func (x *Index) canonicalVerdict(r *record) verdict {
	if !r.namesOther() || x.onlyItemAt(r.URL, r.Type) == nil {
		return verdict{}
	}
	target := x.onlyItemAt(r.Canonical, r.Type)
	if target == nil || compareRank(target, r) > 0 || x.lists(target, r) {
		return verdict{}
	}
	if r.Confirmed && bytes.Equal(r.Of, target.id[:]) {
		return r.verdict
	}
	own, other := x.text(r), x.text(target)
	plausible := !isCommonMistake(location(r.URL), location(r.Canonical))
	confirmed := similar.Copies(own, other) || plausible && similar.Versions(own, other)
	claims, _ := kv.Load[int](x.tx, claimCountKey(r.Canonical))
	if confirmed || plausible && claims <= maxUnconfirmed && other.HasExact() {
		return verdict{Kind: Canonical, Of: target.id[:], Confirmed: confirmed}
	}
	return verdict{}
}

// isCommonMistake reports whether a page's canonical URL is one that sites often name wrongly:
// the home page, a folder above the page, or the same URL without a page number or an ID.
func isCommonMistake(page, canonical string) bool {
	host, rest, _ := strings.Cut(canonical, "/")
	stem := strings.TrimSuffix(rest, path.Ext(rest))
	if strings.HasSuffix("/"+stem, "/index") {
		stem = strings.TrimSuffix(stem, "index")
	}
	if stem == "" || withoutDigits(page) == withoutDigits(canonical) {
		return true
	}
	added, extends := strings.CutPrefix(page, host+"/"+strings.TrimSuffix(stem, "/"))
	below := strings.HasPrefix(added, "/") && !strings.HasPrefix(added, "/?")
	return extends && (below || strings.ContainsFunc(added, unicode.IsDigit))
}

func withoutDigits(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsDigit), "")
}

// onlyItemAt returns a page's item of a type, or nil unless it has exactly one. Links
// between pages say nothing about which of several items match.
func (x *Index) onlyItemAt(url, itemType string) *record {
	url, _, _ = strings.Cut(url, "#")
	for _, spelling := range []string{url, "https://" + location(url), "http://" + location(url)} {
		ids := x.tx.Set(itemsKey(spelling, itemType)).All()
		if len(ids) == 1 {
			return loadRecord(x.tx, ids[0])
		}
		if len(ids) > 1 {
			break
		}
	}
	return nil
}

// link lists an item under its page and under the page that it names as canonical.
func (x *Index) link(r *record) {
	if items := x.tx.Set(itemsKey(r.URL, r.Type)); items.Len() < maxListed {
		items.Add(r.id)
	}
	x.noteType(r.Type)
	x.pageChanged(r)
	if r.namesOther() {
		x.tx.List(claimsKey(r.Canonical)).Append(r.id)
		x.countClaim(r.Canonical, 1)
	}
}

// unlink undoes link. The list of claims keeps the item, which only costs it a new verdict.
func (x *Index) unlink(r *record) {
	if r.URL == "" {
		return
	}
	x.tx.Set(itemsKey(r.URL, r.Type)).Remove(r.id)
	x.pageChanged(r)
	if r.namesOther() {
		x.countClaim(r.Canonical, -1)
	}
}

// pageChanged queues the items whose verdicts depend on whether a page has exactly one item.
func (x *Index) pageChanged(r *record) {
	items := x.tx.Set(itemsKey(r.URL, r.Type)).All()
	if len(items) > 2 {
		return
	}
	x.queue.add(x.tx.List(claimsKey(r.URL)).All()...)
	x.queue.add(slices.DeleteFunc(items, func(id frontier.Key) bool { return id == r.id })...)
}

func (x *Index) noteType(itemType string) {
	types, _ := kv.Load[[]string](x.tx, typesKey)
	if len(types) < maxListed && !slices.Contains(types, itemType) {
		kv.Store(x.tx, typesKey, append(types, itemType))
	}
}

func (x *Index) countClaim(url string, n int) {
	count := addTo(x.tx, claimCountKey(url), n)
	if count == maxUnconfirmed || count == maxUnconfirmed+1 {
		x.queue.add(x.tx.List(claimsKey(url)).All()...)
	}
}
