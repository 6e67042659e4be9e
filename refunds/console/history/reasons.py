"""Why a change was made, in a reader's words. Some stored reasons end in a code, and sealed rows cannot be reworded."""

from django.utils.translation import gettext as _

from ledger.models import EntryKind, Resolution


def in_words(stored: str) -> str:
    if shown := _known().get(stored):
        return shown
    return stored.replace("_", " ") if stored.startswith(("Held: ", "Reported as ")) else stored


def shown_with(word: str) -> list[str]:
    """The stored reasons whose words hold this one."""
    return [stored for stored, shown in _known().items() if word in shown.casefold()]


def _known() -> dict[str, str]:
    return {
        **{f"Entry: {kind.value}": _("Booked: {kind}").format(kind=kind.label.lower()) for kind in EntryKind},
        **{f"Resolved: {each.value}": str(each.label) for each in Resolution},
        "Held: busy": _("Held: waiting its turn at the processor"),
        "Held: daily_cap": _("Held: a daily cap is reached"),
        "Held: hand_off_open": _("Held: a hand-off on the same payment is open"),
        "Held: switched_off": _("Held: refunds are switched off"),
        "Held: wrong_mode": _("Held: the key is for another mode"),
    }
