name: my shop # want 7: a name is up to 60
start_urls: [a] # want 1: unknown key "start_urls" in the spider; did you mean "start"?
delay: 1s # want 1: it belongs under limits
vars: {site: "http://h.test"}
charset: klingon # want 10: unknown charset
locale: "!" # want 9: is not a locale
scope: site # want 8: the choices are host, domain, prefix, any
cookies: absent.txt # want 10: absent.txt
user_agent: ${env:AGENT} # want 13: is allowed only in a request's
limits:
  per_host: many # want 13: give a whole number
  delay: 2 # want 10: with its unit
  max-pages: 2 # want 3: did you mean "max_pages"?
schedule:
  cron: 0 25 * * * # want 9: cannot be read
  timezone: Mars/Base # want 13: unknown time zone
retry_if: {status: 9} # want 20: give an HTTP status
login: {url: "${site}/login"} # want 8: login needs the key "form"
start:
  - ${stie}/a # want 5: undefined variable "stie"; did you mean "site"?
  - ${site}/?key=${KEY} # want 5: write ${env:KEY}
  - ${env:SITE}/a # want 5: allowed only in the path or query
  - ${site}/[1-9] # want 5: write a range as {1..50}
  - ${site}/{1..99999}/{1..99999} # want 5: too many URLs
  - ftp://h.test/ # want 5: not an http or https URL
  - http://u:pw@h.test/ # want 5: start URL "http://h.test/": its password would be stored
  - {url: h.test, form: {a: b}, body: c} # want 39: not both
  - {url: h.test, headers: {"A B": c}} # want 29: not a header's name
parsers:
  list:
    follow:
      - css: a[href # want 14: is never closed
        parser: detial # want 17: unknown parser "detial"; did you mean "detail"?
        args: {city: {}}
      - url: /x?c=${cursor} # want 14: undefined variable "cursor"
      - css: #id # want 13: put a value that begins with # in quotes
      - parser: detail # want 9: needs a selector, a pattern or a url
  detail:
    items:
      - type: product
        feilds: # want 9: unknown key "feilds" in item "product"; did you mean "fields"?
          a: h1
      - type: offer
        key: nme # want 14: unknown field "nme"; did you mean "name"?
        fields:
          name: {css: h1, h2} # want 27: a value that holds a comma in quotes
          a: {css: a, json: $.a} # want 23: two sources
          b: //a] # want 14: XPath "//a]"
          c: {json: a.b} # want 21: begins with $
          d: a::before # want 14: there are ::text and ::attr(NAME)
          e: {as: number} # want 19: did you mean "float"?
          f: {regex: '(?<=a)b'} # want 22: no look-ahead or look-behind
          g: {format: "%Y"} # want 23: format goes with as: date
          h: {arg: citty} # want 20: did you mean "city"?
          i: {required: true, default: 0} # want 40: never takes its default
          j: {all: maybe} # want 20: expected true or false
expect:
  prodcut: {min: 1} # want 3: did you mean "product"?
  offer: {filled: {name: 99}} # want 26: give a share
