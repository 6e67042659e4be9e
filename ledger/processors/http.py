"""One HTTP request to a processor: never retried or redirected, and bounded in size and in total time.

Each has a connection of its own. On a reused one, a failure cannot show whether the request left, so a connection
that the other side had quietly closed would turn a refund into an unknown outcome.
"""

import json
import socket
import ssl
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from threading import Timer
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

# A page of 100 refunds, with all that can be expanded, is under one megabyte.
MAX_REPLY_BYTES = 8 * 1024 * 1024
# From something in front of the processor. Like a lost reply, they say nothing of what became of the request.
GATEWAY_ERRORS = (502, 503, 504)


class NoReply(Exception):
    """The request may have arrived, and may have taken effect."""

    code = "no_reply"


class NotSent(NoReply):
    """Not one byte of the request left."""

    code = "connection_failed"


class NotTrusted(NotSent):
    code = "certificate_refused"


class BadProxy(NotSent):
    code = "proxy_misconfigured"


@dataclass(frozen=True)
class Response:
    status: int
    # Names are in lower case.
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        """None if the body is not JSON."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None


def request(
    method: str, url: str, *, headers: Mapping[str, str], body: bytes | None = None, timeout_seconds: float
) -> Response:
    """Raises `NoReply` unless a whole reply came in time."""
    deadline, address = time.monotonic() + timeout_seconds, urlsplit(url)
    with closing(connection_to(address, timeout_seconds)) as connection:
        try:
            connection.connect()
        except ssl.SSLCertVerificationError:
            raise NotTrusted from None
        except (OSError, HTTPException, UnicodeError):
            raise NotSent from None
        # No timeout covers looking up the name, and a request that left late could outlive its lease.
        if time.monotonic() >= deadline:
            raise NotSent
        try:
            with cut_at(deadline, connection.sock):
                path = f"{address.path or '/'}?{address.query}".removesuffix("?")
                connection.request(method, path, body, {"User-Agent": "Refund-Desk", **headers, "Connection": "close"})
                with connection.getresponse() as reply:
                    content = reply.read(MAX_REPLY_BYTES + 1)
        except (OSError, HTTPException, ValueError):
            raise NoReply from None
    if reply.length or len(content) > MAX_REPLY_BYTES or time.monotonic() >= deadline:
        raise NoReply
    return Response(reply.status, {name.lower(): value for name, value in reply.getheaders()}, content)


def json_bytes(data: Any) -> bytes:
    """With sorted keys, since PostgreSQL reorders those of a stored request and a resend needs the same bytes."""
    return json.dumps(data, sort_keys=True, separators=(",", ":")).encode()


def basic_auth(user_and_password: str) -> str:
    return f"Basic {b64encode(user_and_password.encode()).decode()}"


def connection_to(address: SplitResult, timeout_seconds: float) -> HTTPConnection:
    """Not yet open. HTTPS goes through the proxy that HTTPS_PROXY names, if any."""
    host = address.hostname or ""
    if address.scheme != "https":
        return HTTPConnection(host, address.port or 80, timeout=timeout_seconds)
    proxy_url = getproxies().get("https")
    if not proxy_url or proxy_bypass(host):
        return HTTPSConnection(host, address.port or 443, timeout=timeout_seconds, context=tls())
    try:
        proxy = urlsplit(proxy_url if "//" in proxy_url else f"//{proxy_url}")
        connection = HTTPSConnection(proxy.hostname or "", proxy.port or 80, timeout=timeout_seconds, context=tls())
    except (ValueError, HTTPException):
        raise BadProxy from None
    login = unquote(f"{proxy.username}:{proxy.password or ''}")
    headers = {"Proxy-Authorization": basic_auth(login)} if proxy.username else {}
    connection.set_tunnel(host, address.port or 443, headers)
    return connection


@contextmanager
def cut_at(deadline: float, connected: socket.socket) -> Iterator[None]:
    """A server that drips its answer a byte at a time would never trip a socket's own timeout."""
    # TLS takes over the original's descriptor, so the timer needs its own.
    with socket.fromfd(connected.fileno(), connected.family, connected.type) as handle:

        def cut() -> None:
            with suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)

        timer = Timer(deadline - time.monotonic(), cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


@cache
def tls() -> ssl.SSLContext:
    return ssl.create_default_context()
