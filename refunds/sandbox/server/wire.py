"""What every HTTP front of the sandbox needs: credentials, bounded bodies, and replies that are late or lost."""

import asyncio
import hmac
from collections.abc import Callable

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from refunds.sandbox.server.courier import Courier
from refunds.sandbox.server.messages import Outcome

MAX_BODY_BYTES = 512 * 1024  # Above the largest metadata that Stripe allows, percent-encoded.


class BadBody(Exception):
    """The body is too large, or stopped halfway."""


class Wire:
    def __init__(self, api_key: str, courier: Courier, hang_up: Callable[[Request], None]) -> None:
        self._authorization = f"Bearer {api_key}".encode()
        self._courier = courier
        self._hang_up = hang_up

    def is_authorized(self, request: Request) -> bool:
        return hmac.compare_digest(request.headers.get("authorization", "").encode(), self._authorization)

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
        if outcome.after_webhooks_of:
            await self._courier.wait_until_tried(outcome.after_webhooks_of)
        if outcome.hold_seconds:
            await asyncio.sleep(outcome.hold_seconds)
        if response is not None:
            return response
        self._hang_up(request)
        await request.receive()  # Returns once the server has seen the disconnect; it then sends nothing more.
        return Response()
