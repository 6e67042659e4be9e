"""The history page: every change in the shop, with who made it, when and why."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.core import signing
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import OperationalError
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from ledger.core.actors import ActorKind
from ledger.models import Shop
from refunds.common.time_limit import ran_out_of_time
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.books_tabs import READERS
from refunds.console.base.fields import DayField
from refunds.console.history import kinds_refunds, kinds_settings
from refunds.console.history.changes import describe
from refunds.console.history.finding import Position, Search, find

KINDS = [*kinds_settings.KINDS, *kinds_refunds.KINDS]
GROUPS = {"": KINDS, "settings": kinds_settings.KINDS, "work": kinds_refunds.KINDS}
MAX_WORDS = 8
_LIKELY_DAYS = [MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(2200, 1, 1))]


class FilterForm(forms.Form):
    q = forms.CharField(
        label=_("Text"),
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": _("Order, name, setting or reason")}),
    )
    who = forms.ChoiceField(label=_("Who"), required=False)
    kind = forms.ChoiceField(
        label=_("Record"),
        required=False,
        choices=[
            ("", _("Everything")),
            (
                _("Settings"),
                [("settings", _("All settings")), *((each.key, each.label) for each in GROUPS["settings"])],
            ),
            (_("Daily work"), [("work", _("All daily work")), *((each.key, each.label) for each in GROUPS["work"])]),
        ],
    )
    first_day = DayField(label=_("From"), required=False, validators=_LIKELY_DAYS)
    last_day = DayField(label=_("To"), required=False, validators=_LIKELY_DAYS)

    def __init__(self, request: ConsoleRequest) -> None:
        super().__init__(request.GET)
        self.fields["who"].choices = _actors(request.shop)  # type: ignore[attr-defined]

    def clean_q(self) -> list[str]:
        words: list[str] = self.cleaned_data["q"].split()
        if len(words) > MAX_WORDS:
            raise forms.ValidationError(_("Search for at most {most} words.").format(most=MAX_WORDS), code="too_long")
        return words

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first_day"), self.cleaned_data.get("last_day")
        if first and last and last < first:
            self.add_error("last_day", _("This is before the first day."))

    def search(self, shop: Shop, after: Position | None) -> Search:
        values = self.cleaned_data
        first, last = values["first_day"], values["last_day"]
        actor_kind, _colon, actor_id = values["who"].partition(":")
        return Search(
            kinds=GROUPS.get(values["kind"]) or [each for each in KINDS if each.key == values["kind"]],
            words=values["q"],
            actor_kind=actor_kind,
            actor_id=actor_id,
            start=first and datetime.combine(first, time(), shop.zone),
            end=last and datetime.combine(last + timedelta(days=1), time(), shop.zone),
            after=after,
        )


@console_view(*READERS)
def history(request: ConsoleRequest) -> HttpResponse:
    form, after = FilterForm(request), _read_position(request.GET.get("after", ""))
    context: dict[str, Any] = {"form": form, "is_filtered": form.has_changed()}
    if form.is_valid():
        try:
            found, last = find(request.shop, form.search(request.shop, after))
        except OperationalError as error:
            if not ran_out_of_time(error):
                raise
            form.add_error(None, _("That search took too long. Choose a kind of record or fewer days."))
        else:
            context["changes"] = describe(request.shop, found, KINDS)
            context["older"] = last and _signer().sign_object([last.at.isoformat(), last.kind, last.history_id])
            context["is_first_page"] = after is None
    return render(request, "console/history/history.html", context, status=400 if form.errors else 200)


def _actors(shop: Shop) -> list[Any]:
    """Removed members too: what they did is still here."""
    members = shop.members.select_related("user").order_by("user__name", "user__email")
    people = [
        (f"{ActorKind.PERSON}:{each.user_id}", f"{each.user.name} · {each.user.email}".lstrip(" ·")) for each in members
    ]
    programs = [(f"{each.actor.kind}:{each.actor.id}", each.name) for each in shop.callers.all()]
    others: list[tuple[str, Any]] = [(ActorKind.WORKER.value, _("Refund Desk"))]
    others += [(kind.value, kind.label) for kind in (ActorKind.PROCESSOR, ActorKind.OPERATOR)]
    return [("", _("Anyone")), (_("People"), people), (_("Programs"), [*programs, *others])]


def _read_position(text: str) -> Position | None:
    try:
        at, kind, history_id = _signer().unsign_object(text)
    except signing.BadSignature:
        return None
    return Position(datetime.fromisoformat(at), kind, history_id)


def _signer() -> signing.Signer:
    return signing.Signer(salt="history")
