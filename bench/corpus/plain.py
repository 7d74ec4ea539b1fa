"""Small, plain pages, made from the labelled texts.

Nearly all labelled pages are large and have much boilerplate. From those alone,
the model would learn that a short page has no content.
"""

import random
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from pages import Page

COUNT = 320
MENU = ["Home", "News", "Products", "About", "Blog", "Contact", "Archive", "Help", "首页", "新闻", "体育", "会社概要"]
FOOTERS = ["© 2026 Example. All rights reserved.", "Legal", "版权所有 示例网", "Powered by Example", "Impressum"]

LINK = '<a href="/a">{}</a>'
# Lines that sites put under an article, often in the same element. {} is some text.
TRAILERS = [
    f"<ul><li>上一篇：{LINK}<li>下一篇：没有了</ul>",
    f"<p>下一篇：{LINK}</p>",
    f"<div>前の記事：{LINK}</div>",
    f"<p>{LINK.format('Next page →')}</p>",
    f"<div>{LINK.format('« Previous post')} {LINK.format('Next post »')}</div>",
    "<p>（责任编辑：王小明）</p>",
    "<div>编辑：李华 审核：张伟</div>",
    "<p>免责声明：本文仅代表作者个人观点，与本网无关。未经许可，请勿转载。</p>",
    f"<div>分享到：{LINK.format('微博')} {LINK.format('微信')}</div>",
    f"<p>Tags: {LINK.format('City')}, {LINK.format('Money')}</p>",
    f"<p>Lesen Sie auch: {LINK}</p>",
    f"<h3>相关阅读</h3><ul><li>{LINK}<li>{LINK}<li>{LINK}</ul>",
    f"<h3>関連記事</h3><p>{LINK}</p><p>{LINK}</p>",
    f"<h2>Related stories</h2><ul><li>{LINK}<li>{LINK}</ul>",
]
BYLINES = [
    "<div>2026年3月4日 10:00 来源：示例网 作者：王小明</div>",
    "<p>By Ann Lee, March 4, 2026</p>",
    "<div>04.03.2026, 10:00 Uhr</div>",
]


class Builder:
    """Writes one page, and notes which of its text is content."""

    def __init__(self, rng: random.Random, lines: Sequence[str]) -> None:
        self.rng = rng
        self.lines = iter(lines)
        self.content: list[str] = []

    def words(self, length: int) -> str:
        line = next(self.lines, "More text")
        return line[: length if line.isascii() else length // 3].strip()

    def text(self, length: int) -> str:
        self.content.append(self.words(length))
        return escape(self.content[-1])

    def maybe(self, chance: float, markup: str) -> str:
        return markup if self.rng.random() < chance else ""

    def wrap(self, inner: str, *tags: str) -> str:
        tag = self.rng.choice(tags)
        return f"<{tag}>{inner}</{tag.split()[0]}>" if tag else inner

    def menu(self, *tags: str) -> str:
        links = [f'<a href="/{i}">{name}</a>' for i, name in enumerate(self.rng.sample(MENU, self.rng.randint(2, 7)))]
        items = "<ul>" + "".join(f"<li>{link}</li>" for link in links) + "</ul>"
        return self.wrap(self.rng.choice([" | ".join(links), " ".join(links), items]), *tags)

    def part(self, length: int) -> str:
        kind = self.rng.choices(["p", "h2", "pre", "list", "table", "link"], [14, 2, 1, 1, 1, 1])[0]
        if kind == "list":
            return self.wrap("".join(f"<li>{self.text(25)}</li>" for _ in range(3)), "ul", "ol")
        if kind == "table":
            return "<table>" + "".join(f"<tr><td>{self.text(12)}<td>{self.text(8)}" for _ in range(3)) + "</table>"
        if kind == "link":
            return f'<p>{self.text(30)} <a href="/x">{self.text(15)}</a></p>'
        if kind == "h2":
            return f"<h2>{self.text(25)}</h2><p>{self.text(length)}</p>"
        return f"<{kind}>{self.text(self.rng.choice([length, length, 25]))}</{kind}>"

    def article(self) -> str:
        length = self.rng.choice([15, 40, 100, 300, 600])
        parts = "".join(self.part(length) for _ in range(self.rng.choice([1, 1, 2, 3, 5, 8])))
        byline = self.maybe(0.3, self.rng.choice(BYLINES))
        return (
            byline
            + self.wrap(parts + self.maybe(0.3, self.trailer()), "", "", "div", "div class=content")
            + self.maybe(0.3, self.trailer())
        )

    def trailer(self) -> str:
        return self.rng.choice(TRAILERS).format(*(escape(self.words(60)) for _ in range(3)))

    def comments(self) -> str:
        entries = (
            f"<div class=comment><b>Ann</b><p>{escape(self.words(150))}</p></div>" for _ in range(self.rng.randint(1, 5))
        )
        return self.wrap(
            self.maybe(0.7, "<h3>Comments</h3>") + "".join(entries), "div id=comments", "section class=comments"
        )

    def posts(self) -> str:
        outer = self.rng.choice(["div class=post", "article class=message", "div class=reply"])
        user = '<div class=author><a href="/u">user</a> 2026-03-04 10:00</div>'
        reply = self.maybe(0.5, '<div class=actions><a href="/r">Reply</a> <a href="/q">Quote</a></div>')
        texts = [self.text(self.rng.choice([6, 20, 80, 300])) for _ in range(self.rng.randint(2, 9))]
        return "".join(self.wrap(f"{user}<div class=content>{text}</div>{reply}", outer) for text in texts)

    def page(self) -> str:
        headline = self.text(self.rng.choice([8, 25, 50])) if self.rng.random() < 0.85 else ""
        is_forum = self.rng.random() < 0.15
        body = (f"<h1>{headline}</h1>" if headline else "") + (self.posts() if is_forum else self.article())
        body = self.wrap(body, "", "div", "main", "main" if is_forum else "article")
        if not is_forum:
            body += self.maybe(0.2, self.comments())
        header = self.maybe(
            0.7, self.menu("nav", "nav", "div", "header", "div class=nav", "div" if "<main" in body else "main")
        )
        sidebar = self.maybe(0.25, self.menu("aside", "div class=sidebar", "div"))
        footer = self.maybe(0.5, self.wrap(self.rng.choice(FOOTERS), "footer", "div id=footer"))
        return f"<title>{self.maybe(0.7, headline)}</title><body>{header}{body}{sidebar}{footer}"


def generate(sources: Sequence[Page], folder: Path) -> Iterator[Page]:
    rng = random.Random(0)
    articles = [page for page in sources if page.kind == "article" and len(page.text) > 1000]
    for number, source in enumerate(rng.choices(articles, [8 if page.cjk else 1 for page in articles], k=COUNT)):
        builder = Builder(rng, [line for line in source.text.splitlines() if len(line) > 30])
        path = folder / f"{number}.html"
        path.write_text(builder.page())
        yield Page("plain", path, source.site, "article", False, "\n".join(builder.content))
