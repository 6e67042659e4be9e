"""One POST to an address that an admin chose: checked, bounded in time, never redirected, and its reply left unread.

This uses http.client because the usual clients look the name up again themselves, and limit each read, not the whole.
"""

import socket
import ssl
import time
from contextlib import closing
from functools import cache
from http.client import HTTPConnection, HTTPException

from ledger.errors import Invalid
from ledger.processors.http import cut_at
from refunds.notices import destinations
from refunds.notices.destinations import Address, Target
from refunds.notices.models import Problem
from refunds.notices.trying import Outcome

TIME_LIMIT_SECONDS = 10.0
# So that a host whose first address is dead leaves time for its next.
CONNECT_SECONDS = 4.0


def post_json(url: str, body: bytes, headers: dict[str, str]) -> Outcome:
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    try:
        target = destinations.parse_url(url)
        addresses = destinations.addresses_of(target, destinations.operator_allows(), destinations.look_up)
        with _connect(addresses, target.port, deadline) as connected, cut_at(deadline, connected):
            connected.settimeout(TIME_LIMIT_SECONDS)
            status = _exchange(connected, target, body, headers)
    except Invalid:
        return Outcome(Problem.NOT_ALLOWED)
    except (OSError, HTTPException) as error:
        return Outcome(Problem.TIMED_OUT if time.monotonic() >= deadline else _problem(error))
    if 200 <= status < 300:
        return Outcome(status=status)
    return Outcome(Problem.REDIRECTED if 300 <= status < 400 else Problem.REFUSED, status)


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


def _exchange(connected: socket.socket, target: Target, body: bytes, headers: dict[str, str]) -> int:
    with closing(HTTPConnection(target.host, target.port)) as http:
        http.default_port = 443 if target.is_secure else 80
        http.sock = _tls().wrap_socket(connected, server_hostname=target.host) if target.is_secure else connected
        usual = {"Content-Type": "application/json", "User-Agent": "Refund-Desk", "Connection": "close"}
        http.request("POST", target.path, body, usual | headers)
        # http.client refuses more than 100 headers, or a line over 64 KiB.
        with http.getresponse() as response:
            return response.status


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _problem(error: Exception) -> Problem:
    if isinstance(error, socket.gaierror):
        return Problem.UNKNOWN_HOST
    if isinstance(error, ssl.SSLError):
        return Problem.TLS
    if isinstance(error, TimeoutError):
        return Problem.TIMED_OUT
    return Problem.UNREACHABLE if isinstance(error, OSError) else Problem.UNREADABLE
