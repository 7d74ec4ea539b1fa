package spider_test

import "testing"

func TestMetadataOfThePage(t *testing.T) {
	const parser = `{items: [{type: t, fields: {h: {page: headline}, a: {page: author}, p: {page: published}, l: {page: language}, c: {page: canonical}, year: {page: published, regex: '^\d+', as: int}}}]}`
	const page = `<html lang=en><title>春茶上市_云溪网</title><link rel=canonical href=/a/1>
		<h1>春茶上市</h1><p>2026年3月4日 10:00 来源：云溪日报<p>今年的春茶比往年早了十天，茶农们已经开始采摘。`
	out, err := parse(t, parser, asHTML, page)
	want := `{"h":"春茶上市","a":null,"p":"2026-03-04T10:00:00","l":"zh","c":"http://h.test/a/1","year":2026}`
	if got := dataOf(out.Items); err != nil || got != want {
		t.Errorf("got %s (%v)", got, err)
	}
}
