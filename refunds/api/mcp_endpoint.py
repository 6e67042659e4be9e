"""The HTTP side of /mcp. The SDK is slow to import, so it is loaded when the first agent calls."""

import logging
from collections.abc import Callable
from importlib import import_module
from typing import TypeVar

from anyio import to_thread
from django.db import InterfaceError, OperationalError, close_old_connections
from starlette.types import Receive, Scope, Send

from ledger.errors import Refusal
from refunds.access.callers.models import Kind
from refunds.agent.presenters.problems import database_failed, internal_error
from refunds.api import oauth
from refunds.api.authentication import authenticate
from refunds.api.gate import refusing

log = logging.getLogger(__name__)

Value = TypeVar("Value")


async def mcp_endpoint(scope: Scope, receive: Receive, send: Send) -> None:
    header = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
    token = oauth.token_in(header)
    try:
        agent = await with_database(lambda: oauth.agent_for(token) if token else authenticate(header, Kind.AGENT))
    except Refusal as refusal:
        await refusing(refusal, oauth.challenge(refusal, sent_credentials=bool(header)))(scope, receive, send)
        return
    server = await to_thread.run_sync(import_module, "refunds.api.mcp_server")
    await server.serve({**scope, "auth": agent}, receive, send)


async def with_database(work: Callable[[], Value]) -> Value:
    """Run Django code on a thread. Any failure comes back as a `Refusal`."""

    def run() -> Value:
        try:
            return work()
        except Refusal:
            raise
        except (OperationalError, InterfaceError) as error:
            log.warning("The database failed an MCP request: %s", error)
            raise database_failed(error) from error
        except Exception as error:
            # The SDK would send the exception's own text to the agent.
            log.exception("An MCP request failed.")
            raise internal_error() from error
        finally:
            # No Django request ends here, so nothing else would give the connection back to the pool.
            close_old_connections()

    return await to_thread.run_sync(run)
