"""Scores trawl and trafilatura on the labelled pages of the held-out sites, and measures their CPU time.

    python bench/corpus/compare.py --data ../shared/data --trawl ./trawl

trawl crawls the pages from a server on loopback, with and without --markdown.
The difference is its time for extraction. trafilatura's is that of extract().
"""

import argparse
import json
import resource
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

import pages
import scores
import trafilatura
from pages import Page

RUNS = 5  # of trawl, whose time is short and so varies more


@dataclass
class Result:
    texts: dict[str, str]  # by the page's name
    cpu: float  # seconds of extraction
    crawl_cpu: float | None = None  # with HTTP, links and the store


def serve(corpus: Sequence[Page]) -> ThreadingHTTPServer:
    paths = {"/" + page.name: page.path for page in corpus}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self) -> None:
            path = paths.get(self.path)
            body = path.read_bytes() if path else b""
            self.send_response(200 if path else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def crawl(binary: Path, corpus: Sequence[Page], *flags: str) -> Result:
    with serve(corpus) as server, tempfile.TemporaryDirectory() as folder:
        origin = f"http://127.0.0.1:{server.server_port}/"
        Path(folder, "urls.txt").write_text("".join(f"{origin}{page.name}\n" for page in corpus))
        command = [str(binary.resolve()), "crawl", "--urls", "urls.txt", "--depth", "0", "--delay", "0", *flags]
        before = children_cpu()
        status = subprocess.run([*command, "-o", "pages.jsonl"], cwd=folder).returncode
        cpu = children_cpu() - before
        server.shutdown()
        if status not in (0, 3):  # a page that fails scores 0
            raise SystemExit(f"trawl ended with status {status}")
        with Path(folder, "pages.jsonl").open() as lines:
            items = [json.loads(line) for line in lines]
    return Result({item["url"].removeprefix(origin): item["data"].get("markdown", "") for item in items}, cpu)


def run_trawl(binary: Path, corpus: Sequence[Page]) -> Result:
    pairs = [(crawl(binary, corpus, "--markdown"), crawl(binary, corpus)) for _ in range(RUNS)]
    texts = {name: scores.plain_text(markdown) for name, markdown in pairs[0][0].texts.items()}
    return Result(texts, median(full.cpu - bare.cpu for full, bare in pairs), median(full.cpu for full, _ in pairs))


def run_trafilatura(corpus: Sequence[Page]) -> Result:
    result = Result({}, 0)
    for page in corpus:
        source = page.path.read_text()
        before = time.process_time()
        result.texts[page.name] = trafilatura.extract(source, include_comments=page.kind == "forum") or ""
        result.cpu += time.process_time() - before
    return result


def report(corpus: Sequence[Page], results: dict[str, Result]) -> None:
    print("| Pages | Count |", " | ".join(results), "|")
    print("|---" * (len(results) + 2) + "|")
    scored = [{page.name: scores.page_score(page, r.texts.get(page.name, "")) for page in corpus} for r in results.values()]
    for name, belongs in scores.GROUPS.items():
        group = [page for page in corpus if belongs(page)]
        print(f"| {name} | {len(group)} |", " | ".join(f"{scores.group_score(group, s):.3f}" for s in scored), "|")
    times = " | ".join(f"{1000 * r.cpu / len(corpus):.1f} ms" for r in results.values())
    print(f"| CPU to extract a page | {len(corpus)} | {times} |")
    times = " | ".join(f"{1000 * r.crawl_cpu / len(corpus):.1f} ms" if r.crawl_cpu else "" for r in results.values())
    print(f"| CPU to crawl and extract it | {len(corpus)} | {times} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder with wcxb.tar.xz and magic-html.tar.xz")
    parser.add_argument("--trawl", type=Path, required=True, help="the binary")
    args = parser.parse_args()
    corpus = [page for page in pages.load(args.data) if page.held_out]
    peer = f"trafilatura {trafilatura.__version__}"
    report(corpus, {"trawl": run_trawl(args.trawl, corpus), peer: run_trafilatura(corpus)})


if __name__ == "__main__":
    main()
