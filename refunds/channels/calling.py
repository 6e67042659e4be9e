"""One request to a vendor whose host no admin can choose, with what went wrong in a sentence."""

from collections.abc import Mapping

from django.utils.translation import gettext as _

from ledger.processors import http
from refunds.channels.contract import TIMEOUT_SECONDS, Down, Unanswered


def call(
    vendor: str, method: str, url: str, headers: Mapping[str, str], body: bytes | None, seconds: float = TIMEOUT_SECONDS
) -> http.Response:
    try:
        reply = http.request(method, url, headers=headers, body=body, timeout_seconds=seconds)
    except http.NotTrusted:
        raise Down(_("This server does not trust {vendor}’s certificate.").format(vendor=vendor)) from None
    except http.NotSent:
        raise Down(_("{vendor} could not be reached from this server.").format(vendor=vendor)) from None
    except http.NoReply:
        raise Unanswered(_("{vendor} did not answer.").format(vendor=vendor)) from None
    if reply.status == 429:
        asked = reply.headers.get("retry-after", "")
        wait_seconds = int(asked) if asked.isdecimal() and len(asked) < 6 else 0
        raise Down(_("{vendor} is turning requests away just now.").format(vendor=vendor), wait_seconds=wait_seconds)
    if reply.status >= 500:
        raise Unanswered(_("{vendor} answers with a server error.").format(vendor=vendor))
    return reply


def unexpected(vendor: str, what: object) -> Unanswered:
    return Unanswered(
        _("{vendor} gave an answer that the desk did not expect ({what}).").format(vendor=vendor, what=what)
    )
