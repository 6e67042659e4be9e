"""From Zendesk's ticket, comments and users to a thread. These raise `LookupError` or `TypeError` for another shape."""

import re
from contextlib import suppress
from html import unescape
from typing import Any

from ledger.processors.parsing import text_at, value_at
from refunds.cases import photos
from refunds.cases.inputs import MAX_ATTACHMENTS, Attachment
from refunds.cases.intake import Written
from refunds.cases.models import Doubt
from refunds.channels.contract import Comment, Thread, locale_in, storable

_MARKER = re.compile(r"\bRD-[0-9a-f]{12}\b")
_GENERATED_AUTOMATICALLY = 4
_DOUBTS = {
    0: Doubt.DOUBTFUL,
    2: Doubt.NOT_IN_CONVERSATION,
    3: Doubt.NOT_SIGNED_IN,
    11: Doubt.ON_BEHALF,
    14: Doubt.DOUBTFUL,
    20: Doubt.OTHER_REPLY_TO,
    21: Doubt.OTHER_REPLY_TO,
    22: Doubt.ADDRESS_UNCONFIRMED,
}


def user_ids(ticket: Any, comments: list[Any]) -> list[int]:
    named = [ticket["requester_id"], *_copied(ticket), *(each["author_id"] for each in comments if each["public"])]
    return sorted({each for each in named if each > 0})


def thread_of(ticket: Any, comments: list[Any], users: dict[int, Any], *, url: str, is_chosen: bool) -> Thread:
    requester_id = ticket["requester_id"]
    requester = users.get(requester_id)

    def address(user_id: int) -> str:
        """Two people with no address must not pass for one."""
        return text_at(users.get(user_id), "email") or ("" if user_id == requester_id else f"user {user_id}")

    def is_outsiders(comment: Any) -> bool:
        is_end_user = text_at(users.get(comment["author_id"]), "role") == "end-user"
        # An agent can be the requester, and so can the desk's own user.
        is_asking = comment["author_id"] == requester_id and not _MARKER.search(_text(comment))
        return comment["public"] and (is_end_user or is_asking) and _GENERATED_AUTOMATICALLY not in _flags(comment)

    copied = [each for each in _copied(ticket) if text_at(users.get(each), "role") not in ("agent", "admin")]
    return Thread(
        reference=str(ticket["id"]),
        sender=address(requester_id),
        name=text_at(requester, "name"),
        locale=locale_in(value_at(requester, "locale")),
        subject=storable(ticket.get("subject"))[:300],
        url=url,
        comments=[
            Comment(str(each["id"]), _written(each), address(each["author_id"]))
            for each in comments
            if is_outsiders(each)
        ],
        is_chosen=is_chosen,
        is_solved=ticket["status"] in ("solved", "closed", "deleted"),
        readers=[address(each) or f"user {each}" for each in dict.fromkeys([requester_id, *copied])],
        markers=frozenset(marker for each in comments for marker in _MARKER.findall(_text(each))),
        version=ticket["updated_at"],
    )


def _copied(ticket: Any) -> list[int]:
    return [*(ticket.get("email_cc_ids") or ()), *(ticket.get("collaborator_ids") or ())]


def _text(comment: Any) -> str:
    return unescape(storable(comment.get("plain_body"))) or storable(comment.get("body"))


def _flags(comment: Any) -> list[int]:
    return value_at(comment, "metadata", "flags") or []


def _written(comment: Any) -> Written:
    links, pictures = [], []
    for each in (comment.get("attachments") or [])[:MAX_ATTACHMENTS]:
        if each.get("malware_scan_result") == "malware_found":
            continue
        with suppress(ValueError):
            link = Attachment(url=storable(each.get("content_url")), name=text_at(each, "file_name"))
            links.append({"url": link.url, "name": link.name})
            if each.get("content_type") in photos.CONTENT_TYPES:
                pictures.append(photos.to_fetch(link.name, link.url))
    doubts = [_DOUBTS[each] for each in _flags(comment) if each in _DOUBTS]
    return Written(_text(comment), links, pictures, doubts=list(dict.fromkeys(doubts)))
