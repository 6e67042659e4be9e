"""Version 3 of the REST API, as far as orders, their refunds and notes, and webhooks go."""

import json
import math
import time
from base64 import b64encode
from collections.abc import Callable
from datetime import UTC, datetime

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.messages import Outcome
from refunds.sandbox.server.outbox import loopback_address
from refunds.sandbox.server.wire import BadBody, Wire
from refunds.sandbox.server.woocommerce import objects
from refunds.sandbox.server.woocommerce.plugins import Plugins
from refunds.sandbox.server.woocommerce.records import Record
from refunds.sandbox.server.woocommerce.refunding import Asked, Died, NotMade, make_row
from refunds.sandbox.server.woocommerce.shop import Shop
from refunds.sandbox.server.woocommerce.troubles import OF_A_ROW, ShopFault

CONSUMER_KEY = "ck_sandbox"
_PAGE = "<!DOCTYPE html><html><title>Just a moment</title><p>Please wait.</p></html>"
_OF_A_WEBHOOK = ("name", "topic", "delivery_url", "secret", "status")

# None drops the connection.
Handler = Callable[[Request, Json], Response | None]


class Refused(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        self.response = JSONResponse({"code": code, "message": message, "data": {"status": status}}, status)


class RestApi:
    """The consumer secret is the sandbox's key. Basic authentication works as if the site were on HTTPS."""

    def __init__(self, shop: Shop, plugins: Plugins, wire: Wire, catch_up: Callable[[], None]) -> None:
        self._shop, self._plugins, self._wire, self._catch_up = shop, plugins, wire, catch_up

    def routes(self) -> list[Route]:
        handlers: dict[tuple[str, str], Handler] = {
            ("GET", "orders"): self._orders,
            ("GET", "orders/{id:int}"): self._order,
            ("GET", "orders/{id:int}/refunds"): self._rows,
            ("POST", "orders/{id:int}/refunds"): self._add_row,
            ("GET", "orders/{id:int}/notes"): self._notes,
            ("POST", "orders/{id:int}/notes"): self._add_note,
            ("GET", "webhooks"): self._webhooks,
            ("POST", "webhooks"): self._save_webhook,
            ("POST", "webhooks/{id:int}"): self._save_webhook,
            ("POST", "webhooks/batch"): lambda request, body: JSONResponse([]),
        }
        return [self._route(method, path, handler) for (method, path), handler in handlers.items()]

    def _route(self, method: str, path: str, handler: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                body = json.loads(await self._wire.read(request) or b"{}")
            except (ValueError, BadBody):
                return Refused(400, "rest_invalid_json", "Invalid JSON body passed.").response
            with self._shop.store.transaction():
                self._catch_up()
                response = self._in_front() or self._answer(request, body, handler)
            return await self._wire.reply(request, Outcome(None), response)

        return Route(f"/wp-json/wc/v3/{path}", endpoint, methods=[method])

    def _in_front(self) -> Response | None:
        switches = self._shop.switches
        return {
            "html": HTMLResponse(_PAGE),
            "down": HTMLResponse(_PAGE, 503),
            "redirect": RedirectResponse(switches.redirect_to, 301),
            "no_api": Refused(404, "rest_no_route", "No route was found matching the URL.").response,
            "strips_authorization": Refused(401, "woocommerce_rest_cannot_view", "Sorry, you cannot list.").response,
        }.get(switches.front)

    def _answer(self, request: Request, body: Json, handler: Handler) -> Response | None:
        login = b64encode(f"{CONSUMER_KEY}:{self._wire.api_key}".encode()).decode()
        try:
            if not self._wire.carries(request, "authorization", f"Basic {login}"):
                raise Refused(401, "woocommerce_rest_authentication_error", "Consumer secret is invalid.")
            if request.method != "GET" and self._shop.switches.permission == "read":
                message = "The API key provided does not have write permissions."
                raise Refused(401, "woocommerce_rest_authentication_error", message)
            return handler(request, body)
        except Refused as refusal:
            return refusal.response
        except (ValueError, KeyError, TypeError):
            return Refused(400, "rest_invalid_param", "Invalid parameter(s).").response

    def _orders(self, request: Request, body: Json) -> Response:
        asked, switches = request.query_params, self._shop.switches
        where, values = _conditions(request)
        column = "modified" if asked.get("orderby") == "modified" else "id"
        direction, ties = (
            "ASC" if asked.get("order") == "asc" else "DESC",
            "random()" if switches.shuffles_ties else "id",
        )
        total = self._shop.store.one(f"SELECT COUNT(*) FROM orders WHERE {where}", *values)[0]
        shown, headers = _page(request, total)
        paged = f"{where} ORDER BY {column} {direction}, {ties} LIMIT ? OFFSET ?"
        records = self._shop.where(paged, *values, shown.stop - shown.start, min(shown.start, total))
        listed = [objects.order_object(each, _decimals(request)) for each in records if each.order.status != "trash"]
        if wanted := asked.get("_fields"):
            listed = [{name: each[name] for name in wanted.split(",") if name in each} for each in listed]
        if switches.edits_while_paging and "page" in asked and total > shown.stop:
            self._shop.keep("switches", switches.model_dump() | {"edits_while_paging": 0})
            for record in records[: switches.edits_while_paging]:
                self._shop.touch(record)
        return JSONResponse(listed, headers=headers)

    def _order(self, request: Request, body: Json) -> Response:
        return JSONResponse(objects.order_object(self._record(request), _decimals(request)))

    def _rows(self, request: Request, body: Json) -> Response:
        record, dp = self._record(request), _decimals(request)
        shown, headers = _page(request, len(record.rows))
        rows = [objects.row_object(each, record.order.decimals if dp is None else dp) for each in record.rows[::-1]]
        return JSONResponse(rows[shown], headers=headers)

    def _add_row(self, request: Request, body: Json) -> Response | None:
        shop, record, asked = self._shop, self._record(request), Asked.model_validate(body)
        shop.store.insert("requests", order_id=record.order.id, body=json.dumps(body))
        fault, seconds = shop.fire(record.order.id, OF_A_ROW)
        if fault is ShopFault.ROW_MADE_LATE and shop.switches.finishes_abandoned_requests:
            shop.put_off(seconds, order_id=record.order.id, asked=body)
        if fault in (ShopFault.ROW_REQUEST_LOST, ShopFault.ROW_MADE_LATE):
            return None
        try:
            row = make_row(shop, record, asked, pay=self._plugins.pay, fault=fault)
        except NotMade as error:
            raise Refused(500, "woocommerce_rest_cannot_create_order_refund", str(error)) from None
        except Died:
            return HTMLResponse(_PAGE, 500)
        made = JSONResponse(objects.row_object(row, record.order.decimals), 201)
        return None if fault is ShopFault.ROW_REPLY_LOST else made

    def _notes(self, request: Request, body: Json) -> Response:
        return JSONResponse([objects.note_object(each) for each in self._record(request).notes[::-1]])

    def _add_note(self, request: Request, body: Json) -> Response | None:
        record = self._record(request)
        note = self._shop.add_note(record, body["note"], is_for_customer=bool(body.get("customer_note")))
        is_lost, _seconds = self._shop.fire(record.order.id, [ShopFault.NOTE_REPLY_LOST])
        return None if is_lost else JSONResponse(objects.note_object(note), 201)

    def _webhooks(self, request: Request, body: Json) -> Response:
        rows = self._shop.store.run("SELECT id, name, topic, delivery_url, status FROM webhooks").fetchall()
        shown, headers = _page(request, len(rows))
        return JSONResponse([dict(each) for each in rows[shown]], headers=headers)

    def _save_webhook(self, request: Request, body: Json) -> Response:
        store, webhook_id = self._shop.store, request.path_params.get("id")
        before = store.one("SELECT * FROM webhooks WHERE id = ?", webhook_id) or {"name": "", "status": "active"}
        values = {name: body[name] if name in body else before[name] for name in _OF_A_WEBHOOK}
        loopback_address(values["delivery_url"])
        store.run("DELETE FROM webhooks WHERE id = ?", webhook_id)
        saved_id = store.insert("webhooks", id=webhook_id, **values)
        store.insert("deliveries", webhook=saved_id, order_id=0)
        del values["secret"]
        return JSONResponse({"id": saved_id, **values}, 200 if webhook_id else 201)

    def _record(self, request: Request) -> Record:
        if (record := self._shop.find(request.path_params["id"])) is None:
            raise Refused(404, "woocommerce_rest_shop_order_invalid_id", "Invalid ID.")
        if time.time() < record.down_until:
            raise Refused(503, "wp_die", "Briefly unavailable for scheduled maintenance.")
        return record


def _conditions(request: Request) -> tuple[str, list[object]]:
    """In SQL, so that a page of a large shop's orders loads no others."""
    asked = request.query_params
    wanted: dict[str, object] = {
        "modified > ?": _bound(request, "modified_after", 0),
        "modified < ?": _bound(request, "modified_before", math.inf),
    }
    if "include" in asked:
        wanted["id IN (SELECT CAST(value AS INTEGER) FROM json_each(?))"] = json.dumps(asked["include"].split(","))
    if "customer" in asked:
        wanted["json_extract(record, '$.order.customer_id') = ?"] = int(asked["customer"])
    if "search" in asked:
        text = "json_extract(record, '$.order.number') || ' ' || json_extract(record, '$.order.email')"
        wanted[f"instr(lower({text}), lower(?))"] = asked["search"]
    return " AND ".join(wanted), list(wanted.values())


def _bound(request: Request, name: str, default: float) -> float:
    if name not in request.query_params:
        return default
    moment = datetime.fromisoformat(request.query_params[name]).replace(tzinfo=UTC)
    return (
        moment if request.query_params.get("dates_are_gmt") == "true" else moment - objects.LOCAL_OFFSET
    ).timestamp()


def _decimals(request: Request) -> int | None:
    return int(request.query_params["dp"]) if "dp" in request.query_params else None


def _page(request: Request, total: int) -> tuple[slice, dict[str, str]]:
    size, page = int(request.query_params.get("per_page", 10)), int(request.query_params.get("page", 1))
    if not (1 <= size <= 100 and page >= 1):
        raise ValueError("out of bounds")
    headers = {"X-WP-Total": str(total), "X-WP-TotalPages": str(math.ceil(total / size))}
    return slice((page - 1) * size, page * size), headers
