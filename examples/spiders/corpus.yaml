# The main text of every page at or below a URL, as Markdown.
#   trawl crawl corpus.yaml --var from=https://docs.python.org/3/tutorial/
vars: {from: "http://localhost:8000/"}
start: ${from}
scope:
  mode: prefix
  exclude: '\.(pdf|epub|zip|gz|bz2|png|jpe?g|svg|txt)$'
parsers:
  page:
    items:
      - type: document
        key: [source]
        fields:
          source: {page: url}
          title: title
          text: {as: markdown} # the page's main content, without navigation
    follow:
      - pattern: . # follow every link that is in scope
expect:
  document: {filled: {text: 0.9}, max_drop: 0.1}
output: corpus.jsonl
