import os

from django.core.asgi import get_asgi_application
from starlette.types import ASGIApp, Receive, Scope, Send

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "refunds.config.settings")


def _assemble() -> ASGIApp:
    django = get_asgi_application()
    # These import models, so Django must be set up first.
    from refunds.api.gate import Gate
    from refunds.api.mcp_endpoint import mcp_endpoint
    from refunds.notices.destinations import operator_allows
    from refunds.operating.probes import Probes
    from refunds.operating.telemetry.access_log import AccessLog

    operator_allows()  # A mistyped list stops the server now, and not the first webhook.

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] == "/mcp":
            await mcp_endpoint(scope, receive, send)
        else:
            await django(scope, receive, send)  # type: ignore[arg-type]

    return Probes(AccessLog(Gate(route)))


application = _assemble()
