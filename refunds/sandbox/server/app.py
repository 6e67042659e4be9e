"""Puts the sandbox together and serves it."""

import os
from collections.abc import Callable
from pathlib import Path
from types import FrameType

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route, Router
from uvicorn.protocols.http.h11_impl import H11Protocol

from refunds.sandbox.server.adyen.api import AdyenApi
from refunds.sandbox.server.control import control_route, report_route
from refunds.sandbox.server.courier import Courier
from refunds.sandbox.server.dialect import Dialect
from refunds.sandbox.server.dialects import ADYEN, PAYPAL, RAZORPAY, SHOPIFY, STRIPE
from refunds.sandbox.server.front import Front
from refunds.sandbox.server.intake import Intake
from refunds.sandbox.server.paypal.api import PayPalApi
from refunds.sandbox.server.processor import Processor
from refunds.sandbox.server.razorpay.api import RazorpayApi
from refunds.sandbox.server.shopify.api import ShopifyApi
from refunds.sandbox.server.slack import Slack
from refunds.sandbox.server.store import Store
from refunds.sandbox.server.stripe.api import StripeApi
from refunds.sandbox.server.wire import Wire
from refunds.sandbox.server.woocommerce.site import Site
from refunds.sandbox.server.zendesk import Zendesk

# Stripe's routes are at the root, so they come last.
APIS: dict[Dialect, type[Front]] = {
    RAZORPAY: RazorpayApi,
    ADYEN: AdyenApi,
    SHOPIFY: ShopifyApi,
    PAYPAL: PayPalApi,
    STRIPE: StripeApi,
}


class StandIn:
    """One processor, with books, faults and webhooks of its own."""

    def __init__(self, dialect: Dialect, books: Path, key_retention_seconds: float | None) -> None:
        self._store = Store(books if dialect is STRIPE else books.with_stem(f"{books.stem}-{dialect.name}"))
        retention = dialect.key_retention_seconds if key_retention_seconds is None else key_retention_seconds
        self.processor = Processor(self._store, dialect, retention)
        self._intake = Intake(self.processor)
        self._courier = Courier(self.processor)

    def mount(self, api_key: str, hang_up: Callable[[Request], None]) -> Mount:
        processor, wire = self.processor, Wire(api_key, self._courier, hang_up)
        api = APIS[processor.dialect](processor, self._intake, wire)
        own_routes = Mount("", wire.slowed(Router(api.routes())))
        routes = [
            control_route(processor, self._intake, wire, api.commands()),
            report_route(processor, wire),
            own_routes,
        ]
        return Mount(processor.dialect.path, routes=routes)

    def work(self) -> None:
        with self._store.transaction():
            self._intake.run_due()
        self._courier.dispatch()


class Sandbox(uvicorn.Server):
    def __init__(self, *, port: int, books: Path, api_key: str, key_retention_seconds: float | None) -> None:
        self._stand_ins = [StandIn(dialect, books, key_retention_seconds) for dialect in APIS]
        routes: list[BaseRoute] = [Route("/health", _health)]
        self._site = Site(books, {each.processor.dialect.name: each.processor for each in self._stand_ins})
        routes.append(self._site.mount(api_key, self._hang_up))
        self._services = [Zendesk(books), Slack(books)]
        routes += [each.mount(api_key, self._hang_up) for each in self._services]
        routes += [stand_in.mount(api_key, self._hang_up) for stand_in in self._stand_ins]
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
        for stand_in in self._stand_ins:
            stand_in.work()
        self._site.work()
        for service in self._services:
            service.work()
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
