# A page behind a login form. Start the demo site first: trawl demo --serve localhost:8000
#   SHOPS_PASSWORD='open sesame' trawl crawl login.yaml
vars: {site: "http://localhost:8000"}
login:
  url: ${site}/login
  form: # the form's hidden fields are sent too
    user: demo
    password: ${env:SHOPS_PASSWORD}
retry_if: input[type=password] # if a page shows the login form, log in again and retry
start: ${site}/members
parsers:
  members:
    items:
      - type: discount
        each: table.discounts tr
        key: [shop]
        fields:
          shop: td:nth-child(1)
          percent: {css: "td:nth-child(2)", as: int}
