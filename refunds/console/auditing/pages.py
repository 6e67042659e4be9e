"""The Audit page: whether the records verify, the chain's head, and evidence files."""

from io import BytesIO
from itertools import islice
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_POST

from ledger.errors import Invalid, Refusal
from refunds.common.time_limit import without_time_limit
from refunds.compliance.audit import evidence, heads, keys, notifying, sealing, verifying, watching
from refunds.compliance.audit.models import Bulletin, Export, Suspect, Verification
from refunds.compliance.audit.snapshot import one_snapshot
from refunds.console.base.access import ConsoleRequest, console_view, go
from refunds.console.base.attachments import attachment
from refunds.console.base.books_tabs import KEEPERS
from refunds.console.base.error_pages import status_of
from refunds.console.base.fields import DayField
from refunds.console.base.refusals import add_refusal, refuse
from refunds.console.reports.period import Period

# A request must answer within a proxy's patience. The command has no limit.
MAX_REFUNDS = 500
LISTED = 10


class PeriodForm(forms.Form):
    first = DayField(label=_("From"))
    last = DayField(label=_("To"))


@console_view(*KEEPERS)
@require_GET
def audit(request: ConsoleRequest) -> HttpResponse:
    if request.htmx:
        return render(request, "console/auditing/audit.html#verdict", _verdict())
    week = Period.ending_today(7, request.shop.zone)
    return _show(request, PeriodForm(initial={"first": week.first, "last": week.last}))


@console_view(*KEEPERS)
@require_POST
def verify(request: ConsoleRequest) -> HttpResponse:
    verifying.ask_for_verification()
    return go(request, reverse("console:audit"))


@console_view(*KEEPERS)
@require_POST
def head(request: ConsoleRequest) -> HttpResponse:
    sealing.seal_new_rows(waits=True)
    try:
        return attachment(heads.signed_head().encode(), f"head-{timezone.localtime():%Y-%m-%d-%H%M}.json")
    except Refusal as refusal:
        return refuse(request, refusal, reverse("console:audit"))


@console_view(*KEEPERS)
@require_POST
def period_evidence(request: ConsoleRequest) -> HttpResponse:
    form = PeriodForm(request.POST)
    if not form.is_valid():
        return _show(request, form, status=400)
    try:
        subject = evidence.period(request.shop, **form.cleaned_data)
        if len(subject.groups) > MAX_REFUNDS:
            sentence = _(
                "Those days have {count} refunds, and this page exports up to {limit}. Choose fewer days, or have "
                "refund-desk export_evidence run on the server."
            )
            raise Invalid("too_many_refunds", str(sentence), count=len(subject.groups), limit=MAX_REFUNDS)
        return _evidence(request, subject)
    except Refusal as refusal:
        add_refusal(form, refusal)
        return _show(request, form, status=status_of(refusal))


@console_view(*KEEPERS)
@require_POST
def refund_evidence(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    try:
        return _evidence(request, evidence.one_refund(request.shop, proposal_id))
    except Refusal as refusal:
        return refuse(request, refusal, reverse("console:refund", args=[proposal_id]))


@without_time_limit()
def _evidence(request: ConsoleRequest, subject: evidence.Subject) -> HttpResponse:
    evidence.write_evidence(subject, file := BytesIO(), actor=request.member.actor)
    return attachment(file.getvalue(), subject.file_name, "application/jsonl")


def _show(request: ConsoleRequest, form: PeriodForm, status: int = 200) -> HttpResponse:
    sent = request.shop.bulletins.filter(kind=Bulletin.Kind.HEAD)
    context = {
        "form": form,
        "last_block": heads.last_block(),
        "key": keys.public_keys()[0],
        "bulletin": sent.order_by("-period", "channel").first(),
        "recipients": notifying.recipients(request.shop),
        "exports": Export.objects.filter(shop=request.shop).order_by("-id")[:LISTED],
        **_verdict(),
    }
    return render(request, "console/auditing/audit.html", context, status=status)


def _verdict() -> dict[str, Any]:
    last = Verification.objects.exclude(finished_at=None).order_by("created_at").last()
    # Those found by the end of a check are in its report, if they are still there.
    suspects = Suspect.objects.filter(found_at__gt=last.finished_at) if last else Suspect.objects.all()
    with one_snapshot():
        doubts = list(islice(watching.doubts(), LISTED))
    return {
        "doubts": doubts,
        "last_check": last,
        "is_checking": Verification.objects.filter(finished_at=None).exists(),
        "suspects": list(suspects.order_by("id")[:LISTED]),
    }
