# A search whose results load as you scroll; needs Chromium.
# Start the demo site first: trawl demo --serve localhost:8000
#   trawl crawl scrolling.yaml --var query=books
vars: {site: "http://localhost:8000", query: ""}   # an empty query finds every shop
start:
  url: ${site}/find
  actions:
    - {fill: "#q", value: "${query}"}
    - {press: Enter}
    - {scroll: end}
parsers:
  results:
    items:
      - type: shop
        each: "#found li"
        fields:
          name: b
          price: {css: .price, as: float}
