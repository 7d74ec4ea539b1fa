# A trawl spider. It works on any site as it is; docs/spiders.md has every key.
#
#   trawl check @FILE@          finds errors
#   trawl try @FILE@ URL        shows what one page gives
#   trawl crawl @FILE@          crawls
#
# For completion in an editor, run 'trawl check --schema > spider.schema.json'
# and begin this file with the comment: yaml-language-server: $schema=spider.schema.json

vars:
  site: @SITE@ # --var site=... overrides it

start:
  - ${site} # goes to the first parser; a URL may hold a range, as in ?page={1..20}

limits:
  depth: 1 # links from a start URL; leave it out for no limit
  delay: 250ms # between two requests to a host

parsers:
  page:
    items:
      - type: page
        # each: li.product # an item for each match, in place of one for the page
        # key: [title] # the fields that identify an item from run to run
        fields:
          title: title # a CSS selector; the value is the text of its first match
          headings: {css: "h1, h2", all: true}
          # price: {css: .price, as: float}
          # image: {css: img, attr: src, as: url}
          # text: {as: markdown}
    follow:
      - css: a[href] # every link on this site, for this parser again
      # - css: h2 > a
      #   parser: detail # another parser, which reads the arg as {arg: name}
      #   args: {name: {}}

# A run that does not meet this is not published, and exits 1.
expect:
  page: {min: 1}

# output: [items.jsonl] # in place of standard output; also .csv, .db, postgres://...
