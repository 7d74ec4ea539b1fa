"""The workloads on Scrapy, tuned. It writes JSON Lines to standard output.

peer.py map|scrape URL CONNECTIONS
peer.py list FILE_OF_URLS CONNECTIONS
peer.py wide FILE_OF_URLS CONNECTIONS DELAY_MS LIMIT_MS
"""

import asyncio
import gc
import json
import os
import sys
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import scrapy
from lxml import etree
from parsel import css2xpath
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse, Response

# Compiled once and run on the tree itself, which spares a Selector for each match.
TITLE = etree.XPath("(//title)[1]")
HEADING = etree.XPath("(//h1)[1]")
SUMMARY = etree.XPath(f"({css2xpath('div.block')})[1]")
MEMBERS = etree.XPath(css2xpath("section.detail h3"))
PARAGRAPH = etree.XPath("(//p)[1]")
SUBHEADINGS = etree.XPath("//h2 | //h3")
LINKS = etree.XPath("//a/@href", smart_strings=False)
PIECES = etree.XPath(".//text()[not(parent::script or parent::style)] | .//br", smart_strings=False)


def texts(selector: etree.XPath, root: etree._Element) -> list[str]:
    """Reads each match as trawl does: a <br> is white space, which is collapsed."""
    return [
        " ".join("".join(piece if isinstance(piece, str) else " " for piece in PIECES(match)).split())
        for match in selector(root)
    ]


def extract(workload: str, root: etree._Element) -> dict[str, str | list[str]]:
    def first(selector: etree.XPath) -> str:
        return "".join(texts(selector, root))

    if workload == "scrape":
        return {"heading": first(HEADING), "summary": first(SUMMARY), "members": texts(MEMBERS, root)}
    if workload == "list":
        members = texts(SUBHEADINGS, root)
        return {"title": first(TITLE), "heading": first(HEADING), "summary": first(PARAGRAPH), "members": members}
    return {"title": first(TITLE)}


def exit_now() -> None:
    """Closing the spider would first send every request that waits in the downloader."""
    sys.stdout.flush()
    os._exit(0)


class Peer(scrapy.Spider):
    name = "peer"
    workload: str
    starts: list[str]
    limit_ms: int
    seen: set[str]
    requests_by_host: Counter[str]

    async def start(self) -> AsyncIterator[scrapy.Request]:
        if self.limit_ms:
            asyncio.get_running_loop().call_later(self.limit_ms / 1000, exit_now)
        for url in self.starts:
            yield self.request(url)

    def request(self, url: str) -> scrapy.Request:
        self.seen.add(url)
        if self.workload != "wide":
            return scrapy.Request(url, dont_filter=True)
        # A slot is a host name by default, and the hosts here differ by port.
        host = urlsplit(url).netloc
        # Every host's first request comes before any host's second, and so on.
        self.requests_by_host[host] += 1
        return scrapy.Request(url, dont_filter=True, priority=-self.requests_by_host[host], meta={"download_slot": host})

    def parse(self, response: Response) -> Iterator[scrapy.Request]:
        if response.status != 200 or not isinstance(response, HtmlResponse):
            return
        root = response.selector.root
        print(json.dumps({"url": response.url, "data": extract(self.workload, root)}, separators=(",", ":")))
        if self.workload == "list":
            return
        home = urljoin(response.url, "/")
        for href in {href.partition("#")[0] for href in LINKS(root)}:
            link = urljoin(response.url, href)
            if link not in self.seen and link.startswith(home):
                yield self.request(link)


def crawl(workload: str, start: str, connections: str, delay_ms: str = "0", limit_ms: str = "0") -> None:
    process = CrawlerProcess(
        {
            "CONCURRENT_REQUESTS": int(connections),
            "CONCURRENT_REQUESTS_PER_DOMAIN": 2 if workload == "wide" else int(connections),
            "DOWNLOAD_DELAY": int(delay_ms) / 1000,
            "DOWNLOAD_DELAY_JITTER": 0,
            # The default queue, which is meant for broad crawls, looks at every host for each request.
            "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
            "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
            # The default starts 100 tasks for every response.
            "CONCURRENT_ITEMS": 1,
            # Without the middleware for redirects, no page can lead outside the site.
            "DOWNLOADER_MIDDLEWARES_BASE": {
                "scrapy.downloadermiddlewares.downloadtimeout.DownloadTimeoutMiddleware": 1,
                "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": 2,
            },
            "SPIDER_MIDDLEWARES_BASE": {},
            "EXTENSIONS_BASE": {},
            "STATS_CLASS": "scrapy.statscollectors.DummyStatsCollector",
            "LOG_LEVEL": "ERROR",
        }
    )
    starts = Path(start).read_text().split() if workload in ("list", "wide") else [start]
    process.crawl(Peer, workload=workload, starts=starts, limit_ms=int(limit_ms), seen=set(), requests_by_host=Counter())
    gc.freeze()
    gc.set_threshold(5_000)
    process.start()


if __name__ == "__main__":
    crawl(*sys.argv[1:])
