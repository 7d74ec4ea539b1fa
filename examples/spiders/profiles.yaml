# A Chinese profile site in GBK: a list of cities, each city's people, and their profiles.
# Start the demo site first: trawl demo --serve localhost:8000
#   trawl crawl profiles.yaml
vars: {site: "http://localhost:8000"}
start: ${site}/people/
timezone: Asia/Shanghai # for "3小时前" and "昨天"
parsers:
  cities:
    follow:
      - css: ul.cities a
        parser: city
        args: {city: {}} # the link's text
  city:
    follow:
      - css: ul.people a
        parser: person
        args: {city: {arg: city}}
      - css: a:contains("下一页")
  person:
    items:
      - type: person
        key: [id]
        fields:
          id: {page: url, regex: '(\d+)$', as: int}
          name: {in: {page: structured}, json: $.opengraph.title}
          city: {arg: city}
          # The rows differ from profile to profile. A label finds its value in any of them.
          sex: {label: 性别}
          age: {label: 年龄, as: int} # "年　龄：28岁"
          months: {expr: item.age * 12}
          income: {label: 月收入, as: range} # "1.5-2万"
          visits: {label: 人气, as: int} # "1万2千"
          tags: {css: .tags, expr: 'split(value, "、")'}
          specs: {css: dl.specs, as: pairs}
          state: {css: script, regex: 'window\.S = (.*);', as: js}
          seen: {label: 最近登录, as: date} # "昨天 12:30"
      - type: post
        each: {css: table.posts, as: table}
        fields:
          author: //h1
          year: {json: '$["年份"]', as: int}
          title: {label: 标题}
        where: item.year > 2020
expect:
  person:
    min: 12
    filled: {name: 100%, city: 100%, sex: 100%, age: 100%, months: 100%, income: 100%, visits: 100%, tags: 100%, specs: 100%, state: 100%, seen: 100%}
  post: {min: 24, filled: {author: 100%, year: 100%, title: 100%}}
