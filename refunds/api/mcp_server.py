"""The tools, over the Model Context Protocol."""

import json
from typing import Any

from django.conf import settings
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Receive, Scope, Send

from ledger.errors import Refusal
from refunds.agent import harness, results
from refunds.agent.tools import INSTRUCTIONS, TOOLS
from refunds.api.mcp_endpoint import with_database


async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    """`scope["auth"]` is the agent. Nothing outlives the request, so any web process can take the next one."""
    manager = StreamableHTTPSessionManager(
        _SERVER, stateless=True, json_response=True, security_settings=_transport_security()
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _transport_security() -> TransportSecuritySettings:
    # Without the desk's own host names here, the SDK answers 421 to all of them.
    hosts = [f"[{host}]" if ":" in host and "[" not in host else host for host in settings.ALLOWED_HOSTS]
    return TransportSecuritySettings(
        allowed_hosts=[*hosts, *(f"{host}:*" for host in hosts)], allowed_origins=settings.CSRF_TRUSTED_ORIGINS
    )


async def _list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
    return _LISTED


async def _call_tool(context: ServerRequestContext[Any], params: types.CallToolRequestParams) -> types.CallToolResult:
    assert context.request is not None
    agent, arguments = context.request.auth, params.arguments or {}
    try:
        result = await with_database(lambda: harness.call_tool(agent=agent, name=params.name, arguments=arguments))
    except Refusal as refusal:
        result = results.refused(refusal)
    return types.CallToolResult(
        content=[types.TextContent(text=json.dumps(result.body, ensure_ascii=False, separators=(",", ":")))],
        structured_content=result.body,
        is_error=result.is_refusal,
    )


_LISTED = types.ListToolsResult(
    tools=[
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.schema_with_case_id(),
            annotations=types.ToolAnnotations(
                read_only_hint=tool.is_read_only, destructive_hint=tool.is_destructive, open_world_hint=False
            ),
        )
        for tool in TOOLS.values()
    ]
)
_SERVER = Server(
    "refund-desk",
    version="1",  # Of the tools' interface, as in /api/v1.
    title="Refund Desk",
    instructions=INSTRUCTIONS,
    on_list_tools=_list_tools,
    on_call_tool=_call_tool,
)
