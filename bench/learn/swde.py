"""Scores `trawl learn` and autoscraper on SWDE. docs/learning.md has the method and the figures."""

import argparse
import contextlib
import functools
import html
import http.server
import json
import os
import resource
import statistics
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from autoscraper import AutoScraper

# The learner was developed without a look at these sites.
HELD_OUT = {"auto-yahoo", "book-christianbook", "job-monster", "restaurant-urbanspoon"}
# Of a site's ten pages, the first three may be examples, and the rest are scored.
EXAMPLE_PAGES = 3


@dataclass
class Page:
    url: str
    path: Path
    accepted: dict[str, list[str]]

    def example(self) -> dict[str, str]:
        return {field: values[0] for field, values in self.accepted.items() if values}


# A tool learns from some pages. It returns its fields for each of the other pages, and its CPU seconds.
Tool = Callable[[list[Page], list[Page]], tuple[list[dict[str, str]], float]]


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def trawl(program: str, with_urls: bool, examples: list[Page], tests: list[Page]) -> tuple[list[dict[str, str]], float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "examples.jsonl").write_text("".join(json.dumps({"url": p.url} | p.example()) + "\n" for p in examples))
        Path(folder, "urls.txt").write_text("".join(p.url + "\n" for p in tests))

        def run(*args: str) -> str:
            done = subprocess.run([program, *args, "--delay", "0"], cwd=folder, capture_output=True, text=True)
            if done.returncode not in (0, 3):
                print(done.stderr, file=sys.stderr)
            return done.stdout

        urls = ["--urls", "urls.txt"]
        before = children_cpu()
        run("learn", "--examples", "examples.jsonl", "-o", "spider.yaml", *(urls if with_urls else []))
        cpu = children_cpu() - before
        items = {item["url"]: item["data"] for item in map(json.loads, run("crawl", "spider.yaml", *urls).splitlines())}
    return [items.get(p.url, {}) for p in tests], cpu


def autoscraper(examples: list[Page], tests: list[Page]) -> tuple[list[dict[str, str]], float]:
    scraper, before = AutoScraper(), time.process_time()
    for page in examples:
        wanted = {field: [value] for field, value in page.example().items()}
        scraper.build(html=page.path.read_text(errors="replace"), wanted_dict=wanted, update=True)
    cpu = time.process_time() - before
    results = [scraper.get_result_exact(html=p.path.read_text(errors="replace"), group_by_alias=True) for p in tests]
    return [{field: values[0] for field, values in result.items() if values} for result in results], cpu


def f1(field: str, tests: list[Page], items: list[dict[str, str]]) -> float:
    right = given = labelled = 0
    for page, item in zip(tests, items, strict=True):
        value = "".join(str(item.get(field) or "").split())
        right += any(value == "".join(accepted.split()) for accepted in page.accepted[field])
        given += bool(value)
        labelled += bool(page.accepted[field])
    return 2 * right / (given + labelled)


def score(tool: Tool, sites: list[list[Page]], examples: int, splits: int) -> str:
    """Returns the cells of a table: the mean F1 over fields, and the mean and the highest CPU time."""
    scores, times = [], []
    for pages in sites:
        for split in range(splits):
            first = split * EXAMPLE_PAGES % len(pages)
            ordered = pages[first:] + pages[:first]
            tests = ordered[EXAMPLE_PAGES:]
            items, cpu = tool(ordered[:examples], tests)
            times.append(cpu)
            scores += [f1(field, tests, items) for field in pages[0].accepted if any(p.accepted[field] for p in tests)]
    return f"{statistics.mean(scores):.3f} | {statistics.mean(times):.2f} s | {max(times):.2f} s"


class Handler(http.server.SimpleHTTPRequestHandler):
    def guess_type(self, path: str | os.PathLike[str]) -> str:
        try:
            Path(path).read_text(encoding="utf-8")
        except (OSError, UnicodeDecodeError):
            return "text/html"
        return "text/html; charset=utf-8"

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextlib.contextmanager
def served_sites(archive: Path) -> Iterator[dict[str, list[Page]]]:
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(archive) as tar:
            tar.extractall(folder)
        root = Path(folder, "swde")
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=str(root)))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sites: dict[str, list[Page]] = {}
        for key, fields in sorted(json.loads((root / "labels.json").read_text()).items()):
            accepted = {field: [html.unescape(value) for value in values] for field, values in fields.items()}
            page = Page(f"http://127.0.0.1:{server.server_port}/{key}.html", root / f"{key}.html", accepted)
            sites.setdefault(key.split("/")[0], []).append(page)
        yield sites
        server.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trawl", help="the program")
    parser.add_argument("--data", type=Path, default=os.environ.get("TEST_DATA", "../shared/data"))
    parser.add_argument("--splits", type=int, default=3, help="how many choices of example pages to average over")
    parser.add_argument("--sites", choices=["tuning", "held-out", "all"], default="all")
    parser.add_argument("--only", default="", help="run only the tools whose names begin with this")
    args = parser.parse_args()
    archive = args.data / "swde.tar.xz"
    if not archive.exists():
        print(f"Skipped: there is no {archive}.")
        return
    program = os.path.abspath(args.trawl)
    tools: dict[str, Tool] = {
        "trawl": functools.partial(trawl, program, False),
        "trawl, with --urls": functools.partial(trawl, program, True),
        "autoscraper": autoscraper,
    }
    tools = {name: tool for name, tool in tools.items() if name.startswith(args.only)}
    print("| Sites | Example pages | Tool | F1 | Mean CPU | Most CPU |\n|---|---|---|---|---|---|")
    with served_sites(archive) as sites:
        for group in ["held-out", "tuning"] if args.sites == "all" else [args.sites]:
            chosen = [pages for name, pages in sites.items() if (name in HELD_OUT) == (group == "held-out")]
            for examples in (1, 3):
                for name, tool in tools.items():
                    print(f"| {group} | {examples} | {name} | {score(tool, chosen, examples, args.splits)} |", flush=True)


if __name__ == "__main__":
    main()
