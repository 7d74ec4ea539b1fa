package main

import (
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
	"github.com/gocolly/colly/v2"
	"golang.org/x/net/html"
)

type item struct {
	URL  string `json:"url"`
	Data fields `json:"data"`
}

type fields struct {
	Title    string   `json:"title,omitempty"`
	Heading  string   `json:"heading,omitempty"`
	Summary  string   `json:"summary,omitempty"`
	Members  []string `json:"members,omitempty"`
	Markdown string   `json:"markdown,omitempty"`
}

var (
	title       = goquery.Single("title")
	heading     = goquery.Single("h1")
	summary     = goquery.Single("div.block")
	paragraph   = goquery.Single("p")
	members     = cascadia.MustCompile("section.detail h3")
	subheadings = cascadia.MustCompile("h2, h3")
	links       = cascadia.MustCompile("a[href]")

	toMarkdown = converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin()))
)

var extractors = map[string]func(*colly.HTMLElement) fields{
	"map":  titleOnly,
	"wide": titleOnly,
	"scrape": func(e *colly.HTMLElement) fields {
		return fields{Heading: first(e, heading), Summary: first(e, summary), Members: all(e, members)}
	},
	"list": func(e *colly.HTMLElement) fields {
		return fields{Title: first(e, title), Heading: first(e, heading), Summary: first(e, paragraph), Members: all(e, subheadings)}
	},
	"markdown": mainContent,
}

func titleOnly(e *colly.HTMLElement) fields { return fields{Title: first(e, title)} }

// mainContent passes one tree from Colly to both libraries, so the page is parsed once.
func mainContent(e *colly.HTMLElement) fields {
	parser := readability.NewParser()
	article, err := parser.ParseAndMutate(e.DOM.Get(0).Parent, e.Request.URL)
	if err != nil || article.Node == nil {
		return fields{} // the benchmark counts the pages without text
	}
	return fields{Title: article.Title(), Markdown: string(must(toMarkdown.ConvertNode(article.Node)))}
}

func first(e *colly.HTMLElement, selector goquery.Matcher) string {
	return strings.Join(all(e, selector), "")
}

func all(e *colly.HTMLElement, selector goquery.Matcher) (texts []string) {
	for _, match := range selector.MatchAll(e.DOM.Get(0)) {
		texts = append(texts, text(match))
	}
	return texts
}

// text reads an element as trawl does: a <br> is white space, which is collapsed.
func text(element *html.Node) string {
	var raw strings.Builder
	for n := range element.Descendants() {
		if n.Type == html.TextNode && n.Parent.Data != "script" && n.Parent.Data != "style" {
			raw.WriteString(n.Data)
		} else if n.Type == html.ElementNode && n.Data == "br" {
			raw.WriteByte(' ')
		}
	}
	return strings.Join(strings.Fields(raw.String()), " ")
}
