"""The labelled pages, and their split by site."""

import hashlib
import json
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

SETS = ("wcxb", "magic-html")


@dataclass(frozen=True)
class Page:
    source: str  # the data set
    path: Path
    site: str
    kind: str
    cjk: bool
    text: str  # the main content

    @property
    def name(self) -> str:
        return f"{self.source}/{self.path.name}"

    @property
    def site_number(self) -> int:
        return int(hashlib.sha256(self.site.encode()).hexdigest(), 16)

    @property
    def held_out(self) -> bool:
        """A third of the sites is used only for the reported scores."""
        return self.site_number % 3 == 0


def unpacked(data: Path, source: str) -> Path:
    """Returns the folder of a data set, which is unpacked on first use."""
    if (data / source).is_dir():
        return data / source
    cache = Path(tempfile.gettempdir()) / "trawl-corpus"
    if not (cache / source / "labels.json").exists():
        with tarfile.open(data / f"{source}.tar.xz") as archive:
            archive.extractall(cache, filter="data")
    return cache / source


def load(data: Path) -> list[Page]:
    pages = []
    for source in SETS:
        folder = unpacked(data, source)
        labels = json.loads((folder / "labels.json").read_text())
        for key, label in sorted(labels.items()):
            site = (urlsplit(label["url"] or "").hostname or "").removeprefix("www.")
            cjk = label.get("cjk", False)
            pages.append(Page(source, folder / f"{key}.html", site, label["kind"], cjk, label["text"] or ""))
    return pages
