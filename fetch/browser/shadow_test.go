package browser

import (
	"fmt"
	"slices"
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
)

func TestShadowRootsAreReadAsTheFlatTree(t *testing.T) {
	testserver.Chromium(t)
	s, f := newSite(t), newFetcher(t, Config{})
	const open = `<template shadowrootmode=open>`
	for i, c := range []struct{ page, waitFor, css, want string }{
		{page: `<x-a>` + open + `<slot name=first></slot> two <slot></slot> <slot name=none>four</slot></template>three<b slot=first>one</b><i slot=odd>hidden</i></x-a>`,
			css: "body", want: "one two three four"},
		{page: `<x-a>` + open + `<x-b>` + open + `one <slot></slot> three</template><slot></slot></x-b></template>two</x-a>`, css: "x-a > x-b", want: "one two three"},
		{page: `<x-a>` + open + `<ul><slot></slot></ul><noscript>no</noscript></template><li>one</li></x-a>`, css: "x-a > ul > li, noscript", want: "one"},
		{page: `<p>Price: <x-a>` + open + `<div class=amount>5</div></template></x-a></p>`, css: "p x-a .amount", want: "5"},
		{page: `<x-a>` + open + `shown</template><script type=application/json>{}</script></x-a>`, css: "x-a script", want: "{}"},
		{page: `<x-a><template shadowrootmode=open shadowrootclonable>once</template></x-a>`, css: "body", want: "once"},
		{page: `<x-a></x-a><script>let made = 0;
			customElements.define("x-a", class extends HTMLElement { constructor() {
				super();
				const root = this.attachShadow({mode: "open"});
				made++;
				setTimeout(() => root.innerHTML = "<b>" + made + "</b>", 1000);
			}})</script>`, waitFor: "x-a b", css: "x-a b", want: "1"},
	} {
		mustRender(t, f, request(s.serve(fmt.Sprint("/", i), c.page), c.waitFor), c.css, c.want)
	}
	url := s.serve("/links", `<title>Page</title><a href=1></a><x-a>`+open+`<base href=/no/><a href=2></a><slot></slot></template><a href=3></a></x-a><template><a href=no></a></template>`)
	resp := mustRender(t, f, request(url, ""), "title", "Page")
	if links := resp.Links(); !slices.Equal(links, []string{s.URL + "/1", s.URL + "/2", s.URL + "/3"}) {
		t.Errorf("links %q in %s", links, resp.Body)
	}
}
