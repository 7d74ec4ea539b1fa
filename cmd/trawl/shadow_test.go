//go:build linux

package main

import (
	"testing"

	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestTextAndLinksInShadowRoots(t *testing.T) {
	t.Parallel()
	sh, _ := browserShell(t)
	site := testsite.Serve(t, testsite.Routes{
		"/": testsite.Body("text/html", `<title>Home</title><main><x-card><span slot=title>Tea</span></x-card></main><script>
			document.querySelector("x-card").attachShadow({mode: "open"}).innerHTML = "<h1><slot name=title></slot></h1><p>Read <a href=/more>more</a>.</p>"</script>`),
		"/more": testsite.Page("More"),
	})
	sh.run(0, "crawl", site.URL, "--render", "--markdown").prints(`# Tea\n\nRead [more](`+site.URL+`/more).`, `"title":"More"`)

	sh.write("cards.yaml", "start: {url: "+site.URL+", render: true}\nparsers: {p: {items: {type: t, fields: {name: [x-card > h1, title]}}, follow: x-card a}}")
	sh.run(0, "crawl", "cards.yaml").prints(`"name":"Tea"`, `"name":"More"`)
}
