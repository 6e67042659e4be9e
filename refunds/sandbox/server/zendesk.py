"""Zendesk: OAuth's client credentials, tickets with their comments, the export of changes, and a trigger's webhook."""

import hmac
import html
import json
import re
import secrets
from base64 import b64encode
from datetime import UTC, datetime
from typing import Any

from starlette.responses import JSONResponse, Response

from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.service import Service

CLIENT_ID = "refund_desk"
SERVICE_USER = {"email": "desk@sandbox.example", "name": "Refund Desk", "role": "admin"}
_MOST_COMMENTS, _MOST_BYTES, _EXPORT_LAG_SECONDS = 5000, 64 * 1024, 60


class Zendesk(Service):
    name = "zendesk"
    switches = {
        "is_down": False,
        "seconds_ahead": 0,
        "knows_the_client": True,
        "is_admin": True,
        "honours_safe_update": True,
    }
    commands = ("open_ticket", "comment", "change_ticket", "tickets", "revoke_tokens")

    def open_ticket(self, author: Json, subject: str, text: str, fields: Json, about: Json) -> int:
        """`fields` are the ticket's own, and `about` has the comment's `flags` and `attachments`."""
        requester = self._user(author)["id"]
        ticket = self._add(
            "ticket", {"subject": subject, "requester_id": requester, "status": "new", "tags": [], "group_id": None}
        )
        self._comment(ticket | {"email_cc_ids": [], **fields}, requester, text, True, about)
        return int(ticket["id"])

    def comment(self, ticket_id: int, author: Json, text: str, is_public: bool, about: Json) -> None:
        (ticket,), user = self._all("ticket", id=ticket_id), self._user(author)
        if user["role"] == "end-user":
            ticket["status"] = "open"
            if user["id"] not in (ticket["requester_id"], *ticket["email_cc_ids"]):
                ticket["email_cc_ids"].append(user["id"])
        self._comment(ticket, user["id"], text, is_public, about)

    def change_ticket(self, ticket_id: int, fields: Json) -> None:
        (ticket,) = self._all("ticket", id=ticket_id)
        self._touch(ticket | fields)

    def tickets(self) -> list[Json]:
        """Each comment has its `author`, and the addresses that it was `emailed_to`."""
        users = {each["id"]: each for each in self._all("user")}
        comments = [each | {"author": users[each["author_id"]]} for each in self._all("comment")]
        return [
            each | {"comments": [one for one in comments if one["ticket"] == each["id"]]}
            for each in self._all("ticket")
        ]

    def revoke_tokens(self) -> None:
        for each in self._all("token"):
            self._drop(each)

    def _is_a_post(self, method: str, path: str) -> bool:
        return method == "PUT"

    def _answer(self, method: str, path: str, query: Json, authorization: str, body: str) -> Response:
        try:
            data = json.loads(body or "{}")
            if (method, path) == ("POST", "oauth/tokens"):
                return self._grant(data)
            held = self._all("token", token=authorization.removeprefix("Bearer "))
            if not held or held[0]["ends"] < self._now():
                return JSONResponse({"error": "invalid_token"}, 401)
            if ({"read"} if method == "GET" else {"write", "tickets:write"}).isdisjoint(held[0]["scope"]):
                return JSONResponse({"error": "Forbidden"}, 403)
            return self._api(method, path.removeprefix("api/v2/").removesuffix(".json").split("/"), query, data)
        except (ValueError, LookupError, TypeError):
            return JSONResponse({"error": "Bad Request"}, 400)

    def _grant(self, asked: Json) -> Response:
        client = (asked["grant_type"], asked["client_id"], asked["client_secret"])
        if client != ("client_credentials", CLIENT_ID, self._wire.api_key) or not self._switch("knows_the_client"):
            return JSONResponse({"error": "invalid_client"}, 401)
        if not 300 <= (seconds := asked.get("expires_in", 1800)) <= 172_800:
            raise ValueError
        token = self._add(
            "token", {"token": secrets.token_hex(32), "scope": asked["scope"].split(), "ends": self._now() + seconds}
        )
        return JSONResponse({"access_token": token["token"], "token_type": "bearer", "expires_in": seconds}, 201)

    def _api(self, method: str, path: list[str], query: Json, data: Json) -> Response:
        match method, path:
            case "GET", ["users", "me"]:
                return JSONResponse({"user": self._user(SERVICE_USER)})
            case "GET", ["users", "show_many"]:
                ids = [int(each) for each in query["ids"].split(",")][:100]
                return JSONResponse({"users": [each for each in self._all("user") if each["id"] in ids]})
            case "GET", ["incremental", "tickets", "cursor"]:
                return self._export(query)
            case "POST", ["tickets"]:
                ticket = {
                    "subject": data["ticket"]["subject"],
                    "requester_id": self._user(SERVICE_USER)["id"],
                    "status": "new",
                }
                ticket = self._add("ticket", ticket | {"tags": [], "group_id": None, "email_cc_ids": []})
                return JSONResponse({"ticket": self._post(ticket, data["ticket"]["comment"])}, 201)
            case _, ["tickets", number, *rest] if found := self._all("ticket", id=int(number)):
                if method == "PUT":
                    return self._update(found[0], data["ticket"])
                return self._comments(found[0], query) if rest == ["comments"] else JSONResponse({"ticket": found[0]})
        return JSONResponse({"error": "RecordNotFound"}, 404)

    def _export(self, query: Json) -> Response:
        until, size = self._now() - _EXPORT_LAG_SECONDS, min(int(query.get("per_page", 1000)), 1000)
        if not self._switch("is_admin"):
            return JSONResponse({"error": "Forbidden"}, 403)
        after = float(query["cursor"][1:]) if "cursor" in query else min(int(query["start_time"]), until)
        changed = sorted(
            (each for each in self._all("ticket") if after < each["changed"] <= until), key=lambda each: each["changed"]
        )
        cursor = f"c{changed[:size][-1]['changed']!r}" if changed else None
        return JSONResponse({"tickets": changed[:size], "after_cursor": cursor, "end_of_stream": len(changed) <= size})

    def _comments(self, ticket: Json, query: Json) -> Response:
        size, after = min(int(query["page[size]"]), 100), int(query.get("page[after]", 0))
        found = [each for each in self._all("comment", ticket=ticket["id"]) if each["id"] > after]
        for each in found:
            each["attachments"] = [
                one for one in each["attachments"] if query.get("include_inline_images") or not one.get("inline")
            ]
        meta = {"has_more": len(found) > size, "after_cursor": str(found[:size][-1]["id"]) if found else None}
        return JSONResponse({"comments": found[:size], "meta": meta})

    def _update(self, ticket: Json, update: Json) -> Response:
        if (
            update.get("safe_update")
            and self._switch("honours_safe_update")
            and update["updated_stamp"] != ticket["updated_at"]
        ):
            return JSONResponse({"error": "UpdateConflict"}, 409)
        if ticket["status"] == "closed" or len(self._all("comment", ticket=ticket["id"])) >= _MOST_COMMENTS:
            return JSONResponse({"error": "RecordInvalid"}, 422)
        return JSONResponse(
            {"ticket": self._post(ticket | {"tags": update.get("tags", ticket["tags"])}, update["comment"])}
        )

    def _post(self, ticket: Json, comment: Json) -> Json:
        """Placeholders are expanded, notes and all, and a plain body is read as Markdown."""
        earlier = self._all("comment", ticket=ticket["id"])
        markup = comment.get("html_body") or re.sub(r"\[(.*?)\]\((.*?)\)", r'<a href="\2">\1</a>', comment["body"])
        markup = re.sub(r"\{\{.*?\}\}|\{%.*?%\}", lambda _: " ".join(each["plain_body"] for each in earlier), markup)
        markup = markup.encode()[:_MOST_BYTES].decode(errors="ignore")
        text = html.unescape(re.sub("<[^>]*>", "", markup.replace("<br>", "\n").replace("</p>", "\n\n"))).strip()
        is_public = bool(comment.get("public", earlier[0]["public"] if earlier else True))
        return self._comment(ticket, self._user(SERVICE_USER)["id"], text, is_public, {"html_body": markup})

    def _comment(self, ticket: Json, author_id: int, text: str, is_public: bool, about: Json) -> Json:
        readers = {ticket["requester_id"], *ticket["email_cc_ids"]} - {author_id} if is_public else set()
        comment = {
            "ticket": ticket["id"],
            "author_id": author_id,
            "public": is_public,
            "plain_body": text,
            "body": text,
        }
        comment |= {"html_body": about.get("html_body", html.escape(text)), "attachments": about.get("attachments", [])}
        comment |= {"metadata": {"system": {}} | ({"flags": about["flags"]} if about.get("flags") else {})}
        self._add(
            "comment", comment | {"emailed_to": [each["email"] for each in self._all("user") if each["id"] in readers]}
        )
        return self._touch(ticket)

    def _touch(self, ticket: Json) -> Json:
        """Every change fires the trigger, the desk's own too."""
        ticket |= {
            "changed": self._now(),
            "updated_at": f"{datetime.fromtimestamp(self._now(), UTC):%Y-%m-%dT%H:%M:%SZ}",
        }
        if secret := self._setting("webhook").get("secret"):
            body = json.dumps({"ticket_id": str(ticket["id"])})
            signature = b64encode(
                hmac.digest(secret.encode(), f"{ticket['updated_at']}{body}".encode(), "sha256")
            ).decode()
            headers = {"Content-Type": "application/json", "X-Zendesk-Webhook-Invocation-Id": secrets.token_hex(8)}
            headers |= {
                "X-Zendesk-Webhook-Signature": signature,
                "X-Zendesk-Webhook-Signature-Timestamp": ticket["updated_at"],
            }
            self._add("call", {"body": body, "headers": headers})
        return self._save(ticket)

    def _user(self, person: dict[str, Any]) -> Json:
        known = self._all("user", email=person["email"])
        return known[0] if known else self._add("user", {"name": "", "role": "end-user", "locale": "en-US", **person})
