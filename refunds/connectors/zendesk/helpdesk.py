"""Reading tickets, and commenting on them. A comment has no idempotency key, so each bears a marker."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from html import escape
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.errors import Invalid
from ledger.processors.parsing import require_signed_body, text_at
from refunds.channels import receiving, waking
from refunds.channels.calling import unexpected
from refunds.channels.contract import Declined, Helpdesk, Outdated, Swept, Thread
from refunds.channels.models import Post, Ticket
from refunds.connectors.zendesk import threads
from refunds.connectors.zendesk.api import VENDOR, Api
from refunds.connectors.zendesk.setup import DEFAULT_TAG, SETUP, TRIGGER_BODY

_PAGE_SIZE = 100
# A ticket holds 5,000 comments.
_MOST_PAGES = 51
# The export refuses a start within the last minute.
_EXPORT_LAG_SECONDS = 65
# Zendesk cuts a comment at 64 kB without a word, and the marker is at its end.
_MOST_BYTES = 60_000


class Zendesk(Helpdesk):
    label = VENDOR
    setup = SETUP
    # The export allows ten requests a minute, to all of an account's apps together.
    sweep_seconds = 60
    takes_notes = True

    @classmethod
    def to_paste(cls, webhook_url: str, shop_slug: str) -> dict[Any, str]:
        return {_("Webhook address"): webhook_url, _("The trigger’s JSON body"): TRIGGER_BODY}

    def source(self) -> str:
        return self.option("subdomain")

    def check(self) -> str:
        with _readable():
            user = self._found("users/me")["user"]
            self._found("incremental/tickets/cursor", {"start_time": self.start().removeprefix("@"), "per_page": 1})
        return _("Zendesk accepts the client. The desk will write as {name}.").format(name=text_at(user, "name"))

    def send_test(self, admins_address: str) -> str:
        comment = {"html_body": _html(_("This is a test. The desk’s notes will look like this.")), "public": False}
        reply = self._api.request(
            "POST", "tickets", {"ticket": {"subject": _("Test from Refund Desk"), "comment": comment}}
        )
        if reply.status != 201:
            raise unexpected(VENDOR, reply.status)
        with _readable():
            number = int(reply.json()["ticket"]["id"])
        return _("Ticket {number} now has an internal note from the desk. You can delete it.").format(number=number)

    def is_signed(self, request: HttpRequest) -> bool:
        stamp = request.headers.get("X-Zendesk-Webhook-Signature-Timestamp", "")
        secrets = filter(None, [self.secrets.get("webhook_secret")])
        try:
            require_signed_body(
                stamp.encode() + request.body, request.headers.get("X-Zendesk-Webhook-Signature", ""), secrets
            )
            return receiving.is_recent(datetime.fromisoformat(stamp))
        except (Invalid, ValueError, TypeError):
            return False

    def receive(self, request: HttpRequest) -> None:
        try:
            reference = str(json.loads(request.body)["ticket_id"])
        except (ValueError, LookupError, TypeError, RecursionError):
            reference = ""
        if not re.fullmatch("[1-9][0-9]{0,18}", reference):
            raise Invalid("invalid_event", _("The trigger must send this body: {body}"), body=TRIGGER_BODY)
        waking.wake_tickets(self.connection, [reference])

    def start(self) -> str:
        return f"@{int(timezone.now().timestamp()) - _EXPORT_LAG_SECONDS}"

    def sweep(self, cursor: str) -> Iterator[Swept]:
        is_at_the_end = False
        while not is_at_the_end:
            query = {"start_time": cursor[1:]} if cursor.startswith("@") else {"cursor": cursor}
            with _readable():
                page = self._found("incremental/tickets/cursor", {**query, "per_page": 200})
                cursor, is_at_the_end = page["after_cursor"] or cursor, page["end_of_stream"]
                changed = {str(int(each["id"])): self._is_chosen(each) for each in page["tickets"]}
            yield Swept(cursor, changed)

    def read(self, reference: str) -> Thread:
        """The ticket comes first, so that a post which is not among its comments has changed its version."""
        found = self._api.get(f"tickets/{reference}")
        if found is None:
            return Thread(reference, is_chosen=False, is_solved=True)
        with _readable():
            ticket = found["ticket"]
            is_ours = self._is_chosen(ticket) or self.connection.tickets.filter(reference=reference).exclude(case=None)
            if not is_ours:
                return Thread(reference, is_chosen=False)
            comments = list(self._comments(reference))
            ids, users = threads.user_ids(ticket, comments), dict[int, Any]()
            for at in range(0, len(ids), _PAGE_SIZE):
                asked = {"ids": ",".join(map(str, ids[at : at + _PAGE_SIZE]))}
                users |= {each["id"]: each for each in self._found("users/show_many", asked)["users"]}
            url = f"https://{self.option('subdomain')}.zendesk.com/agent/tickets/{reference}"
            return threads.thread_of(ticket, comments, users, url=url, is_chosen=self._is_chosen(ticket))

    # Left out, `public` would be whatever the ticket began with.
    def post_note(self, ticket: Ticket, post: Post, version: str) -> None:
        self._comment(ticket, version, {"html_body": _html(post.text, post.marker, is_note=True), "public": False})

    def post_reply(self, ticket: Ticket, post: Post, version: str) -> None:
        self._comment(ticket, version, {"html_body": _html(post.text, post.marker), "public": True})

    def _comment(self, ticket: Ticket, version: str, comment: dict[str, Any]) -> None:
        gone = Declined(
            _("Zendesk takes no comment on ticket {number}: it is closed, full or deleted.").format(
                number=ticket.reference
            )
        )
        if not version:
            raise gone
        if len(comment["html_body"].encode()) > _MOST_BYTES:
            raise Declined(_("It is too long for a comment in Zendesk."))
        # Of two posts with one stamp, only the first to arrive is taken.
        update = {"comment": comment, "safe_update": True, "updated_stamp": version}
        status = self._api.request("PUT", f"tickets/{ticket.reference}", {"ticket": update}).status
        if status == 409:
            raise Outdated
        if status in (404, 422):
            raise gone
        if status != 200:
            raise unexpected(VENDOR, status)

    def _comments(self, reference: str) -> Iterator[Any]:
        query: dict[str, object] = {"page[size]": _PAGE_SIZE, "include_inline_images": "true"}
        for _page in range(_MOST_PAGES):
            page = self._found(f"tickets/{reference}/comments", query)
            yield from page["comments"]
            if not page["meta"]["has_more"]:
                return
            query["page[after]"] = page["meta"]["after_cursor"]
        raise unexpected(VENDOR, "too many comments")

    def _is_chosen(self, ticket: Any) -> bool:
        group = self.option("group")
        tag = self.option("tag").lower() or ("" if group else DEFAULT_TAG)
        return tag in (ticket.get("tags") or ()) or str(ticket.get("group_id")) == group

    def _found(self, path: str, query: dict[str, Any] | None = None) -> dict[str, Any]:
        if (data := self._api.get(path, query)) is None:
            raise unexpected(VENDOR, 404)
        return data

    @property
    def _api(self) -> Api:
        return Api(self.connection.base_url or f"https://{self.option('subdomain')}.zendesk.com", self.secrets)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError):
        raise unexpected(VENDOR, "unreadable") from None


def _html(text: str, marker: str = "", *, is_note: bool = False) -> str:
    """Zendesk expands placeholders in a comment, and reads Markdown in a plain one. So it is HTML, with none."""

    def line(words: str) -> str:
        if re.fullmatch(rf"{re.escape(settings.PUBLIC_URL)}/[a-z]+/[0-9a-f-]{{36}}/", words):
            return f'<a href="{escape(words)}">{escape(words)}</a>'
        # A space of no width keeps the look. In a note, an address can only be a quotation.
        words = re.sub(r"\{(?=[{%])", "{\u200b", words)
        return escape(re.sub(r"(?i)(:/|www)(?=[/.])", "\\1\u200b", words) if is_note else words, quote=False)

    paragraphs = [f"<p>{'<br>'.join(map(line, each.splitlines()))}</p>" for each in text.split("\n\n")]
    return "".join(paragraphs) + (marker and f"<p>{marker}</p>")
