"""A line for each request. It names the route and not the address, which can hold a token or a search term."""

import logging
import time
from http import HTTPMethod

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from refunds.operating.telemetry.logs import route_of

log = logging.getLogger(__name__)


class AccessLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not log.isEnabledFor(logging.INFO):
            await self._app(scope, receive, send)
            return
        began, status = time.monotonic(), None

        async def watch(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, watch)
        finally:
            facts = {
                "method": scope["method"] if scope["method"] in HTTPMethod.__members__ else "other",
                "route": "/mcp" if scope["path"] == "/mcp" else route_of(scope["path"]),
                "status": status,
                "ms": round(1000 * (time.monotonic() - began)),
            }
            log.info("request", extra={"facts": facts})
