"""What every HTTP front of the sandbox needs: credentials, bounded bodies, and replies that are late or lost."""

import asyncio
import hmac
from collections.abc import Callable

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from refunds.sandbox.server.courier import Courier
from refunds.sandbox.server.messages import Outcome

MAX_BODY_BYTES = 512 * 1024  # Above the largest metadata that Stripe allows, percent-encoded.


class BadBody(Exception):
    """The body is too large, or stopped halfway."""


class Wire:
    def __init__(self, api_key: str, courier: Courier | None, hang_up: Callable[[Request], None]) -> None:
        self.api_key = api_key
        self._courier = courier
        self._hang_up = hang_up
        self.latency_seconds = 0.0

    def slowed(self, app: ASGIApp) -> ASGIApp:
        """The same routes, with each reply held back by the latency once its work is done."""

        async def slowed_app(scope: Scope, receive: Receive, send: Send) -> None:
            async def send_late(message: Message) -> None:
                if self.latency_seconds and message["type"] == "http.response.start":
                    await asyncio.sleep(self.latency_seconds)
                await send(message)

            await app(scope, receive, send_late)

        return slowed_app

    def is_authorized(self, request: Request) -> bool:
        """The key's live twin is as good, so that a live account can be tried against the sandbox."""
        keys = (self.api_key, self.api_key.replace("_test_", "_live_"))
        return any(self.carries(request, "authorization", f"Bearer {key}") for key in keys)

    def carries(self, request: Request, header: str, secret: str) -> bool:
        return hmac.compare_digest(request.headers.get(header, "").encode(), secret.encode())

    async def read(self, request: Request) -> bytes:
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise BadBody(f"The request body is larger than {MAX_BODY_BYTES} bytes.")
        except ClientDisconnect:
            raise BadBody("The request body is incomplete.") from None
        return bytes(body)

    async def reply(self, request: Request, outcome: Outcome, response: Response | None) -> Response:
        if outcome.after_webhooks_of and self._courier:
            await self._courier.wait_until_tried(outcome.after_webhooks_of)
        if outcome.hold_seconds:
            await asyncio.sleep(outcome.hold_seconds)
        if response is not None:
            return response
        self._hang_up(request)
        await request.receive()  # Returns once the server has seen the disconnect; it then sends nothing more.
        return Response()
