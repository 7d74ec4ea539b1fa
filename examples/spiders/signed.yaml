# An API that wants a token and a signature. Start the demo site first: trawl demo --serve localhost:8000
#   SHOPS_PASSWORD='open sesame' SHOPS_KEY=demo-signing-key trawl crawl signed.yaml
vars: {site: "http://localhost:8000"}
login:
  url: ${site}/signed/token
  body: {user: demo, password: "${env:SHOPS_PASSWORD}"}
  token: $.access_token # the demo's tokens expire after four requests, and trawl logs in again
headers: {Authorization: "Bearer ${login:token}"}
start:
  url: ${site}/signed/shops?page=1
  method: GET
  form: &signed # added to the query each time that a request is sent
    ts: ${expr:now.unix}
    sign: ${expr:hmac("sha256", env.SHOPS_KEY, join([request.method, request.path, request.query], "\n"))}
parsers:
  shops:
    items:
      - type: shop
        each: $.shops[*]
        key: [id]
        fields: {id: $.id, name: $.name}
    follow:
      - json: $.next
        url: /signed/shops?page=${value}
        method: GET
        form: *signed
