"""A fetcher on RabbitMQ: python fetcher.py amqp://HOST/%2F [PREFIX]"""

import base64
import contextlib
import gzip
import ipaddress
import json
import socket
import sys
import time
from datetime import UTC, datetime
from typing import Any

import pika
import pika.exceptions
import urllib3
from pika.adapters.blocking_connection import BlockingChannel

Message = dict[str, Any]

http = urllib3.PoolManager(retries=False)


def error(kind: str, reason: str, detail: str = "") -> Message:
    return {"error": {"kind": kind, "reason": reason, "detail": detail}}


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip in ipaddress.IPv6Network("64:ff9b::/96"):  # NAT64
            ip = ipaddress.IPv4Address(ip.packed[12:])
        else:
            ip = ip.ipv4_mapped or ip.sixtofour or ip
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def fetch(request: Message) -> Message:
    """Tries the host's addresses that the task allows. Each is dialled as it was checked."""
    url = urllib3.util.parse_url(request["url"])
    host = (url.host or "").strip("[]")
    addresses = [str(info[4][0]) for info in socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)]
    if request.get("public_only") or request.get("private", "any") != "any":
        addresses = [address for address in addresses if is_public(address)]
    if not addresses:
        detail = f"{host} is not on the public internet; --allow-private allows it"
        return error("failed", "private address", detail)
    for address in addresses[:-1]:
        with contextlib.suppress(urllib3.exceptions.ConnectTimeoutError):  # or refused
            return fetch_from(address, host, url, request)
    return fetch_from(addresses[-1], host, url, request)


def fetch_from(address: str, host: str, url: urllib3.util.Url, request: Message) -> Message:
    """Makes one request, and follows no redirect."""
    began, timeout, limit = time.monotonic(), request["timeout_ms"] / 1000, request["max_body"]
    tls = {"server_hostname": host} if url.scheme == "https" else None
    headers = {name: ", ".join(values) for name, values in request["headers"].items()}
    answer = http.connection_from_host(address, url.port, url.scheme, tls).urlopen(
        request["method"],
        url.request_uri,
        headers={"Host": url.netloc or host} | headers,
        body=base64.b64decode(request.get("body", "")) or None,
        timeout=timeout,
        redirect=False,
        preload_content=False,
    )
    with answer:
        body = bytearray()
        while len(body) <= limit and (chunk := answer.read1(1 << 16, decode_content=True)):
            body += chunk
            if time.monotonic() - began > timeout:
                return error("retry", "timeout")
    if len(body) > limit and not request.get("cut_body"):
        return error("failed", "too large", f"the body is over {limit} bytes")
    response = {
        "status": answer.status,
        "headers": {name: answer.headers.getlist(name) for name in answer.headers},
        "body": base64.b64encode(body[:limit]).decode(),
        "took_ms": (time.monotonic() - began) * 1000,
        "private": not is_public(address),
    }
    return {"response": response}


def work(task: Message, redelivered: bool) -> Message:
    request = task["request"]
    if redelivered:
        return error("fault", "task lost", "an earlier fetcher left it unfinished")
    if datetime.now(UTC) > datetime.fromisoformat(task["start_by"]):
        return error("expired", "task expired")
    if request.get("render"):
        return error("failed", "unsupported", "this fetcher has no browser")
    try:
        return fetch(request)
    except (urllib3.exceptions.HTTPError, socket.gaierror, UnicodeError) as e:
        return error("retry", "network error", str(e))


def route(task: Message, redelivered: bool) -> tuple[str, Message]:
    """Does a task, and returns the next message with its queue."""
    head = {"version": 1, "id": task["id"]}
    if task["version"] != 1:
        return task["reply_to"], head | error("fault", "wrong version", "this fetcher speaks 1")
    result = work(task, redelivered)
    if "parse" in task and result.get("response", {}).get("status", 0) // 100 == 2:
        del task["request"]["headers"]  # a parser has no use for the cookies
        return task["parse_queue"], task | result
    return task["reply_to"], head | result


def publish(channel: BlockingChannel, queue: str, body: bytes) -> None:
    """Returns once the broker has the message. One for a crawl that has gone is dropped."""
    if ".reply" not in queue:
        channel.queue_declare(queue, durable=True)
    properties = pika.BasicProperties(content_type="application/json")
    if len(body) > 16 << 20:
        body, properties.content_encoding = gzip.compress(body), "gzip"
    channel.basic_publish("", queue, body, properties)


def serve(url: str, prefix: str) -> None:
    with pika.BlockingConnection(pika.URLParameters(url)) as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        channel.basic_qos(prefetch_count=1)
        channel.queue_declare(f"{prefix}.fetch", durable=True)
        for delivery, properties, body in channel.consume(f"{prefix}.fetch"):
            assert delivery and delivery.delivery_tag and properties and body is not None
            try:
                packed = properties.content_encoding == "gzip"
                task = json.loads(gzip.decompress(body) if packed else body)
                queue, message = route(task, bool(delivery.redelivered))
                body = json.dumps(message).encode()
            except Exception as e:
                print(f"cannot read a task: {e!r}", file=sys.stderr)
                queue = f"{prefix}.dead"
            publish(channel, queue, body)
            channel.basic_ack(delivery.delivery_tag)


if __name__ == "__main__":
    while True:
        try:
            serve(sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "trawl")
        except pika.exceptions.AMQPError as e:
            print(f"reconnecting: {e!r}", file=sys.stderr)
            time.sleep(1)
