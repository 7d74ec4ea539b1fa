"""Finds which blocks of a page its labelled text came from."""

import bisect
from collections import defaultdict
from collections.abc import Sequence

from scores import TOKEN

SEED = 4  # tokens that must be equal for a match to start
MAX_PLACES = 20  # of one seed in the label

Tokens = Sequence[str]


def tokens(text: str) -> list[str]:
    return TOKEN.findall(text.lower())


def common_runs(page: Tokens, label: Tokens) -> list[tuple[int, int, int]]:
    """Returns the length and both starts of each run of tokens that the two share, longest first."""
    places = defaultdict(list)
    for j in range(len(label) - SEED + 1):
        places[tuple(label[j : j + SEED])].append(j)
    runs = []
    for i in range(len(page) - SEED + 1):
        for j in places.get(tuple(page[i : i + SEED]), [])[:MAX_PLACES]:
            if i and j and page[i - 1] == label[j - 1]:
                continue
            length = SEED
            while i + length < len(page) and j + length < len(label) and page[i + length] == label[j + length]:
                length += 1
            runs.append((length, i, j))
    return sorted(runs, key=lambda run: -run[0])


class Alignment:
    """Pairs each token of the label with at most one of the page, so a repeated text is content once."""

    def __init__(self, blocks: Sequence[Tokens], lines: Sequence[Tokens]) -> None:
        self.blocks, self.lines = blocks, lines
        self.starts = [0]
        for block in blocks:
            self.starts.append(self.starts[-1] + len(block))
        self.used = [False] * self.starts[-1]
        label = [token for line in lines for token in line]
        self.source = [-1] * len(label)  # the page's token for each of the label's
        for run in common_runs([token for block in blocks for token in block], label):
            self.pair_free(*run)
        self.pair_short_lines()

    def pair_free(self, length: int, i: int, j: int) -> None:
        free = [k for k in range(length) if not self.used[i + k] and self.source[j + k] < 0]
        if len(free) < min(SEED, length):
            return
        for k in free:
            self.used[i + k] = True
            self.source[j + k] = i + k

    def pair_short_lines(self) -> None:
        """Pairs each remaining line with an equal block: the one nearest to the line before it."""
        equal = defaultdict(list)
        for block, start in zip(self.blocks, self.starts, strict=False):
            equal[tuple(block)].append(start)
        near = next((i for i in self.source if i >= 0), 0)
        j = 0
        for line in self.lines:
            free = [start for start in equal[tuple(line)] if line and not self.used[start]]
            if free:
                at = bisect.bisect(free, near)
                start = min(free[max(at - 1, 0) : at + 1], key=lambda start: abs(start - near))
                self.pair_free(len(line), start, j)
            j += len(line)
            if line and self.source[j - 1] >= 0:
                near = self.source[j - 1]

    def shares(self) -> list[float]:
        """Returns the share of each block that is in the label."""
        return [sum(self.used[a:b]) / max(b - a, 1) for a, b in zip(self.starts, self.starts[1:], strict=False)]
