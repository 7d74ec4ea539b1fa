# A parser in Python; needs python3. Start the demo site first: trawl demo --serve localhost:8000
#   trawl try python.yaml localhost:8000/shop/7 --parser shop
#   trawl crawl python.yaml
vars: {site: "http://localhost:8000"}
start: ${site}/city/yunxi
parsers:
  list:
    follow:
      - {css: ul.shops a, parser: shop}
      - css: a[rel=next]
  shop:
    program: python3 shop.py           # runs in the folder of this file
