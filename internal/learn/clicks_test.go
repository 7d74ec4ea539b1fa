package learn_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn"
	"github.com/trawl/trawl/internal/learn/learntest"
	"github.com/trawl/trawl/internal/learn/page"
)

// click is a field whose value is the text of the last element of a page that has just that text.
func (s *site) click(field, path, text string) learn.Value {
	value := learn.Value{Field: field, Value: text, Click: learn.Click{URL: origin + path}}
	var position int
	for n := range learntest.Page(s, origin+path, s.pages[path]).Root.Descendants() {
		if n.Type != html.ElementNode {
			continue
		}
		position++
		if strings.TrimSpace(page.Text(n)) == text {
			value.Click.Element = position
		}
	}
	return value
}

func TestAValueIsReadWhereItWasClicked(t *testing.T) {
	// In the second post, the tag is also the title's first word, and the list's excerpt starts with the lead.
	s := &site{T: t, pages: map[string]string{}}
	tag := func(n int) string { return onEvery3rd(n, fmt.Sprint("misc", n), fmt.Sprint("Hill", n)) }
	s.pages["/"] = layout("Welcome", repeat(func(n int) string {
		s.pages[fmt.Sprint("/post/", n)] = layout(fmt.Sprintf("Hill%d notes", n),
			fmt.Sprintf(`<h1>Hill%d notes</h1><div class="text"><p>We walked %[1]d miles.</p><p>More.</p></div>`, n))
		return fmt.Sprintf(`<article><h2><a href="/post/%d">Hill%[1]d notes</a></h2><p>We walked %[1]d miles. %s</p><footer><b>%s</b></footer></article>`,
			n, onEvery3rd(n, "Then it rained.", "Next we ate."), tag(n))
	}))
	values := []learn.Value{s.click("name", "/", "Hill2 notes"), s.click("tag", "/", "Hill2"), s.click("lead", "/post/2", "We walked 2 miles.")}
	result := s.learn(learn.Request{Start: origin + "/", Examples: []learn.Example{{Values: values}}})
	if rule := result.Fields[2].Rule; strings.Contains(rule, "regex") || strings.Contains(rule, "arg") {
		t.Errorf("the lead is read with %s", rule)
	}
	s.hasItems(result.Spider, func(n int) string {
		return fmt.Sprintf(`{"lead":"We walked %d miles.","name":"Hill%[1]d notes","tag":%[2]q}`, n, tag(n))
	})
}

func TestTheClickedListIsLearned(t *testing.T) {
	contents := repeat(func(n int) string { return fmt.Sprintf(`<li>Part %d</li><li>Notes %[1]d</li>`, n) })
	sections := repeat(func(n int) string { return fmt.Sprintf(`<section><h3>Part %d</h3><p>Text.</p></section>`, n) })
	s := &site{T: t, pages: map[string]string{"/": layout("Welcome", "<ol>"+contents+"</ol>"+sections)}}
	result := s.learn(learn.Request{Start: origin + "/", Examples: []learn.Example{{Values: []learn.Value{s.click("name", "/", "Part 3")}}}})
	s.hasItems(result.Spider, func(n int) string { return fmt.Sprintf(`{"name":"Part %d"}`, n) })
}

func TestAClickedElementIsReadWhole(t *testing.T) {
	text := func(n int, markup string) string {
		if n < 4 || n > 7 {
			return fmt.Sprintf("Paragraph %d", n)
		}
		return fmt.Sprintf("Paragraph %d"+markup, n, ", which goes on for a good while longer than the others do")
	}
	content := repeat(func(n int) string { return "<p>" + text(n, "<b>%s</b>") + "</p>" })
	s := &site{T: t, pages: map[string]string{"/": layout("Welcome", content)}}
	result := s.learn(learn.Request{Start: origin + "/", Examples: []learn.Example{{Values: []learn.Value{s.click("text", "/", "Paragraph 3")}}}})
	s.hasItems(result.Spider, func(n int) string { return fmt.Sprintf(`{"text":%q}`, text(n, "%s")) })
}
