"""Pages of Debian's manuals, labelled by their templates. The labelled sets have few pages like them."""

from pathlib import Path

import lxml.html
from pages import Page

DOCBOOK_BARS = "//div[@class='navheader' or @class='navfooter']"

# The folder, its pages, one in how many of them is used, the main text, and the bars in it.
MANUALS = [
    ("/usr/share/doc/python3.11/html", "**/*.html", 12, "//div[@class='body']", "//script"),
    ("/usr/share/debian-reference", "*.zh-cn.html", 4, "//body", DOCBOOK_BARS),
    ("/usr/share/doc/postgresql-doc-15/html", "*.html", 40, "//body", DOCBOOK_BARS),
]


def load() -> list[Page]:
    pages = []
    for folder, pattern, step, main, bars in MANUALS:
        paths = sorted(Path(folder).glob(pattern))
        if not paths:
            raise SystemExit(f"{folder} has no pages; scripts/setup installs them")
        for path in paths[::step]:
            pages.append(Page("manuals", path, folder, "documentation", False, main_text(path, main, bars)))
    return pages


def main_text(path: Path, main: str, bars: str) -> str:
    root = lxml.html.parse(path)
    for bar in root.xpath(bars):
        bar.drop_tree()
    for block in root.iter("p", "li", "dt", "dd", "td", "th", "div", "pre", "br", "h1", "h2", "h3", "h4", "h5"):
        block.text = "\n" + (block.text or "")
        block.tail = "\n" + (block.tail or "")
    return str(root.xpath(main)[0].text_content())
