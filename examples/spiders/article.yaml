# Articles of three pages, each with fields from a linked page. Start the demo site first: trawl demo --serve localhost:8000
#   trawl crawl article.yaml
vars: {site: "http://localhost:8000"}
start: ${site}/stories
parsers:
  list:
    follow: {css: .stories a, parser: story} # the links to last pages give no second item
  story:
    items:
      - type: story
        fields:
          title: h1
          text: {css: .text > p, as: markdown, next: &next "a[rel=next]"} # the pages' texts, joined
          photos: {css: .text img, attr: src, all: true, next: *next} # their lists, appended
          shop:
            from: a.shop # these fields are read on the page that it links to
            fields:
              trade: p.trade
              rating: {css: .rating, as: float}
