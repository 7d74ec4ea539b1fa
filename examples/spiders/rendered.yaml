# A page built by JavaScript; needs Chromium. Start the demo site first: trawl demo --serve localhost:8000
#   trawl crawl rendered.yaml
vars: {site: "http://localhost:8000"}
start:
  - url: ${site}/app
    render: true
    wait_for: "#top li"
parsers:
  top:
    items:
      - type: shop
        each: "#top li"
        fields:
          name: {}
