# A JSON API with a cursor. Start the demo site first: trawl demo --serve localhost:8000
#   trawl crawl api.yaml
vars: {site: "http://localhost:8000"}
start: ${site}/api/shops
parsers:
  shops:
    items:
      - type: shop
        each: $.shops[*]
        key: [id]
        fields:
          id: $.id # large integers keep all their digits
          name: $.name
          price: {json: $.price, as: float}
          tags: $.tags
    follow:
      - json: $.next # null on the last page, so the crawl ends there
        url: /api/shops?cursor=${value}
