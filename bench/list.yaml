# The scrape workload for real pages, which come from --urls. It has no rule to follow a link.
name: list
start: []
parsers:
  page:
    items:
      - type: page
        fields:
          title: title
          heading: h1
          summary: p
          members: {css: "h2, h3", all: true}
