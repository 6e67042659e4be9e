"""Puts the sandbox together and serves it."""

import os
from pathlib import Path
from types import FrameType

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from uvicorn.protocols.http.h11_impl import H11Protocol

from refunds.sandbox.server.control import control_route
from refunds.sandbox.server.courier import Courier
from refunds.sandbox.server.intake import Intake
from refunds.sandbox.server.processor import Processor
from refunds.sandbox.server.store import Store
from refunds.sandbox.server.stripe.api import StripeApi
from refunds.sandbox.server.stripe.objects import seal
from refunds.sandbox.server.wire import Wire


class Sandbox(uvicorn.Server):
    def __init__(self, *, port: int, books: Path, api_key: str, key_retention_seconds: float) -> None:
        self._store = Store(books)
        processor = Processor(self._store, key_retention_seconds)
        self._intake = Intake(processor)
        self._courier = Courier(processor.outbox, seal)
        wire = Wire(api_key, self._courier, self._hang_up)
        routes = [
            Route("/health", _health),
            *StripeApi(processor, self._intake, wire).routes(),
            control_route(processor, self._intake, wire),
        ]
        config = uvicorn.Config(
            Starlette(routes=routes),
            host="127.0.0.1",
            port=port,
            log_level="error",
            access_log=False,
            lifespan="off",
            http=H11Protocol,
            ws="none",
            proxy_headers=False,
            # Closing an idle connection just as a client reuses it would be a fault that nobody armed.
            timeout_keep_alive=24 * 3600,
        )
        super().__init__(config)

    async def on_tick(self, counter: int) -> bool:
        """Uvicorn calls this ten times a second."""
        with self._store.transaction():
            self._intake.run_due()
        self._courier.dispatch()
        return await super().on_tick(counter)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # All state is in the books, which survive a kill. A graceful stop would only wait for requests held on purpose.
        os._exit(0)

    def _hang_up(self, request: Request) -> None:
        # ASGI has no way to close a connection without answering. Match by scope: ports are reused during a long hold.
        for connection in list(self.server_state.connections):
            if isinstance(connection, H11Protocol) and connection.scope is request.scope:
                connection.transport.abort()


async def _health(request: Request) -> Response:
    return JSONResponse({"status": "ok"})
