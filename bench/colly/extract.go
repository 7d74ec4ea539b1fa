package main

import (
	"net/url"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

type page struct {
	url  *url.URL
	root *html.Node
}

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
	title       = cascadia.MustCompile("title")
	heading     = cascadia.MustCompile("h1")
	summary     = cascadia.MustCompile("div.block")
	paragraph   = cascadia.MustCompile("p")
	members     = cascadia.MustCompile("section.detail h3")
	subheadings = cascadia.MustCompile("h2, h3")
	links       = cascadia.MustCompile("a[href]")

	toMarkdown = converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin()))
)

var extractors = map[string]func(page) fields{
	"map":  titleOnly,
	"wide": titleOnly,
	"scrape": func(p page) fields {
		return fields{Heading: p.first(heading), Summary: p.first(summary), Members: p.all(members)}
	},
	"list": func(p page) fields {
		return fields{Title: p.first(title), Heading: p.first(heading), Summary: p.first(paragraph), Members: p.all(subheadings)}
	},
	"markdown": mainContent,
}

func titleOnly(p page) fields { return fields{Title: p.first(title)} }

// mainContent passes one tree to both libraries, so the page is parsed once.
func mainContent(p page) fields {
	parser := readability.NewParser()
	article, err := parser.ParseAndMutate(p.root, p.url)
	if err != nil || article.Node == nil {
		return fields{} // the benchmark counts the pages without text
	}
	return fields{Title: article.Title(), Markdown: string(must(toMarkdown.ConvertNode(article.Node)))}
}

func (p page) first(selector cascadia.Selector) string {
	match := selector.MatchFirst(p.root)
	if match == nil {
		return ""
	}
	return text(match)
}

func (p page) all(selector cascadia.Selector) (texts []string) {
	for _, match := range selector.MatchAll(p.root) {
		texts = append(texts, text(match))
	}
	return texts
}

func attribute(element *html.Node, name string) string {
	for _, a := range element.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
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
