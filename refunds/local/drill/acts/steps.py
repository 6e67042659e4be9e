"""The steps that every scenario is made of. Each notes in its `Ask` what was proposed or approved."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

from approvals.models import Approval, Proposal
from approvals.proposals.review import digest_of, last_entry_id
from ledger.core.money import plain_amount
from ledger.core.states import State
from ledger.models import Operation, Webhook
from refunds.local.drill.callers import Refused, SignedIn
from refunds.local.drill.calling import PATIENCE_SECONDS, patiently
from refunds.local.drill.evidence import Ask, Record
from refunds.local.drill.opening import OpenShop
from refunds.local.drill.plan import Transaction

CONFLICT = 409
# From well before the guard to about the send, on fast machines and on slow ones.
DELAYS_SECONDS = (0, 0.05, 0.1, 0.2, 0.4, 0.8)


@dataclass(frozen=True)
class Draft:
    case_id: str
    # One proposal, or one for each payment that the refund goes to.
    legs: list[Proposal]
    ask: Ask

    @property
    def proposal(self) -> Proposal:
        return self.legs[0]


def for_units(quantity: int, **more: object) -> dict[str, Any]:
    return {"reason": "damaged", "lines": [{"id": "1", "quantity": quantity}], **more}


def for_amount(deal: Transaction, amount_minor: int) -> dict[str, Any]:
    return {"reason": "goodwill", "amount": plain_amount(amount_minor, deal.currency), "currency": deal.currency}


def begin(shop: OpenShop, record: Record, request: dict[str, Any] | None = None, amount_minor: int = 0) -> Draft:
    """Propose the transaction's first refund, by default of its units, and arm its faults."""
    deal = record.transaction
    ask = record.add_ask(amount_minor or deal.amount_minor)
    draft = propose(shop, deal, open_case(shop, deal), request or for_units(deal.units), ask)
    # Only now, or the read that comes with a proposal would use up the faults meant for the send.
    for arm in deal.arms:
        shop.sandbox.arm(deal.payment, arm.fault, arm.times, arm.seconds)
    return draft


def open_case(shop: OpenShop, deal: Transaction) -> str:
    case = {"customer_id": str(deal.number), "message": "The lamp came broken.", "external_id": str(uuid4())}
    return str(shop.system.call("POST", "/cases", case)["id"])


def propose(shop: OpenShop, deal: Transaction, case_id: str, request: dict[str, Any], ask: Ask) -> Draft:
    request = {**request, "order": deal.order, "justification": "The customer asked for it."}
    answer = shop.agent.call("POST", f"/cases/{case_id}/proposals", request)
    return read_draft(case_id, [each["id"] for each in (answer, *answer["linked"])], ask)


def read_draft(case_id: str, proposal_ids: list[str], ask: Ask) -> Draft:
    rows = Proposal.objects.filter(pk__in=proposal_ids).select_related("order", "payment").order_by("leg")
    draft = Draft(case_id, patiently(lambda: list(rows.all())), ask)
    ask.proposed.append(str(draft.proposal.operation_id))
    return draft


def approve(shop: OpenShop, draft: Draft, by: SignedIn | None = None) -> None:
    proposal, ask = draft.proposal, draft.ask
    shown = patiently(lambda: {"digest": digest_of(draft.legs), "seen_entry_id": last_entry_id(proposal.order)})
    ask.first_clicked_at = ask.first_clicked_at or time.time()
    try:
        (by or shop.staff[0]).decide(proposal.id, "approve", shown)
    except Refused as refusal:
        # It may be approved already: by the colleague in a race, or by our own try whose answer a crash cut off.
        if refusal.status != CONFLICT or not patiently(Approval.objects.filter(proposal=proposal).exists):
            raise
    ask.approved = sorted({*ask.approved, str(proposal.operation_id)})


def approve_if_allowed(shop: OpenShop, draft: Draft, by: SignedIn | None = None) -> None:
    """The desk may know already that the balance is gone, or that the proposal has changed."""
    with unless_conflict():
        approve(shop, draft, by)


def withdraw(shop: OpenShop, draft: Draft) -> bool:
    with unless_conflict("already_sent"):
        shop.agent.call("POST", f"/cases/{draft.case_id}/proposals/{draft.proposal.id}/withdraw", {})
        draft.ask.approved = []
        return True
    return False


def is_in_flight(draft: Draft) -> bool:
    return patiently(Operation.objects.filter(proposal=draft.proposal, state=State.SENDING).exists)


def pause(deal: Transaction) -> None:
    time.sleep(DELAYS_SECONDS[deal.occurrence % len(DELAYS_SECONDS)])


def wait_until(condition: Callable[[], object], seconds: float = PATIENCE_SECONDS) -> bool:
    """Says whether it came true. If not, the scenario goes on, and is judged on what came of it."""
    deadline = time.monotonic() + seconds
    while not patiently(condition):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.15)
    return True


def wait_for_request(shop: OpenShop, deal: Transaction) -> float | None:
    """When the desk's first request reached the sandbox."""
    requests = partial(shop.sandbox.requests, deal.payment)
    return requests()[0].received_at if wait_until(requests) else None


def wait_until_told(deal: Transaction) -> None:
    """A desk that cannot ask its processor knows only what a webhook has brought."""
    if not deal.profile.can_be_asked:
        wait_until(
            Webhook.objects.filter(payment_references__contains=[deal.payment], happened_at__isnull=False).exists
        )


@contextmanager
def unless_conflict(code: str | None = None) -> Iterator[None]:
    """Leave the block quietly if the desk refuses with this conflict, or with any if none is named."""
    try:
        yield
    except Refused as refusal:
        if refusal.status != CONFLICT or code not in (None, refusal.code):
            raise
