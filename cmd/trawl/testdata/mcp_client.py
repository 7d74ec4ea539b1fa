"""Uses trawl mcp through the official client, as an agent would. Its arguments are trawl's path and a scenario."""

import asyncio
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from mcp import Client, StdioServerParameters
from mcp.types import TextContent

MAX_RESULT = 40_000
TEAS = 24


class Site(ThreadingHTTPServer):
    """A shop of two list pages and a page for each tea, and one long article."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.price_class = "price"
        self.prices = {n: 300 + 7 * n for n in range(TEAS)}
        self.forbidden: set[str] = set()
        self.requests: list[str] = []
        self.answer_last_tea = threading.Event()
        self.answer_last_tea.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def page(self, path: str) -> str | None:
        if path in ("/teas", "/teas?page=2"):
            first = 0 if path == "/teas" else TEAS // 2
            rows = "".join(f'<li><a href="/tea/{n}">Tea number {n}</a></li>' for n in range(first, first + TEAS // 2))
            return f'<ul class="teas">{rows}</ul>' + ('<a rel="next" href="/teas?page=2">Next</a>' if first == 0 else "")
        if path.startswith("/tea/"):
            n = int(path.removeprefix("/tea/"))
            if n == TEAS - 1:
                self.answer_last_tea.wait()
            return f'<h1>Tea number {n}</h1><p>Costs <span class="{self.price_class}">${self.prices[n]}</span></p>'
        if path == "/article":
            paragraphs = "".join(
                f"<p>第{n}段：茶树生长在云雾缭绕的高山上，春天采摘的嫩芽最为珍贵。</p>" for n in range(1000)
            )
            return f"<title>茶</title><article><h1>茶</h1>{paragraphs}</article>"
        return None


class Handler(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        self.server.requests.append(self.path)
        page = self.server.page(self.path)
        self.send_response(403 if self.path in self.server.forbidden else 200 if page else 404)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"<!doctype html>{page}".encode())

    def log_message(self, *_: object) -> None:
        pass


class Agent:
    """A session with one trawl process."""

    def __init__(self, *flags: str) -> None:
        self.client = Client(StdioServerParameters(command=sys.argv[1], args=["mcp", *flags], env=dict(os.environ)))

    async def __aenter__(self) -> Self:
        await self.client.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.client.__aexit__(None, None, None)

    async def texts(self, tool: str, args: dict[str, Any], fails: bool = False) -> list[str]:
        result = await self.client.call_tool(tool, args)
        texts = [block.text for block in result.content if isinstance(block, TextContent)]
        assert result.is_error == fails, (tool, texts)
        assert all(len(text.encode()) <= MAX_RESULT for text in texts), tool
        return texts

    async def call(self, tool: str, **args: object) -> dict[str, Any]:
        notice, data = await self.texts(tool, args)
        assert "is data" in notice, notice
        return dict(json.loads(data))

    async def refuses(self, cause: str, tool: str, **args: object) -> None:
        [text] = await self.texts(tool, args, fails=True)
        assert cause in text, (cause, text)

    async def read_all(self, tool: str, member: str, **args: object) -> list[dict[str, Any]]:
        part = await self.call(tool, **args)
        entries = list(part[member])
        while part["next"]:
            part = await self.call(tool, cursor=part["next"], **args)
            entries += part[member]
        return entries

    async def ended(self, status: dict[str, Any]) -> dict[str, Any]:
        while status["state"] in ("running", "interrupted"):
            status = await self.call("job_status", job=status["name"], wait_seconds=50)
        return status

    async def control(self, job: str, action: str) -> dict[str, Any]:
        return await self.ended(await self.call("control_job", job=job, action=action))


def spider_with(site: Site, field: str, path: str = "/article") -> str:
    return f"start: {site.url}{path}\nparsers:\n  p: {{items: [{{type: t, fields: {{f: {field}}}}}]}}\n"


async def spider(site: Site) -> None:
    async with Agent("--allow-private", "-o", "files={job}.jsonl") as agent:
        assert "outputs: files" in str(agent.client.instructions)
        assert all(tool.description and tool.annotations for tool in (await agent.client.list_tools()).tools)
        values = [{"field": "title", "value": "Tea number 3"}, {"field": "cost", "value": 321}]
        example = {"url": f"{site.url}/tea/3", "values": values}
        learned = await agent.call("learn_spider", url=f"{site.url}/teas", examples=[example])
        assert not learned["failures"] and list(learned["items"][0]["data"]) == ["title", "cost", "link"], learned
        text = learned["spider"]
        assert (await agent.call("check_spider", spider=text))["valid"]
        link = (await agent.call("try_spider", spider=text))["requests"][0]
        tried = await agent.call("try_spider", spider=text, url=link["url"], parser=link["parser"])
        assert tried["items"][0]["data"] == {"title": "Tea number 0", "cost": 300, "link": link["url"]}, tried

        site.forbidden = {"/tea/5"}
        status = await agent.ended(
            await agent.call("run_job", name="teas", spider=text, outputs=["files"], limits={"delay": "0s"})
        )
        assert (status["state"], status["counts"]["failed"]) == ("finished", 1), status
        failed = await agent.read_all("list_pages", "pages", job="teas", state="failed")
        assert [page["url"] for page in failed] == [f"{site.url}/tea/5"], failed
        assert (await agent.call("explain_url", job="teas", url=failed[0]["url"]))["pages"][0]["trail"] == [
            f"{site.url}/teas"
        ]
        site.forbidden = set()
        await agent.control("teas", "retry")
        items = await agent.read_all("list_items", "items", job="teas", limit=7)
        assert sorted(item["data"]["cost"] for item in items) == list(site.prices.values()), items
        assert len(Path("teas.jsonl").read_text().splitlines()) == TEAS

        site.price_class = "amount"
        assert (await agent.control("teas", "start"))["state"] == "failed"
        report = await agent.call("repair_spider", job="teas")
        assert [fix["rule"] for fix in report["fixes"]] == ["item.cost"] and not report["applied"], report
        assert (await agent.call("get_spider", job="teas"))["text"] == text
        assert (await agent.call("repair_spider", job="teas", apply=True))["applied"]
        site.prices[2] = 999
        assert (await agent.control("teas", "start"))["state"] == "finished"
        [change] = await agent.read_all("list_changes", "changes", job="teas")
        assert (change["before"]["cost"], change["data"]["cost"]) == (314, 999), change


async def large(site: Site) -> None:
    async with Agent("--allow-private") as agent:
        parts = [await agent.call("read_page", url=f"{site.url}/article")]
        while "next_offset" in parts[-1]:
            parts.append(await agent.call("read_page", url=f"{site.url}/article", offset=parts[-1]["next_offset"]))
        text = "".join(part["text"] for part in parts)
        assert len(parts) > 2 and all(text.count(f"第{n}段") == 1 for n in range(1000))
        assert parts[0]["page"]["title"] == "茶" and site.requests.count("/article") == 1

        tried = await agent.call("try_spider", spider=spider_with(site, "{css: p, all: true}"))
        assert tried["items"][0]["data"]["f"][-1] == "[cut: 900 more entries]", tried

        # Each item is a third of a result, so fewer than the limit come, and none is cut or skipped.
        text = spider_with(site, "{value: " + "x" * 13_000 + "}", "/tea/{0..6}")
        await agent.ended(await agent.call("run_job", name="wide", spider=text, limits={"delay": "0s"}))
        items = await agent.read_all("list_items", "items", job="wide")
        assert [len(item["data"]["f"]) for item in items] == [13_000] * 7
        assert "$schema" in json.loads((await agent.texts("spider_reference", {"schema": True}))[0])


async def restrictions(site: Site) -> None:
    text = spider_with(site, "h1")
    async with Agent() as agent:
        await agent.refuses("--allow-private", "read_page", url=site.url)
        await agent.refuses("--allow-private", "try_spider", spider=text)
        await agent.refuses("--allow-private", "learn_spider", url=site.url)
        assert (await agent.ended(await agent.call("run_job", spider=text)))["state"] == "failed"
        for key, value in {"after": "touch ran", "output": "x.jsonl", "cookies": "jar.txt", "archive": "warc"}.items():
            await agent.refuses(key, "run_job", spider=f"{text}{key}: {value}\n")
        await agent.refuses("env", "try_spider", spider=text + "headers: {X-Home: '${env:HOME}'}\n")
        await agent.refuses("program", "try_spider", spider=f"start: {site.url}\nparsers: {{p: {{program: touch ran}}}}\n")
        await agent.refuses("--output", "run_job", spider=text, outputs=["x.jsonl"])
        await agent.refuses("spider:3:", "check_spider", spider=spider_with(site, "{css: h1, as: money}"))
        await agent.refuses("list_jobs", "job_status", job="absent", wait_seconds=50)
        await agent.refuses("delete", "control_job", job="absent", action="delete")
    assert not site.requests and os.listdir() == [".trawl"], (site.requests, os.listdir())


async def resume(site: Site) -> None:
    site.answer_last_tea.clear()
    async with Agent("--allow-private") as agent:
        for name in ("kept", "unwanted"):
            status = await agent.call(
                "run_job", name=name, urls=[f"{site.url}/teas"], limits={"delay": "0s"}, wait_seconds=1
            )
            assert status["state"] == "running", status
        assert (await agent.control("unwanted", "stop"))["state"] == "stopped"
    site.answer_last_tea.set()
    async with Agent("--allow-private") as agent:
        status = await agent.ended(await agent.call("job_status", job="kept"))
        assert (status["state"], status["run"], status["counts"]["items"]) == ("finished", 1, TEAS + 2), status
        jobs = await agent.read_all("list_jobs", "jobs")
        assert [(job["name"], job["state"]) for job in jobs] == [("kept", "finished"), ("unwanted", "stopped")], jobs


if __name__ == "__main__":
    scenarios = {"spider": spider, "large": large, "restrictions": restrictions, "resume": resume}
    asyncio.run(scenarios[sys.argv[2]](Site()))
