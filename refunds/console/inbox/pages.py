"""The inbox, and a case: what the customer wrote, what agents did about it, and what to say back."""

from typing import Any
from uuid import UUID, uuid4

from django import forms
from django.contrib import messages
from django.db.models import Count, Exists, OuterRef, Q
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from approvals.language.speaking import LANGUAGES, locale_for
from approvals.models import APPROVERS, Status
from ledger.core import signing
from ledger.errors import Conflict, NotFound
from ledger.models import Order, Shop
from refunds.cases import inbox as case_inbox
from refunds.cases import lookup
from refunds.cases.models import Case, Photo
from refunds.channels import replying
from refunds.channels.connecting import connections
from refunds.channels.contract import storable
from refunds.channels.telling import framed
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.fields import id_in
from refunds.console.base.paging import page_of
from refunds.console.base.refusals import form_status
from refunds.console.inbox.conversation import turns_of
from refunds.console.lists import querysets, searching
from refunds.console.teamwork import panel
from refunds.teamwork import handling, snoozes
from refunds.teamwork.saved_replies import replies_of

ORDERS_OFFERED = 5
CALLS_SHOWN = 100
MAX_REPLY_LENGTH = 10_000


class ReplyForm(forms.Form):
    text = forms.CharField(
        label=gettext_lazy("Your reply"),
        max_length=MAX_REPLY_LENGTH,
        widget=forms.Textarea({"rows": 8}),
        error_messages={"required": gettext_lazy("Write the reply.")},
    )
    reply_id = forms.UUIDField(widget=forms.HiddenInput, initial=uuid4)
    # Of the ledger's wording that the page began with, which may have ceased to be true (G8).
    facts = forms.CharField()

    @staticmethod
    def digest_of(facts: str) -> str:
        return signing.digest(facts)

    def clean_text(self) -> str:
        return str(self.cleaned_data["text"]).replace("\r\n", "\n")


@console_view()
def inbox(request: ConsoleRequest) -> HttpResponse:
    is_snoozed, waiting = snoozes.snoozed_cases(request.shop.id), case_inbox.inbox(request.shop)
    is_mine = Q(Exists(handling.owned().filter(case=OuterRef("pk"), owner=request.member)))
    views = {"waiting": ~is_snoozed, "mine": is_mine & ~is_snoozed, "snoozed": is_snoozed}
    show = "all" if "all" in request.GET else request.GET["show"] if request.GET.get("show") in views else "waiting"
    cases = querysets.case_rows(request.shop).annotate(**panel.for_case_rows(request.member))
    if show == "all":
        page = page_of(request, cases, ("-created_at", "-id"))
    else:
        # Longest waiting first, which puts whatever is overdue at the top.
        page = page_of(request, cases.filter(views[show], waiting_since__isnull=False), ("waiting_since", "id"))
    counts = waiting.aggregate(**{name: Count("id", filter=condition) for name, condition in views.items()})
    troubled = [each for each in connections().filter(shop=request.shop) if each.problems]
    context = {"page": page, "show": show, "counts": counts, "troubled": troubled}
    return render(request, "console/inbox/inbox.html", context)


@console_view()
def case(request: ConsoleRequest, case_id: UUID) -> HttpResponse:
    return show_case(request, find_case(request, case_id))


@console_view()
def photo(request: ConsoleRequest, case_id: UUID, photo_id: int) -> HttpResponse:
    found = get_object_or_404(Photo.objects.exclude(jpeg=b""), pk=photo_id, message__case=find_case(request, case_id))
    return HttpResponse(bytes(found.jpeg), content_type="image/jpeg")


def find_case(request: ConsoleRequest, case_id: UUID) -> Case:
    return get_object_or_404(request.shop.cases.select_related("customer", "hand_over_note", "question"), pk=case_id)


def show_case(request: ConsoleRequest, found: Case, refused: ReplyForm | None = None, **kept: Any) -> HttpResponse:
    """`kept` takes the place of what the page would otherwise begin with."""
    # First, so that its count of changes never stands for a message which the page does not show.
    team = panel.Panel(Case.objects.annotate(**panel.of_cases(request.member)).get(pk=found.pk))
    seen = found.messages.values_list("id", flat=True).latest("id")  # Likewise before the messages themselves.
    groups, calls, turns = lookup.groups_of(found), lookup.tool_calls_of(found), turns_of(request, found)
    refunds = list(querysets.present_refunds(request.shop).filter(group__in=groups).order_by("requested_at", "leg"))
    way, wanted = replying.way_to_reply(found), storable(request.GET.get("find", "")).strip()[:200]
    facts = way.facts if way else ""
    context = {
        "case": found,
        "turns": turns,
        # A page of earlier messages does not show the latest, so it passes on what the first page showed.
        "seen": seen_in(request.GET) if turns.previous_url else seen,
        "reply": found.reply,
        "way": way,
        "form": refused or ReplyForm(initial={"text": framed(found, facts)}),
        "facts": facts,
        "facts_digest": ReplyForm.digest_of(facts),
        "languages": LANGUAGES,
        "language": locale_for(found.customer.locale, request.shop.locale).partition("_")[0],
        "wanted": wanted,
        "candidates": _candidates(request.shop, wanted or found.sender) if found.is_unmatched else [],
        "refunds": refunds,
        # One proposal stands for those linked to it.
        "approvable": list({each.group: each for each in refunds if each.status == Status.AWAITING_APPROVAL}.values()),
        "calls": list(calls.order_by("-id")[:CALLS_SHOWN])[::-1],
        "call_count": calls.count(),
        "orders": querysets.order_rows(request.shop)
        .filter(customer=found.customer)
        .order_by("-placed_at")[:ORDERS_OFFERED],
        "team": team,
        "saved_replies": replies_of(request.shop).only("title"),
        **kept,
    }
    return render(request, "console/inbox/case.html", context, status=form_status(refused) if refused else 200)


def _candidates(shop: Shop, text: str) -> list[Order]:
    """The latest order of each customer whom the text finds."""
    if not text:
        return []
    found = searching.find(shop, text)
    theirs = shop.orders.filter(Q(customer__in=found.customers) | Q(pk__in=[each.pk for each in found.orders]))
    living = theirs.filter(customer__erased_at=None).select_related("customer")
    return list(living.order_by("customer_id", "-placed_at").distinct("customer_id")[:ORDERS_OFFERED])


@console_view(*APPROVERS)
@require_POST
def mark_dealt_with(request: ConsoleRequest, case_id: UUID) -> HttpResponse:
    try:
        case_inbox.mark_dealt_with(case_id=case_id, member=request.member, seen_message_id=seen_in(request.POST))
    except NotFound:
        raise Http404 from None
    except Conflict as refusal:
        messages.error(request, refusal.message)
        return redirect("console:case", case_id)
    messages.info(request, _("The case is marked as dealt with."))
    return redirect("console:inbox")


def seen_in(values: QueryDict) -> int:
    """The id of the last message that the case's page showed, or 0."""
    return id_in(values.get("seen", ""))


def case_in_address(request: ConsoleRequest, customer_id: int) -> Case | None:
    """The case that someone came from, so that the refund they start is linked to it."""
    if "case" not in request.GET:
        return None
    try:
        case_id = UUID(request.GET["case"])
    except ValueError:
        raise Http404 from None
    return get_object_or_404(request.shop.cases, pk=case_id, customer_id=customer_id)
