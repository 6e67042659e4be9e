"""Where processors, helpdesks and chats send their notifications."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.utils.translation import gettext as _

from ledger.accounts.connecting import note_refused_event
from ledger.db.due_work import enqueue
from ledger.errors import Invalid, NotFound, Refusal
from ledger.models import MANUAL, Account
from ledger.processors.contract import ReadFailed
from ledger.settlement.webhooks import store_webhook
from refunds.channels import receiving


def receive_webhook(request: HttpRequest, webhook_id: UUID) -> HttpResponse:
    """A 200 means that it is stored. Any other answer makes the processor send it again."""
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    account = Account.objects.exclude(processor=MANUAL).filter(webhook_id=webhook_id).first()
    if account is None:
        raise NotFound("not_found", _("No account takes notifications at this address."))
    try:
        waiting = store_webhook(account, body=request.body, headers=request.headers)
    except ReadFailed:
        # Anyone can call this address, so the cause is left to `doctor` and the account's page.
        raise Refusal("account_unavailable", _("The desk cannot check this account’s notifications now.")) from None
    except Invalid as refusal:
        if refusal.code == "invalid_signature":
            note_refused_event(account)
        raise
    for webhook in waiting:
        enqueue("ledger.apply_webhook", webhook.id)
    return JsonResponse({"received": True})


def receive_from_a_channel(request: HttpRequest, shop_slug: str, kind: str) -> HttpResponse:
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    answer = receiving.receive(request, shop_slug=shop_slug, kind=kind)
    return JsonResponse(answer) if answer else HttpResponse()
