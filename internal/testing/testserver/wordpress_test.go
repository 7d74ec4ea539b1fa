package testserver_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
)

func TestWordPressShowsEachChange(t *testing.T) {
	site := testserver.WordPress(t)
	expect := func(url string, status int, texts ...string) {
		t.Helper()
		response, err := http.Get(url)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != status {
			t.Fatalf("%s: %s, %v", url, response.Status, err)
		}
		for _, text := range texts {
			if !strings.Contains(string(body), text) {
				t.Errorf("%s lacks %q", url, text)
			}
		}
	}

	posts := site.SavePosts(t,
		testserver.Post{Title: "绿茶", Content: "<p>First text</p>", Author: "Li Wei", Category: "Teas", Tags: []string{"spring"}},
		testserver.Post{Title: "Oolong", Content: "<p>Second text</p>"})
	comments := site.SaveComments(t, testserver.Comment{Post: posts[0].ID, Author: "Ann", Content: "A first comment"})
	site.SetOption(t, "posts_per_page", 1)
	expect(posts[0].URL, 200, "绿茶", "First text", "Li Wei", "Teas", "spring", "A first comment", "entry-title")
	expect(site.URL, 200, site.URL+"/page/2/")
	expect(site.URL+"/wp-login.php", 200, `name="pwd"`)

	posts[0].Content, comments[0].Content = "<p>Edited text</p>", "An edited comment"
	site.SavePosts(t, posts[0])
	site.SaveComments(t, comments...)
	site.DeletePosts(t, posts[1].ID)
	for _, theme := range []string{testserver.BlockTheme, testserver.OtherBlockTheme} {
		site.SwitchTheme(t, theme)
		expect(posts[0].URL, 200, "Edited text", "An edited comment", "wp-block-post-title", theme)
	}
	expect(posts[1].URL, 404)
}
