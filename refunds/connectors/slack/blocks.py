"""Messages and dialogues in Slack's blocks. Whatever the desk did not word itself is plain text, so it pings nobody."""

from html import escape
from typing import Any

from django.utils.translation import gettext as _

from refunds.channels.contract import Drawing

APPROVE, REJECT = "approve", "reject"
REASON, FOR_CUSTOMER = "reason", "for_customer"
_LONGEST_TEXT = 3000

Json = dict[str, Any]


def message(drawing: Drawing) -> Json:
    blocks: list[Json] = [
        {"type": "header", "text": _plain(drawing.headline, 150)},
        {"type": "section", "text": _plain("\n".join(drawing.lines))},
        {"type": "section", "text": {"type": "mrkdwn", "text": f"<{drawing.url}|{drawing.link}>", "verbatim": True}},
    ]
    if offer := drawing.offer:
        asks = {
            "title": _plain(_("Approve this refund?")),
            "text": _plain(f"{drawing.headline}. {offer.question}", 300),
        }
        asks |= {"confirm": _plain(_("Approve")), "deny": _plain(_("Go back"))}
        approve = [_button(APPROVE, offer.approve, offer.token) | {"style": "primary", "confirm": asks}]
        buttons = [*(approve if offer.approve else ()), _button(REJECT, _("Reject"), offer.token)]
        blocks.append({"type": "actions", "elements": buttons})
    return {**words(drawing.headline), "blocks": blocks}


def words(text: str) -> Json:
    """Also what a notification shows."""
    return {"text": escape(text, quote=False), "unfurl_links": False, "unfurl_media": False}


def reject_dialogue(token: str) -> Json:
    def box(name: str, label: str, hint: str) -> Json:
        element = {"type": "plain_text_input", "action_id": name, "multiline": True, "max_length": _LONGEST_TEXT}
        about = {"label": _plain(label), "hint": _plain(hint), "optional": name == FOR_CUSTOMER}
        return {"type": "input", "block_id": name, "element": element, **about}

    return {
        "type": "modal",
        "private_metadata": token,
        "title": _plain(_("Reject this refund"), 24),
        "submit": _plain(_("Reject refund"), 24),
        "blocks": [
            box(REASON, _("Reason"), _("For colleagues. The customer never sees it.")),
            box(FOR_CUSTOMER, _("What to tell the customer"), _("It follows “we could not approve the refund”.")),
        ],
    }


def _button(action: str, label: str, token: str) -> Json:
    return {"type": "button", "action_id": action, "text": _plain(label, 75), "value": token}


def _plain(text: str, longest: int = _LONGEST_TEXT) -> Json:
    return {"type": "plain_text", "text": text if len(text) <= longest else f"{text[: longest - 1]}…", "emoji": False}
