"""Carries webhooks from the outbox to the registered endpoint."""

import asyncio
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from refunds.sandbox.server.outbox import Delivery, loopback_address
from refunds.sandbox.server.processor import Processor

AT_ONCE = 4
TIMEOUT_SECONDS = 10


class Courier:
    def __init__(self, processor: Processor) -> None:
        self._outbox = processor.outbox
        self._dialect = processor.dialect
        self._switches = processor.switches
        # One at a time for each payment, so that its webhooks are out of order only after a fault or a retry.
        self._under_way: dict[str, asyncio.Task[None]] = {}

    def dispatch(self) -> None:
        while len(self._under_way) < AT_ONCE and (delivery := self._outbox.next_due(busy_payments=self._under_way)):
            self._under_way[delivery.payment] = asyncio.create_task(self._deliver(delivery))

    async def wait_until_tried(self, subject: str) -> None:
        self.dispatch()
        while self._outbox.has_untried(subject):
            await asyncio.sleep(0.02)

    async def _deliver(self, delivery: Delivery) -> None:
        try:
            event = self._dialect.event_object(delivery.event, self._switches.read())
            body, headers = self._dialect.seal(event, delivery.endpoint.secret)
            accepted = await asyncio.to_thread(post, delivery.endpoint.url, body, headers)
            self._outbox.record_attempt(delivery, accepted=accepted)
        finally:
            del self._under_way[delivery.payment]
        self.dispatch()


def post(url: str, body: bytes, headers: dict[str, str]) -> bool:
    # http.client follows no redirect and reads no proxy setting, either of which could lead off this machine.
    parts = urlsplit(url)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    try:
        with closing(HTTPConnection(*loopback_address(url), timeout=TIMEOUT_SECONDS)) as connection:
            connection.request("POST", target, body, {"Host": parts.netloc, **headers})
            with connection.getresponse() as reply:
                reply.read(65_536)  # Closing on unread bytes would reset the connection under the endpoint.
                return 200 <= reply.status < 300
    except (OSError, HTTPException):
        return False
