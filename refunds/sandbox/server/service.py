"""What the stand-ins for a helpdesk and a chat share: records as JSON, faults on their writes, and outgoing calls."""

import asyncio
import json
import time
from collections.abc import Callable
from enum import StrEnum, auto
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route

from refunds.sandbox.server.control import commands_route
from refunds.sandbox.server.courier import post
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.messages import Outcome
from refunds.sandbox.server.store import Store
from refunds.sandbox.server.wire import BadBody, Wire

_SCHEMA = """
CREATE TABLE IF NOT EXISTS records (seq INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, json TEXT NOT NULL);
"""


class PostFault(StrEnum):
    REQUEST_LOST = auto()
    REPLY_LOST = auto()
    # The connection drops, and the post is tried when the test says so.
    HELD_UP = auto()
    RATE_LIMITED = auto()


class Service:
    """A subclass names its control commands, and answers its own API."""

    name: str
    switches: Json
    commands: tuple[str, ...]

    def __init__(self, books: Path) -> None:
        self._store = Store(books.with_stem(f"{books.stem}-{self.name}"), _SCHEMA)
        self._under_way: asyncio.Task[bool] | None = None

    def mount(self, api_key: str, hang_up: Callable[[Request], None]) -> Mount:
        self._wire = Wire(api_key, None, hang_up)
        names = ("set_webhook", "set_switches", "arm", "release", "take_calls", "requests", "reset", *self.commands)
        control = commands_route({name: getattr(self, name) for name in names}, self._store, self._wire)
        return Mount(
            f"/{self.name}", routes=[control, Route("/{path:path}", self._serve, methods=["GET", "POST", "PUT"])]
        )

    def work(self) -> None:
        """Each call is tried once, in turn."""
        url = self._setting("webhook").get("url")
        if url and (self._under_way is None or self._under_way.done()) and (calls := self._all("call")):
            self._drop(calls[0])
            self._under_way = asyncio.create_task(
                asyncio.to_thread(post, url, calls[0]["body"].encode(), calls[0]["headers"])
            )

    def set_webhook(self, secret: str, url: str = "") -> None:
        """With no address, its calls wait for `take_calls`."""
        self._keep("webhook", {"url": url, "secret": secret})

    def set_switches(self, overrides: Json) -> None:
        if unknown := set(overrides) - set(self.switches):
            raise ValueError(f"There is no switch {min(unknown)}. Choose from: {', '.join(self.switches)}.")
        self._keep("switches", overrides)

    def arm(self, fault: PostFault | None) -> None:
        """For the next post that no earlier fault is waiting for. None lets that one through."""
        self._add("fault", {"fault": fault})

    def release(self) -> list[int]:
        held = self._all("held")
        for each in held:
            self._drop(each)
        return [self._answer(*each["request"]).status_code for each in held]

    def take_calls(self) -> list[Json]:
        calls = self._all("call")
        for each in calls:
            self._drop(each)
        return calls

    def requests(self) -> list[Json]:
        return self._all("request")[-1000:]

    def reset(self) -> None:
        self._store.empty()

    def _is_a_post(self, method: str, path: str) -> bool:
        raise NotImplementedError

    def _answer(self, method: str, path: str, query: Json, authorization: str, body: str) -> Response:
        raise NotImplementedError

    async def _serve(self, request: Request) -> Response:
        try:
            body = (await self._wire.read(request)).decode(errors="replace")
        except BadBody:
            return Response(status_code=413)
        method, path = request.method, request.path_params["path"]
        asked = (method, path, dict(request.query_params), request.headers.get("authorization", ""), body)
        with self._store.transaction():
            if self._switch("is_down"):
                return Response(status_code=503)
            fault = None
            if self._is_a_post(method, path):
                self._add("request", {"path": path, "body": body})
                for armed in self._all("fault")[:1]:
                    fault = self._drop(armed)["fault"]
            if fault == PostFault.RATE_LIMITED:
                return JSONResponse({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": "45"})
            if fault == PostFault.HELD_UP:
                self._add("held", {"request": asked})
            response = None if fault in (PostFault.REQUEST_LOST, PostFault.HELD_UP) else self._answer(*asked)
        return await self._wire.reply(request, Outcome(None), None if fault else response)

    def _switch(self, name: str) -> Any:
        return self._setting("switches").get(name, self.switches[name])

    def _now(self) -> float:
        """Tests move it on with their own clock."""
        return float(time.time() + self._switch("seconds_ahead"))

    def _all(self, kind: str, **wanted: object) -> list[Json]:
        rows = self._store.run("SELECT * FROM records WHERE kind = ? ORDER BY seq", kind)
        found = ({"id": row["seq"], **json.loads(row["json"])} for row in rows)
        return [each for each in found if all(each.get(name) == value for name, value in wanted.items())]

    def _add(self, kind: str, record: Json) -> Json:
        return {"id": self._store.insert("records", kind=kind, json=json.dumps(record)), **record}

    def _save(self, record: Json) -> Json:
        self._store.run("UPDATE records SET json = ? WHERE seq = ?", json.dumps(record), record["id"])
        return record

    def _drop(self, record: Json) -> Json:
        self._store.run("DELETE FROM records WHERE seq = ?", record["id"])
        return record

    def _setting(self, name: str) -> Json:
        return next(iter(self._all(name)), {})

    def _keep(self, name: str, values: Json) -> None:
        self._store.run("DELETE FROM records WHERE kind = ?", name)
        self._add(name, values)
