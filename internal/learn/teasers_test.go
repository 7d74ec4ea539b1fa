package learn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/learn"
)

// categoryOf gives posts 1 and 2 one category, posts 3 and 4 the next, and so on.
func categoryOf(n int) string { return []string{"Travel", "Cooking", "Music"}[(n-1)/2%3] }

// A blog has twelve posts. In its markup, {url}, {title} and {category} stand for those of a post.
type blog struct {
	row    string // in the list
	own    string // in the post's page, below its text
	teaser string // of the next and the previous post
	folder string
}

func (b blog) site(t *testing.T) *site {
	url := func(n int) string { return fmt.Sprintf("%s/post-%c/", b.folder, 'a'+n) }
	fill := func(markup string, n int) string {
		if n < 1 || n > 12 {
			return ""
		}
		return strings.NewReplacer("{url}", url(n), "{title}", fmt.Sprint("A long story, part ", n), "{category}", categoryOf(n)).Replace(markup)
	}
	const menu = `<ul class=topics><li><a href="/c/Travel">Travel</a><li><a href="/c/Cooking">Cooking</a><li><a href="/c/Music">Music</a></ul>`
	s := &site{T: t, pages: map[string]string{}}
	s.pages["/"] = layout("Welcome", "<div>"+repeat(func(n int) string {
		post := fill(`<article><h1><a href="{url}">{title}</a></h1><p>Some text.</p></article>`, n)
		s.pages[url(n)] = layout(fill("{title}", n), post+"<section>"+fill(b.own, n)+"<div class=more>"+fill(b.teaser, n+1)+fill(b.teaser, n-1)+"</div></section>") + menu
		return fill(`<div class=post><h2><a href="{url}">{title}</a></h2>`+b.row+"</div>", n)
	})+"</div>")
	return s
}

func (b blog) request(field string) learn.Request {
	return learn.Request{Start: origin + "/", Examples: example(b.folder+"/post-d/", "title", "A long story, part 3", field, "Cooking")}
}

func (b blog) givesCategories(t *testing.T) {
	t.Helper()
	s := b.site(t)
	s.hasItems(s.learn(b.request("category")).Spider, func(n int) string {
		return fmt.Sprintf(`{"category":%q,"title":"A long story, part %d"}`, categoryOf(n), n)
	})
}

const (
	categoryLink = `<a class=category href="/c/{category}">{category}</a>`
	card         = `<div class=card>` + categoryLink + `<h5><a href="{url}">{title}</a></h5></div>`
)

func TestAValueOnlyInATeaserIsNotLearned(t *testing.T) {
	for name, b := range map[string]blog{
		"card":          {teaser: card, folder: "/posts"},
		"with a label":  {teaser: `<div><h5><a href="{url}">{title}</a></h5><p>Category: {category}</p></div>`, folder: "/posts"},
		"at the root":   {teaser: card},
		"inside a link": {teaser: `<a href="{url}"><b>{title}</b> <i class=category>{category}</i></a>`, folder: "/posts"},
		"row":           {teaser: `<li><a href="{url}">{title}</a> ` + categoryLink + `</li>`, folder: "/posts"},
	} {
		t.Run(name, func(t *testing.T) {
			result := b.site(t).learn(b.request("category"))
			if len(result.Failures) != 1 || !strings.Contains(result.Failures[0].Reason, "another item, "+origin+b.folder+"/post-e/") {
				t.Errorf("the failures are %+v", result.Failures)
			}
		})
	}
}

func TestAnotherPlaceIsPreferredToATeaser(t *testing.T) {
	for name, b := range map[string]blog{
		"row":     {row: categoryLink},
		"meta":    {own: `<meta name=section content="{category}">`},
		"JSON-LD": {own: `<script type="application/ld+json">{"@type":"Article","articleSection":"{category}"}</script>`},
		"link":    {own: `<p><a href="/posts/{category}/">{category}</a></p>`},
	} {
		b.teaser, b.folder = card, "/posts"
		t.Run(name, b.givesCategories)
	}
}

func TestAValueBesideLinksToOtherItemsIsInNoTeaser(t *testing.T) {
	for name, b := range map[string]blog{
		"footer":    {own: categoryLink, teaser: `<a href="{url}"><h4>{title}</h4></a>`},
		"own title": {own: `<div><h2><a href="/posts/0/">{title}</a></h2>` + categoryLink + `</div>`},
		"facts":     {own: `<table><tr><th>Topic<td><i>{category}</i> <a href="/posts/x/">more</a><tr><th>Series<td><a href="/posts/y/">Stories</a></table>`},
	} {
		b.folder = "/posts"
		t.Run(name, b.givesCategories)
	}
}

func TestATeaserIsReadIfTheFieldIsForIt(t *testing.T) {
	b := blog{teaser: card, folder: "/posts"}
	b.site(t).gives(b.request("related_category"), 12, `{"related_category":"Music","title":"A long story, part 4"}`)

	req := learn.Request{Start: origin + "/", Examples: example("/posts/post-d/", "title", "A long story, part 3", "sequel", "A long story, part 4")}
	b.site(t).gives(req, 12, `{"sequel":"A long story, part 8","title":"A long story, part 7"}`)
}

func TestAValueThatOnlyTheRowShowsIsReadThere(t *testing.T) {
	b := blog{row: `<i class=code>No. {url}</i>`, folder: "/posts"}
	req := learn.Request{Start: origin + "/", Examples: example("/posts/post-d/", "title", "A long story, part 3", "code", "No. /posts/post-d/", "mood", "Absent")}
	s := b.site(t)
	result := s.learn(req)
	if len(result.Failures) != 1 || result.Failures[0].URL != origin+"/posts/post-d/" {
		t.Errorf("the failures are %+v", result.Failures)
	}
	s.hasItems(result.Spider, func(n int) string {
		return fmt.Sprintf(`{"code":"No. /posts/post-%c/","title":"A long story, part %d"}`, 'a'+n, n)
	})
}
