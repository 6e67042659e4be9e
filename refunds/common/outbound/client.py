"""One request: to an address that was checked, bounded in time and size, never redirected and never retried.

The usual clients look the name up again themselves, and limit each read but not the whole. An address that only the
operator can set, such as a processor's, needs no check and may need a proxy: `ledger.processors.http` calls those.
"""

import socket
import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from enum import StrEnum, auto
from http.client import HTTPConnection, HTTPException, HTTPResponse

from ledger.errors import Invalid
from ledger.processors.http import MAX_REPLY_BYTES, Response, cut_at, tls
from refunds.common.outbound import destinations
from refunds.common.outbound.destinations import Address

TIME_LIMIT_SECONDS = 10.0
# So that a host whose first address is dead leaves time for its next.
CONNECT_SECONDS = 4.0


class Cause(StrEnum):
    NOT_ALLOWED = auto()
    UNKNOWN_HOST = auto()
    UNREACHABLE = auto()
    TLS = auto()
    TIMED_OUT = auto()
    UNREADABLE = auto()
    # Only `fetch` reads a body.
    TOO_LARGE = auto()


class RequestFailed(Exception):
    """It holds no words of the server's, which may quote an address or a secret."""

    def __init__(self, cause: Cause) -> None:
        super().__init__(cause)
        self.cause = cause


def request(method: str, url: str, *, headers: Mapping[str, str], body: bytes | None = None) -> Response:
    """The reply's body is left unread."""
    return _exchange(method, url, headers, body, TIME_LIMIT_SECONDS, read=lambda reply: b"")


def fetch(
    method: str, url: str, *, headers: Mapping[str, str], body: bytes | None = None, timeout_seconds: float
) -> Response:
    """With the reply's whole body."""
    return _exchange(method, url, headers, body, timeout_seconds, read=_whole_body)


def _whole_body(reply: HTTPResponse) -> bytes:
    content = reply.read(MAX_REPLY_BYTES + 1)
    if len(content) > MAX_REPLY_BYTES:
        raise RequestFailed(Cause.TOO_LARGE)
    if reply.length:
        raise HTTPException
    return content


def _exchange(
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: bytes | None,
    seconds: float,
    *,
    read: Callable[[HTTPResponse], bytes],
) -> Response:
    deadline = time.monotonic() + seconds
    try:
        target = destinations.parse_url(url)
        addresses = destinations.addresses_of(target, destinations.operator_allows(), destinations.look_up)
        with (
            _connect(addresses, target.port, deadline) as connected,
            cut_at(deadline, connected),
            closing(HTTPConnection(target.host, target.port)) as http,
        ):
            connected.settimeout(seconds)
            http.default_port = 443 if target.is_secure else 80
            http.sock = tls().wrap_socket(connected, server_hostname=target.host) if target.is_secure else connected
            http.request(method, target.path, body, {"User-Agent": "Refund-Desk", "Connection": "close", **headers})
            # http.client refuses more than 100 headers, or a line over 64 KiB.
            with http.getresponse() as reply:
                return Response(reply.status, {name.lower(): value for name, value in reply.getheaders()}, read(reply))
    except Invalid:
        raise RequestFailed(Cause.NOT_ALLOWED) from None
    except (OSError, HTTPException) as error:
        raise RequestFailed(Cause.TIMED_OUT if time.monotonic() >= deadline else _cause_of(error)) from None


def _connect(addresses: list[Address], port: int, deadline: float) -> socket.socket:
    failure: OSError = TimeoutError()
    for address in addresses:
        if (seconds_left := deadline - time.monotonic()) <= 0:
            break
        try:
            return socket.create_connection((str(address), port), timeout=min(seconds_left, CONNECT_SECONDS))
        except OSError as error:
            failure = error
    raise failure


def _cause_of(error: Exception) -> Cause:
    if isinstance(error, socket.gaierror):
        return Cause.UNKNOWN_HOST
    if isinstance(error, ssl.SSLError):
        return Cause.TLS
    if isinstance(error, TimeoutError):
        return Cause.TIMED_OUT
    return Cause.UNREACHABLE if isinstance(error, OSError) else Cause.UNREADABLE
