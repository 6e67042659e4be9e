"""Who a mail is from, and whether a person sent it. It takes the headers as they came, with nothing decoded."""

import re
from email.message import Message
from email.utils import getaddresses

import authres
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

MAX_HEADER_LENGTH = 4000


def values(headers: Message, name: str) -> list[str]:
    return [" ".join(str(each)[:MAX_HEADER_LENGTH].split()) for each in headers.get_all(name, [])]


def sender_of(headers: Message) -> str:
    """Empty unless there is exactly one. A mail program might show another of several than the server checked."""
    given = values(headers, "From")
    try:
        ((_name, address),) = getaddresses(given) if len(given) == 1 else []
        validate_email(address)
    except (ValueError, ValidationError, RecursionError):
        return ""
    return address if len(address) <= 254 else ""


def is_confirmed(headers: Message, authserv_id: str) -> bool:
    """Anyone can write this header, so only the topmost counts, and only in the name of our own server (RFC 8601)."""
    sender, topmost = sender_of(headers), values(headers, "Authentication-Results")[:1]
    if not (sender and authserv_id and topmost):
        return False
    try:
        header = authres.AuthenticationResultsHeader.parse(f"Authentication-Results: {topmost[0]}")
    except (authres.AuthResError, RecursionError):
        return False
    found = [
        (
            each.result,
            [about.value.lower() for about in each.properties if (about.type, about.name) == ("header", "from")],
        )
        for each in header.results
        if each.method == "dmarc"
    ]
    return header.authserv_id.lower() == authserv_id.lower() and found == [
        ("pass", [sender.rpartition("@")[2].lower()])
    ]


def is_automatic(headers: Message) -> bool:
    """A bounce, a list's mail or an out-of-office reply. Answering one could go on for ever (RFC 3834)."""

    def says(name: str, pattern: str) -> bool:
        return any(re.match(pattern, each, re.IGNORECASE) for each in values(headers, name))

    return (
        says("Auto-Submitted", r"(?!no\b)")
        or says("Return-Path", "<>$")
        or says("Precedence", "bulk|junk|list|auto_reply")
        or says("Content-Type", "multipart/report")
        or any(name in headers for name in ("List-Id", "List-Unsubscribe", "X-Autoreply", "X-Autorespond"))
    )
