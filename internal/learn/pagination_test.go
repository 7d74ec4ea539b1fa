package learn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/learn"
)

// newBlog has four pages of five posts, with these texts on the links between them.
func newBlog(t *testing.T, onward, back string) *site {
	s := &site{T: t, pages: map[string]string{}}
	paths := []string{"/", "/page/2/", "/page/3/", "/page/4/"}
	for i, path := range paths {
		var list strings.Builder
		for n := 5*i + 1; n <= 5*i+5; n++ {
			fmt.Fprintf(&list, `<article><h2><a href="/post/%d">Harvest %[1]d</a></h2><p>Notes of week %[1]d.</article>`, n)
		}
		if i+1 < len(paths) {
			fmt.Fprintf(&list, `<div class=nav-previous><a href="%s">%s</a></div>`, paths[i+1], onward)
		}
		if i > 0 {
			fmt.Fprintf(&list, `<div class=nav-next><a href="%s">%s</a></div>`, paths[i-1], back)
		}
		s.pages[path] = layout("Blog", list.String())
	}
	return s
}

func TestEveryPostIsFoundFromAnyPage(t *testing.T) {
	for i, path := range []string{"/", "/page/2/", "/page/3/", "/page/4/"} {
		request := learn.Request{Start: origin + path, Examples: example("", "title", fmt.Sprint("Harvest ", 5*i+2))}
		result := newBlog(t, "Older posts", "Newer posts").gives(request, 20, `{"title":"Harvest 1"}`)
		if followsNewer := strings.Contains(result.Spider, "newer posts"); followsNewer != (i > 0) {
			t.Errorf("from %s, the spider is\n%s", path, result.Spider)
		}
	}
}

func TestPagesBeforeTheStartAreReported(t *testing.T) {
	request := learn.Request{Start: origin + "/page/2/", Examples: example("", "title", "Harvest 7")}
	result := newBlog(t, "Next page", "Previous page").gives(request, 15, `{"title":"Harvest 20"}`)
	if len(result.Warnings) != 1 || !strings.HasSuffix(result.Warnings[0], "start at "+origin+"/") {
		t.Errorf("the warnings are %q", result.Warnings)
	}
}
