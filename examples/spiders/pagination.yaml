# A paginated list, with one item per row. Start the demo site first: trawl demo --serve localhost:8000
#   trawl crawl pagination.yaml --var city=hoshino
vars:
  site: http://localhost:8000
  city: marrowby
start: ${site}/city/${city} # if you know the number of pages: ...?page={1..3}
parsers:
  list:
    items:
      - type: shop
        each: ul.shops > li
        key: [link]
        fields:
          name: a
          link: {css: a, as: url}
          id: {css: a, attr: href, regex: '\d+$', as: int}
    follow:
      - css: a[rel=next] # without `parser`, the next page goes to this parser
