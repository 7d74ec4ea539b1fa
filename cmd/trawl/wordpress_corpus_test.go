package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// blogPost returns the nth post of a blog. Some are in Chinese, and some are short.
func blogPost(n int) testserver.Post {
	post := testserver.Post{
		Title: fmt.Sprintf("Field note %d: %s", n, testsite.Prose(-n, 3)), Slug: fmt.Sprintf("field-note-%d", n),
		Author: []string{"Ann Lee", "Bo Chen"}[n%2], Category: []string{"Birds", "Trees", "Rivers"}[n%3],
		Date: time.Date(2024, 1, 3*n, 9, 0, 0, 0, time.UTC),
	}
	if n%7 == 0 {
		post.Tags = []string{fmt.Sprint("t", n)} // its list has one post, and a shorter URL
	}
	for paragraph := range 1 + n%4 {
		text := testsite.Prose(100*n+paragraph, 50)
		if n%5 == 0 {
			text = testsite.ChineseProse(100*n+paragraph, 120)
		}
		post.Content += "<p>" + text + "</p>\n"
	}
	return post
}

// texts returns the Markdown of each item in JSON Lines, by URL, and fails the test if a
// URL comes twice.
func texts(t *testing.T, lines string) map[string]string {
	t.Helper()
	byURL := map[string]string{}
	for _, item := range decodeLines[trawl.Item](t, lines) {
		var data struct{ Markdown string }
		if err := json.Unmarshal(item.Data, &data); err != nil {
			t.Fatal(err)
		}
		if _, twice := byURL[item.URL]; twice {
			t.Fatalf("%s was delivered twice", item.URL)
		}
		byURL[item.URL] = data.Markdown
	}
	return byURL
}

// holdsPosts checks that a corpus has each post in its latest version, and that no other
// item repeats one.
func holdsPosts(t *testing.T, corpus map[string]string, posts []testserver.Post) {
	t.Helper()
	for _, post := range posts {
		opening := string([]rune(strings.TrimPrefix(post.Content, "<p>"))[:30])
		for url, text := range corpus {
			if strings.Contains(text, opening) != (url == post.URL) {
				t.Errorf("the text of %s should be in its own item and no other; %s has:\n%.600s", post.URL, url, text)
			}
		}
		if _, ok := corpus[post.URL]; !ok {
			t.Errorf("%s is missing", post.URL)
		}
	}
	if urls := slices.Sorted(maps.Keys(corpus)); strings.Contains(strings.Join(urls, " "), "replytocom") {
		t.Errorf("the corpus has copies: %v", urls)
	}
}

func TestAWordPressBecomesACleanGrowingCorpus(t *testing.T) {
	t.Parallel()
	blog, sh := testserver.WordPress(t), newShell(t)
	publish := func(from, to int) (posts []testserver.Post) {
		for n := from; n <= to; n++ {
			posts = append(posts, blogPost(n))
		}
		return blog.SavePosts(t, posts...)
	}
	posts := publish(1, 28)
	var comments []testserver.Comment
	for i := range 20 {
		comments = append(comments, testserver.Comment{Post: posts[27-i%10].ID, Author: "Reader", Content: testsite.Prose(9000+i, 20)})
	}
	comments = blog.SaveComments(t, comments...)
	night := func(job string, more ...string) map[string]string {
		t.Helper()
		args := []string{"crawl", blog.URL, "--markdown", "--dedupe", "--accumulate", "-o", job + ".jsonl", "--job", job, "--delay", "0", "--exclude", "wp-login"}
		sh.run(0, append(args, more...)...)
		return texts(t, sh.read(job+".jsonl"))
	}
	wholeSite := func() {
		t.Helper()
		corpus := night("site")
		holdsPosts(t, corpus, posts)
		if len(corpus) != len(posts) {
			t.Errorf("the corpus has more than the posts: %v", slices.Sorted(maps.Keys(corpus)))
		}
	}

	// One job reads the whole site, and one only what the front page links to.
	wholeSite()
	holdsPosts(t, night("front", "--depth", "1"), posts[18:])
	reply := fmt.Sprintf("%s?replytocom=%d", posts[27].URL, comments[0].ID)
	sh.run(0, "why", "site", reply).prints("as a copy of its canonical page, " + posts[27].URL)

	// Six posts leave the front page, and one is rewritten.
	posts = append(posts, publish(29, 34)...)
	posts[27].Content = "<p>" + testsite.Prose(5000, 120) + "</p>"
	blog.SavePosts(t, posts[27])
	holdsPosts(t, night("front", "--depth", "1"), posts[18:])

	// An old post is deleted, and then the site gets another theme.
	posts = append(posts, publish(35, 38)...)
	blog.DeletePosts(t, posts[0].ID)
	holdsPosts(t, night("front", "--depth", "1"), posts[18:])
	blog.SwitchTheme(t, testserver.BlockTheme)
	wholeSite()
	sh.run(0, "why", "site", reply).prints("as a copy of its canonical page, " + posts[27].URL)
}
