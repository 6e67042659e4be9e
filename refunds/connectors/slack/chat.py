"""Posting to a channel, and taking what comes back: a click, a dialogue's answers, or the command that links."""

import hmac
import json
from datetime import UTC, datetime, timedelta
from typing import Any

from django.http import HttpRequest, QueryDict
from django.utils.translation import gettext as _

from ledger.errors import Forbidden, Invalid, Refusal
from ledger.processors.parsing import is_same_signature, text_at, value_at
from refunds.channels import clicks, linking, receiving
from refunds.channels.calling import unexpected
from refunds.channels.connecting import log
from refunds.channels.contract import Chat, Down, Drawing, storable
from refunds.connectors.slack import blocks
from refunds.connectors.slack.api import VENDOR, Api, Refused
from refunds.connectors.slack.setup import SETUP, command_of, manifest

_EVENT_TYPE = "refund_desk_card"
_OUTSIDERS = ("is_stranger", "is_restricted", "is_ultra_restricted", "is_bot", "deleted")
_MOST_PAGES = 20
# Slack waits three seconds for our answer, and clocks differ.
_WHILE_SLACK_WAITS = 1.3
_CLOCK_SLACK = timedelta(minutes=5)


class Slack(Chat):
    label = VENDOR
    setup = SETUP

    @classmethod
    def to_paste(cls, webhook_url: str, shop_slug: str) -> dict[Any, str]:
        return {_("App manifest"): json.dumps(manifest(webhook_url, shop_slug))}

    def check(self) -> str:
        name = self._require_our_own(self.option("channel"))
        return _("Slack accepts the token. The desk will post in #{channel}.").format(channel=name)

    def send_test(self, admins_address: str) -> str:
        name = self._require_our_own(channel := self.option("channel"))
        self._api.call(
            "chat.postMessage", channel=channel, **blocks.words(_("This is a test. Refunds will appear here."))
        )
        return _("A test is in #{channel}.").format(channel=name)

    def post_card(self, drawing: Drawing, marker: str) -> str:
        self._require_our_own(channel := self.option("channel"))
        metadata = {"event_type": _EVENT_TYPE, "event_payload": {"marker": marker}}
        posted = self._api.call("chat.postMessage", channel=channel, metadata=metadata, **blocks.message(drawing))
        if not (ts := text_at(posted, "ts")):
            raise unexpected(VENDOR, "no ts")
        return f"{channel}/{ts}"[:100]

    def find_card(self, marker: str, since: datetime) -> str:
        channel, cursor = self.option("channel"), ""
        span: dict[str, Any] = {
            "oldest": str((since - _CLOCK_SLACK).timestamp()),
            "latest": str((since + _CLOCK_SLACK).timestamp()),
        }
        for _page in range(_MOST_PAGES):
            page = self._api.call(
                "conversations.history", channel=channel, include_all_metadata=True, cursor=cursor, **span
            )
            for each in page.get("messages") or ():
                if text_at(each, "metadata", "event_payload", "marker") == marker:
                    return f"{channel}/{text_at(each, 'ts')}"[:100]
            if not (cursor := text_at(page, "response_metadata", "next_cursor")):
                break
        return ""

    def redraw_card(self, reference: str, drawing: Drawing) -> None:
        channel, _slash, ts = reference.partition("/")
        try:
            self._require_our_own(channel)
            # With all its blocks, or the old buttons would stay.
            self._api.call("chat.update", channel=channel, ts=ts, **blocks.message(drawing))
        except Down as refusal:
            is_gone = isinstance(refusal, Refused) and refusal.error == "message_not_found"
            # A channel that the shop has left must not hold up the new one.
            if not is_gone and (channel == self.option("channel") or refusal.wait_seconds):
                raise

    def whisper(self, user_reference: str, text: str) -> None:
        try:
            self._api.call(
                "chat.postEphemeral", channel=self.option("channel"), user=user_reference, **blocks.words(text)
            )
        except Refused as refusal:
            if refusal.error != "user_not_in_channel":
                raise

    def how_to_link(self, code: str) -> str:
        return f"{command_of(self.connection.shop.slug)} {code}"

    def is_signed(self, request: HttpRequest) -> bool:
        stamp = request.headers.get("X-Slack-Request-Timestamp", "")
        if not (stamp.isascii() and stamp.isdecimal() and len(stamp) <= 10):
            return False
        digest = hmac.digest(self.secrets["signing_secret"].encode(), f"v0:{stamp}:".encode() + request.body, "sha256")
        is_same = is_same_signature(f"v0={digest.hex()}", request.headers.get("X-Slack-Signature", ""))
        return is_same and receiving.is_recent(datetime.fromtimestamp(int(stamp), UTC))

    def receive(self, request: HttpRequest) -> dict[str, Any] | None:
        form = QueryDict(request.body)
        if "command" in form:
            return {"response_type": "ephemeral", **blocks.words(self._link(form))}
        try:
            payload = json.loads(form["payload"])
            action = payload["actions"][0] if payload["type"] == "block_actions" else {}
        except (ValueError, LookupError, TypeError, RecursionError):
            raise Invalid("invalid_event", _("That is not a click in Slack.")) from None
        # In a shared channel `team` may be ours, while the person belongs to another.
        who = {"workspace": text_at(payload, "user", "team_id"), "user_reference": text_at(payload, "user", "id")}
        click = clicks.Click.read(
            token := text_at(action, "value") or text_at(payload, "view", "private_metadata"), **who
        )
        if payload["type"] == "view_submission":
            return self._reject(click, value_at(payload, "view", "state", "values"))
        if text_at(action, "action_id") == blocks.APPROVE:
            clicks.approve(self, click)
        elif clicks.may_decide(self, click):
            view, trigger_id = blocks.reject_dialogue(token), text_at(payload, "trigger_id")
            self._api.call("views.open", seconds=2 * _WHILE_SLACK_WAITS, trigger_id=trigger_id, view=view)
        return None

    def _reject(self, click: clicks.Click, values: Any) -> dict[str, Any] | None:
        words = {name: storable(value_at(values, name, name, "value")) for name in (blocks.REASON, blocks.FOR_CUSTOMER)}
        if not words[blocks.REASON].strip():
            return {
                "response_action": "errors",
                "errors": {blocks.REASON: _("Give a reason, so that colleagues can see why.")},
            }
        clicks.reject(self, click, **words)
        return None

    def _link(self, form: QueryDict) -> str:
        user_reference = storable(form.get("user_id"))[:50]
        try:
            workspace = text_at(self._api.call("auth.test", seconds=_WHILE_SLACK_WAITS), "team_id")
            user = self._api.call("users.info", seconds=_WHILE_SLACK_WAITS, user=user_reference).get("user")
            if text_at(user, "team_id") != workspace or any(value_at(user, each) for each in _OUTSIDERS):
                raise Forbidden("not_linked", _("Only a full member of this workspace can link their account."))
            code = storable(form.get("text")).strip(" `\n")
            member = linking.link(self.connection, code, workspace=workspace, user_reference=user_reference)
        except Refusal as refusal:
            log(self.connection, _("{user} was not linked. {why}").format(user=user_reference, why=refusal.message))
            return refusal.message
        return _("Linked. What you decide here is recorded as by {name}.").format(name=member.user)

    def _require_our_own(self, channel: str) -> str:
        """Before each post, since a channel can be shared at any time. Returns its name."""
        about = self._api.call("conversations.info", channel=channel).get("channel")
        if any(value_at(about, each) for each in ("is_ext_shared", "is_pending_ext_shared")):
            raise Down(
                _("The channel is shared with another organisation, so the desk posts nothing there. Choose another.")
            )
        if not value_at(about, "is_member"):
            raise Refused("not_in_channel")
        return text_at(about, "name")

    @property
    def _api(self) -> Api:
        return Api(self.connection.base_url or "https://slack.com", self.secrets["bot_token"])
