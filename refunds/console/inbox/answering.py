"""What staff do on a case's page: reply, say whose it is, and choose its language."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from approvals.language.speaking import speaking_to
from approvals.models import APPROVERS
from ledger.errors import Conflict, Invalid, Refusal
from refunds.cases import inbox
from refunds.channels import replying
from refunds.channels.telling import framed
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.fields import id_in
from refunds.console.base.refusals import refusals_shown_on, refuse
from refunds.console.inbox.pages import ReplyForm, find_case, seen_in, show_case
from refunds.notices.customer_wording import frame_of
from refunds.teamwork import saved_replies


@console_view(*APPROVERS)
@require_POST
def reply(request: ConsoleRequest, case_id: UUID) -> HttpResponse:
    case, form = find_case(request, case_id), ReplyForm(request.POST)
    if form.is_valid():
        with refusals_shown_on(form):
            given, way = form.cleaned_data, replying.way_to_reply(case)
            if not case.remarks.filter(pk=given["reply_id"]).exists():
                if way is None:
                    raise Conflict("no_way_to_reply", _("The desk has no way to send a reply on this case."))
                if given["facts"] != ReplyForm.digest_of(way.facts):
                    sentence = _("The case has moved on since you opened it. Check your words against it, then send.")
                    raise Conflict("stale_reply", sentence)
                if given["text"].split() == framed(case, "").split():
                    raise Invalid("empty_reply", _("Write something between the opening and the closing."))
            written = {"reply_id": given["reply_id"], "text": given["text"], "seen_message_id": seen_in(request.POST)}
            inbox.write_reply(case_id=case.id, member=request.member, **written)
            messages.info(request, _("Your reply is on its way."))
            return redirect("console:case", case.id)
    return show_case(request, case, form)


@console_view(*APPROVERS)
@require_POST
def insert_saved_reply(request: ConsoleRequest, case_id: UUID) -> HttpResponse:
    """Draws the form again with the words added, and sends nothing."""
    case, posted = find_case(request, case_id), request.POST
    text = posted.get("text", "").replace("\r\n", "\n")
    if saved := saved_replies.replies_of(request.shop).filter(pk=id_in(posted.get("saved", ""))).first():
        with speaking_to(case.customer, request.shop):
            text = saved_replies.inserted(saved.text, into=text, closing=frame_of(request.shop).closing)
    else:
        messages.error(request, _("That saved reply has been removed. What you wrote is kept."))
    # The words were begun from what the earlier page showed, so sending is still checked against that (G8).
    kept: dict[str, Any] = {"facts_digest": posted.get("facts", ""), "seen": seen_in(posted)}
    return show_case(request, case, form=ReplyForm(initial={"text": text}), **kept)


@console_view(*APPROVERS)
@require_POST
def attach(request: ConsoleRequest, case_id: UUID) -> HttpResponse:
    page = reverse("console:case", args=[find_case(request, case_id).id])
    if not (customer_id := id_in(request.POST.get("customer", ""))):
        return refuse(request, Conflict("no_customer", _("Choose a customer.")), page)
    try:
        with transaction.atomic():
            replying.draft_again(inbox.attach(case_id=case_id, member=request.member, customer_id=customer_id))
    except Refusal as refusal:
        return refuse(request, refusal, page)
    messages.info(request, _("The case is attached. Details of orders go only to this customer’s own address."))
    return redirect(page)


@console_view(*APPROVERS)
@require_POST
def set_language(request: ConsoleRequest, case_id: UUID) -> HttpResponse:
    page = reverse("console:case", args=[find_case(request, case_id).id])
    try:
        inbox.set_language(case_id=case_id, member=request.member, language=request.POST.get("language", ""))
    except Refusal as refusal:
        return refuse(request, refusal, page)
    messages.info(request, _("The desk now writes to this customer in that language."))
    return redirect(page)
