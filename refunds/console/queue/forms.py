from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from ledger.books.notes import MAX_NOTE_LENGTH


class ApproveForm(forms.Form):
    """What the page showed: the digest of the terms, and the order's last entry."""

    digest = forms.RegexField(r"^[0-9a-f]{64}\Z")
    seen_entry_id = forms.IntegerField(min_value=0, max_value=2**63 - 1)


def _words(label: Any, help_text: Any, *, required: bool) -> forms.CharField:
    return forms.CharField(
        label=label,
        help_text=help_text,
        required=required,
        max_length=MAX_NOTE_LENGTH,
        widget=forms.Textarea({"rows": 3}),
        error_messages={"required": _("Give a reason, so that colleagues can see why.")},
    )


class WordsForm(forms.Form):
    """A decision that takes a person's words. `name` is its URL's name, and keeps the ids of several forms apart."""

    name: str

    def __init__(self, data: Any = None) -> None:
        super().__init__(data, auto_id=f"{self.name}_%s")

    @property
    def url_name(self) -> str:
        return f"console:{self.name}"


class RejectForm(WordsForm):
    name = "reject"
    title = _("Reject this refund")
    effect = _("No money is sent, and the customer can be told that it was not approved.")
    button = _("Reject refund")
    is_final = True

    words = _words(_("Reason"), _("For colleagues. The customer never sees it."), required=True)
    for_customer = _words(
        _("What to tell the customer"), _("Optional. It follows “we could not approve the refund”."), required=False
    )


class AskForm(WordsForm):
    name = "ask_a_supervisor"
    title = _("Ask a supervisor")
    effect = _("It stays in the queue, and from now on needs a supervisor’s approval.")
    button = _("Ask a supervisor")

    words = _words(_("Your question"), _("Optional. It is shown at the top of the review."), required=False)


class WithdrawForm(WordsForm):
    name = "withdraw"
    title = _("Withdraw this refund")
    effect = _("For a request made in error, or no longer wanted. Whatever has not been sent yet is stopped.")
    button = _("Withdraw refund")
    is_final = True

    words = _words(_("Reason"), _("Optional. Kept with the record."), required=False)
