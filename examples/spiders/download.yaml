# Download files to a folder. Start the demo site first: trawl demo --serve localhost:8000
#   trawl crawl download.yaml
vars: {site: "http://localhost:8000"}
start: ${site}/files/
parsers:
  index:
    follow:
      - css: ul.files a
        parser: prices
        args: {shop: {}}
  prices:
    download: prices
    items:
      - type: price_list # trawl adds path, sha256 and size
        key: [shop]
        fields:
          shop: {arg: shop}
