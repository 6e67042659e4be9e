"""Slack: one workspace and one channel, with the Web API's methods for messages, and signed clicks and commands."""

import hmac
import json
import re
import secrets
from typing import Any
from urllib.parse import parse_qsl, urlencode

from starlette.responses import JSONResponse, Response

from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.service import Service

WORKSPACE, CHANNEL = "T0SANDBOX", "C0REFUNDS"
_LONGEST = {"header": 150, "section": 3000, "button": 75}


class Slack(Service):
    name = "slack"
    switches = {
        "is_down": False,
        "seconds_ahead": 0,
        "knows_the_token": True,
        "is_ext_shared": False,
        "is_member": True,
    }
    commands = ("put_user", "channel", "click", "submit", "close_dialogues", "type_command", "delete_message")

    def put_user(self, user: str, fields: Json) -> None:
        """Anyone else is a full member of the workspace."""
        self._keep(f"user {user}", fields)

    def channel(self) -> Json:
        """Each message says whom it `pings`, and the addresses that it `links` to."""
        return {kind: self._all(kind) for kind in ("messages", "ephemeral", "dialogues")}

    def click(self, user: str, action_id: str, value: str) -> None:
        trigger = self._add("trigger", {"token": secrets.token_hex(8), "user": user})
        action = {"type": "button", "action_id": action_id, "value": value}
        self._interact(user, {"type": "block_actions", "actions": [action], "trigger_id": trigger["token"]})

    def submit(self, user: str, answers: dict[str, str]) -> None:
        """Fill in the dialogue that is open for them."""
        if not (dialogues := self._all("dialogues", user=user)):
            raise ValueError("No dialogue is open for that person.")
        view = self._drop(dialogues[-1])["view"]
        values = {
            each["block_id"]: {each["element"]["action_id"]: {"value": answers.get(each["block_id"]) or None}}
            for each in view["blocks"]
        }
        self._interact(user, {"type": "view_submission", "view": view | {"state": {"values": values}}})

    def close_dialogues(self, user: str) -> None:
        for each in self._all("dialogues", user=user):
            self._drop(each)

    def type_command(self, user: str, text: str) -> None:
        command, _, rest = text.partition(" ")
        self._call({"command": command, "text": rest, "user_id": user, "team_id": WORKSPACE, "channel_id": CHANNEL})

    def delete_message(self, ts: str) -> None:
        self._drop(self._all("messages", ts=ts)[0])

    def _interact(self, user: str, payload: Json) -> None:
        who = {"team": {"id": WORKSPACE}, "user": {"id": user, "team_id": self._user(user)["team_id"]}}
        self._call({"payload": json.dumps(payload | who)})

    def _call(self, form: dict[str, str]) -> None:
        body, stamp = urlencode(form), str(int(self._now()))
        digest = hmac.digest(
            self._setting("webhook").get("secret", "").encode(), f"v0:{stamp}:{body}".encode(), "sha256"
        )
        headers = {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": f"v0={digest.hex()}"}
        self._add("call", {"body": body, "headers": headers | {"Content-Type": "application/x-www-form-urlencoded"}})

    def _user(self, user: str) -> Json:
        return {"team_id": WORKSPACE, "deleted": False, "is_bot": False, **self._setting(f"user {user}"), "id": user}

    def _is_a_post(self, method: str, path: str) -> bool:
        return path == "api/chat.postMessage"

    def _answer(self, method: str, path: str, query: Json, authorization: str, body: str) -> Response:
        asked = query | dict(parse_qsl(body))
        if authorization != f"Bearer xoxb-{self._wire.api_key}" or not self._switch("knows_the_token"):
            answer: Json | str = "invalid_auth"
        elif asked.get("channel", CHANNEL) != CHANNEL:
            answer = "channel_not_found"
        else:
            try:
                answer = self._method(path.removeprefix("api/"), asked)
            except (ValueError, LookupError, TypeError):
                answer = "invalid_arguments"
        return JSONResponse({"ok": False, "error": answer} if isinstance(answer, str) else {"ok": True, **answer})

    def _method(self, method: str, asked: Json) -> Json | str:
        match method:
            case "auth.test":
                return {"team_id": WORKSPACE, "team": "Sandbox"}
            case "users.info":
                return {"user": self._user(asked["user"])}
            case "conversations.info":
                return {
                    "channel": {
                        "id": CHANNEL,
                        "name": "refunds",
                        **{each: self._switch(each) for each in ("is_ext_shared", "is_member")},
                    }
                }
            case "conversations.history":
                span = float(asked.get("oldest", 0)), float(asked.get("latest", "inf"))
                hidden = {} if asked.get("include_all_metadata") in ("true", "1") else {"metadata": None}
                return {
                    "messages": [
                        each | hidden for each in self._all("messages")[::-1] if span[0] < float(each["ts"]) < span[1]
                    ]
                }
            case "chat.postMessage" if self._switch("is_member"):
                metadata = json.loads(asked.get("metadata", "null"))
                return {
                    "ts": self._add(
                        "messages", _message(asked, {}) | {"ts": f"{self._now():.6f}", "metadata": metadata}
                    )["ts"]
                }
            case "chat.postMessage":
                return "not_in_channel"
            case "chat.update":
                found = self._all("messages", ts=asked["ts"])
                return {"ts": self._save(found[0] | _message(asked, found[0]))["ts"]} if found else "message_not_found"
            case "chat.postEphemeral":
                self._add("ephemeral", _message(asked, {}) | {"user": asked["user"]})
                return {}
            case "views.open":
                if not (triggers := self._all("trigger", token=asked["trigger_id"])):
                    return "expired_trigger_id"
                self._add("dialogues", {"user": self._drop(triggers[0])["user"], "view": json.loads(asked["view"])})
                return {}
        return "unknown_method"


def _message(asked: Json, before: Json) -> Json:
    """An update that leaves out its blocks keeps the old ones."""
    blocks = json.loads(asked["blocks"]) if "blocks" in asked else before.get("blocks", [])
    parts: list[Any] = [part for block in blocks for part in block.get("elements", [block])]
    if any(not 0 < len(each["text"]["text"]) <= _LONGEST[each["type"]] for each in parts):
        raise ValueError
    parsed = " ".join([asked["text"], *(each["text"]["text"] for each in parts if each["text"]["type"] == "mrkdwn")])
    special = {"pings": re.findall("<([!@][^>|]*)", parsed), "links": re.findall("<(https?:[^>|]*)", parsed)}
    return {"text": asked["text"], "blocks": blocks, **special}
