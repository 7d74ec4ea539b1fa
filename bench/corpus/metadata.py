"""Compares the headlines, authors and dates of trawl and trafilatura with WCXB's labels.

    python bench/corpus/metadata.py --trawl ./trawl

It needs trafilatura 2.4. docs/metadata.md has the results and the method.
"""

import argparse
import hashlib
import json
import re
import subprocess
import tarfile
import tempfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, urlsplit

import trafilatura

Fields = dict[str, str | None]

# The name of each field in trawl's items, and in the labels.
LABEL_OF = {"headline": "title", "author": "author", "published": "published"}
OUTCOMES = ["right", "wrong", "null", "unlabelled"]


def is_held_out(url: str) -> bool:
    host = (urlsplit(url).hostname or "").removeprefix("www.")
    return int(hashlib.sha256(host.encode()).hexdigest(), 16) % 3 == 0


def load(archive: Path) -> tuple[dict[str, Fields], dict[str, bytes]]:
    """Returns the labels and the pages, each by its key."""
    pages = {}
    with tarfile.open(archive) as tar:
        for member in tar:
            if file := tar.extractfile(member):
                pages[Path(member.name).stem] = file.read()
    return json.loads(pages.pop("labels")), pages


def serve(pages: dict[str, bytes]) -> ThreadingHTTPServer:
    """Serves each page at /KEY/ANYTHING on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            page = pages.get(self.path.split("/")[1])
            if page is None:
                self.send_error(404)
                return
            is_utf8 = page.decode(errors="ignore").encode() == page
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8" if is_utf8 else "text/html")
            self.send_header("Content-Length", str(len(page)))
            self.end_headers()
            self.wfile.write(page)

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def run_trawl(program: Path, urls: dict[str, str]) -> dict[str, Fields]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "urls.txt").write_text("\n".join(urls.values()))
        command = [
            str(program.resolve()),
            "crawl",
            "--urls",
            "urls.txt",
            "--depth",
            "0",
            "--delay",
            "0s",
            "--markdown",
            "-o",
            "-",
        ]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    if done.returncode not in (0, 3):  # with 3, some pages failed, and they count as null
        raise SystemExit(done.stderr.decode())
    items = map(json.loads, done.stdout.splitlines())
    return {urlsplit(item["url"]).path.split("/")[1]: item["data"] for item in items}


def run_trafilatura(page: bytes, url: str) -> Fields:
    found = trafilatura.extract_metadata(page, default_url=url)
    return {"headline": found.title, "author": found.author, "published": found.date}


def words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if word != "and"]


def outcome(field: str, value: str | None, label: str | None) -> str | None:
    if not label:
        return "unlabelled" if value else None
    if not value:
        return "null"
    is_right = value.startswith(label) if field == "published" else words(value) == words(label)
    return "right" if is_right else "wrong"


def report(labels: dict[str, Fields], results: dict[str, dict[str, Fields]]) -> None:
    print(f"{len(labels)} pages\n")
    print("| Field | Tool | Right | Wrong | Null | A value where the label has none |")
    print("|---|---|---|---|---|---|")
    for field, label_name in LABEL_OF.items():
        for tool, found in results.items():
            counts = Counter(
                outcome(field, found.get(key, {}).get(field), label[label_name]) for key, label in labels.items()
            )
            print(f"| `{field}` | {tool} | " + " | ".join(str(counts[name]) for name in OUTCOMES) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trawl", type=Path, required=True, help="the program")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[3] / "shared" / "data")
    parser.add_argument(
        "--tuning", action="store_true", help="use the sites that the rules were tuned on, not the held-out ones"
    )
    args = parser.parse_args()
    archive = args.data / "wcxb.tar.xz"
    if not archive.exists():
        print(f"skipped: {archive} is absent")
        return

    labels, pages = load(archive)
    labels = {key: label for key, label in labels.items() if is_held_out(label["url"] or "") != args.tuning}
    server = serve(pages)
    # Both tools may read a date in the path, so it is kept.
    urls = {
        key: f"http://127.0.0.1:{server.server_port}/{key}/"
        + quote(urlsplit(label["url"] or "").path.lstrip("/"), safe="/%")
        for key, label in labels.items()
    }
    ours = run_trawl(args.trawl, urls)
    server.shutdown()
    theirs = {key: run_trafilatura(pages[key], url) for key, url in urls.items()}
    report(labels, {"trawl": ours, "trafilatura": theirs})


if __name__ == "__main__":
    main()
