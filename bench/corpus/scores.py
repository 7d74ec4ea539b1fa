"""Scores extracted text against the labels, as each data set's authors do."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from statistics import fmean

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pages import Page

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uac00-\ud7af"
TOKEN = re.compile(rf"[{CJK}]|[^\W{CJK}]+")
READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])

# The rows of the report.
GROUPS: dict[str, Callable[[Page], bool]] = {
    "WCXB, all seven kinds": lambda p: p.source == "wcxb",
    "WCXB, articles": lambda p: p.source == "wcxb" and p.kind == "article",
    "WCXB, forums": lambda p: p.source == "wcxb" and p.kind == "forum",
    "magic-html, articles": lambda p: p.source != "wcxb" and p.kind == "article",
    "magic-html, Chinese and Japanese articles": lambda p: p.cjk and p.kind == "article",
    "magic-html, forums": lambda p: p.source != "wcxb" and p.kind == "forum",
}


def plain_text(markdown: str) -> str:
    """Returns what a reader of the Markdown sees, without link targets and images."""
    return "\n".join(token_text(token) for token in READER.parse(markdown))


def token_text(token: Token) -> str:
    if token.type == "inline":
        return "".join(token_text(child) for child in token.children or [])
    if token.type in ("text", "code_inline", "fence", "code_block"):
        return str(token.content)
    if token.type in ("softbreak", "hardbreak") or token.content == "<br>":
        return "\n"
    return ""


def precision_recall(got: Iterable[Hashable], wanted: Iterable[Hashable]) -> tuple[float, float]:
    have, want = Counter(got), Counter(wanted)
    if not have and not want:
        return 1, 1
    common = (have & want).total()
    return common / max(have.total(), 1), common / max(want.total(), 1)


def f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0


def units(page: Page, text: str) -> Sequence[Hashable]:
    """WCXB counts lower-cased words, and magic-html runs of four tokens."""
    if page.source == "wcxb":
        return re.findall(r"\w+", text.lower())
    tokens = TOKEN.findall(text)
    return [tuple(tokens[i : i + 4]) for i in range(max(len(tokens) - 3, min(len(tokens), 1)))]


def page_score(page: Page, text: str) -> tuple[float, float]:
    return precision_recall(units(page, text), units(page, page.text))


def group_score(pages: Sequence[Page], scores: Mapping[str, tuple[float, float]]) -> float:
    """WCXB takes the mean F1, and magic-html the F1 of mean precision and mean recall."""
    pairs = [scores[page.name] for page in pages]
    if pages[0].source == "wcxb":
        return fmean(f1(*pair) for pair in pairs)
    return f1(fmean(p for p, _ in pairs), fmean(r for _, r in pairs))
