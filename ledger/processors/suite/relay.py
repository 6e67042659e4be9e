"""A loopback server between an adapter and its processor, which counts requests and can spoil their replies."""

import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from typing import Any, Self

from ledger.processors import http


def _reply(status: int, body: bytes, *headers: str) -> bytes:
    lines = [f"HTTP/1.1 {status} -", f"Content-Length: {len(body)}", "Connection: close", *headers]
    return "\r\n".join([*lines, "", ""]).encode() + body


# What reaches the adapter in place of the processor's reply. The request itself is carried out.
SPOILED = {
    "no reply": b"",
    "not HTTP": b"\x00\x01\x02\r\n\r\n",
    "cut short": _reply(200, b'{"id": "' + b"x" * 50 + b'"}')[:-30],
    "a page, not JSON": _reply(200, b"<html>Welcome</html>"),
    "an empty object": _reply(200, b"{}"),
    "a list": _reply(200, b"[1]"),
    "deep nesting": _reply(200, b"[" * 100_000),
    "a redirect": _reply(307, b"", "Location: /elsewhere"),
    "an unfamiliar refusal": _reply(400, b'{"error": {"code": "new", "description": "Something new"}}'),
    "a conflict": _reply(409, b"{}"),
    "a server error": _reply(500, b"{}"),
    "a gateway error": _reply(504, b"<html>Timed out</html>"),
}
ENDLESS = "a reply that never ends"
RATE_LIMITED = _reply(429, b'{"error": {}}')


@dataclass(frozen=True)
class Seen:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    reply: http.Response


class Relay(ThreadingHTTPServer):
    def __init__(self, target: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.url = target, f"http://127.0.0.1:{self.server_port}"
        self.seen: list[Seen] = []
        self.has_seen_one = Event()
        # Bytes to answer with, or ENDLESS. None passes the processor's reply on.
        self.instead: bytes | str | None = None

    def __enter__(self) -> Self:
        Thread(target=self.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name.lower() not in ("host", "connection")}
        url = self.server.target + self.path
        reply = http.request(self.command, url, headers=headers, body=body or None, timeout_seconds=30)
        self.server.seen.append(Seen(self.command, self.path, headers, body, reply))
        self.server.has_seen_one.set()
        instead = self.server.instead
        with suppress(OSError):
            if instead is None:
                framing = ("content-length", "connection", "transfer-encoding")
                kept = (f"{name}: {value}" for name, value in reply.headers.items() if name not in framing)
                self.wfile.write(_reply(reply.status, reply.body, *kept))
            elif isinstance(instead, bytes):
                self.wfile.write(instead)
            else:
                self._drip(reply)

    do_POST = do_PUT = do_PATCH = do_GET

    def _drip(self, reply: http.Response) -> None:
        """The true reply in the end, so that an adapter which waits for it is caught."""
        padding = 200
        self.wfile.write(_reply(reply.status, reply.body + b" " * padding)[:-padding])
        for _ in range(padding):
            time.sleep(0.02)
            self.wfile.write(b" ")

    def log_message(self, *args: Any) -> None:
        pass
