"""Turns labelled pages into examples to train on: blocks with features, labels and weights."""

import json
import random
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import align
import manuals
import numpy as np
import pages
import plain
from numpy.typing import NDArray
from pages import Page

PROJECT = Path(__file__).resolve().parents[2]
FOLDS = 4

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Variant:
    """The Go type of the same name."""

    omit: list[int] = field(default_factory=list)
    unnamed: bool = False


@dataclass
class Example:
    """A page, with an entry for each block in each list."""

    page: Page
    variant: Variant
    texts: list[str]
    features: Floats
    labels: Floats  # the share of the block that is content
    weights: Floats

    @property
    def is_original(self) -> bool:
        return self.page.source in pages.SETS and self.variant == Variant()

    @property
    def fold(self) -> int:
        # The manuals are few sites, so their pages are spread over the folds.
        number = len(self.page.text) if self.page.source == "manuals" else self.page.site_number // 3
        return number % FOLDS


class Describer:
    """Runs the Go program that gives the blocks of a page and their features."""

    def __init__(self) -> None:
        command = ["go", "run", "./internal/web/boilerplate/describe"]
        self.process = subprocess.Popen(command, cwd=PROJECT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.names: list[str] = []

    def describe(self, page: Page, variant: Variant) -> tuple[list[str], Floats]:
        assert self.process.stdin and self.process.stdout
        request = {"path": str(page.path), "variant": asdict(variant)}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        header = json.loads(self.process.stdout.readline())
        texts = header["texts"] or []
        self.names = header["labels"] or self.names
        values = np.frombuffer(self.process.stdout.read(4 * len(texts) * len(self.names)), "<f4")
        return texts, values.reshape(len(texts), len(self.names))

    def column(self, features: Floats, name: str) -> Floats:
        return features[:, self.names.index(name)]


def label(page: Page, texts: Sequence[str]) -> Floats:
    blocks = [align.tokens(text) for text in texts]
    lines = [align.tokens(line) for line in page.text.splitlines()]
    return np.array(align.Alignment(blocks, lines).shares(), np.float32)


def weigh(describer: Describer, page: Page, features: Floats, labels: Floats) -> Floats:
    """A block weighs as much as it changes its page's score. Short ones get a little more."""
    sizes = describer.column(features, "text.size") + 10
    weights = np.minimum(sizes / (sizes @ labels + 0.05 * sizes.sum() + 100), 0.15)
    weights[left_out(describer, page, features, labels)] = 0
    if page.source in ("magic-html", "manuals"):
        weights *= 2.5  # these are few, and have the other languages than English
    elif page.kind not in ("article", "forum", "documentation"):
        weights *= 0.8  # labellers agree less on what the content of a shop or a list is
    return np.asarray(weights, np.float32)


def left_out(describer: Describer, page: Page, features: Floats, labels: Floats) -> NDArray[np.bool_]:
    """Finds blocks that are probably content but not in the label. Many labels stop before a long text does."""
    sizes = describer.column(features, "text.size")
    # Blocks with the same path have the same values of these two features.
    group = describer.column(features, "path.start") * 10_000 + describer.column(features, "path.blocks")
    _, groups = np.unique(group, return_inverse=True)
    share = np.bincount(groups, sizes * labels) / np.bincount(groups, sizes)
    like_content = share[groups] > 0.15
    is_prose = describer.column(features, "text.linked") < 0.3
    missed = like_content & is_prose & (labels < 0.5)
    is_cut = page.source == "wcxb" and sizes @ missed > 0.1 * (sizes @ labels)
    return np.asarray(missed & is_cut)


def variants(describer: Describer, example: Example, rng: random.Random) -> Iterator[Variant]:
    """Most labelled articles are long and have modern markup. Most news is short, and much of it has old markup."""
    page = example.page
    if page.kind not in ("article", "forum") and page.source != "manuals":
        return
    is_content = (example.labels > 0.5) | (example.weights == 0)
    is_paragraph = describer.column(example.features, "text.size") > 80
    paragraphs = np.flatnonzero(is_content & is_paragraph)
    for _ in range(3 if page.source == "magic-html" else 1):
        kept = rng.choice([1, 2, 3, 4, 6, 9, 14])
        if page.source == "manuals" or page.kind == "forum" or len(paragraphs) <= kept:
            yield Variant(unnamed=True)
            return
        content = np.flatnonzero(is_content)
        # Without its content, the part between would be a row of advertisements.
        omit = range(paragraphs[kept - 1] + 1, content[-1] + 1)
        yield Variant(list(omit), unnamed=rng.random() < 0.35)


def prepare(describer: Describer, labelled: Sequence[Page], folder: Path) -> list[Example]:
    """Returns the examples of the pages, of the manuals, and of plain pages that it writes to the folder."""
    rng = random.Random(0)
    examples = []
    for page in [*labelled, *manuals.load(), *plain.generate(labelled, folder)]:
        texts, features = describer.describe(page, Variant())
        labels = label(page, texts)
        if not labels.any():
            continue
        original = Example(page, Variant(), texts, features, labels, weigh(describer, page, features, labels))
        examples.append(original)
        for variant in variants(describer, original, rng) if page.source != "plain" else ():
            texts, features = describer.describe(page, variant)
            remaining = np.delete(labels, variant.omit)
            weights = 0.6 * weigh(describer, page, features, remaining)
            examples.append(Example(page, variant, texts, features, remaining, weights))
    return examples
