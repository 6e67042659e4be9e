"""The shop's system, its agent and its staff. They act over HTTP. The database is only read, to see what came of it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import uuid4

from celery import current_app
from django.conf import settings
from django.utils import timezone
from kombu.exceptions import KombuError
from redis import RedisError

from approvals.decisions.approving import EXECUTE_TASK
from approvals.models import Approval, Proposal
from approvals.proposals.review import digest_of, last_entry_id
from ledger.accounts import switch
from ledger.core.money import plain_amount
from ledger.core.states import State
from ledger.models import Operation, Webhook
from refunds.common.errors import SetupError
from refunds.common.queues import queue_lengths
from refunds.local.drill import shop_books, standings
from refunds.local.drill.callers import Refused, SignedIn
from refunds.local.drill.calling import PATIENCE_SECONDS, at_once, patiently
from refunds.local.drill.evidence import Ask, Record, Standing
from refunds.local.drill.opening import open_shop
from refunds.local.drill.plan import UNITS_BOUGHT, Transaction
from refunds.local.drill.scenarios import SILENCE, Crash, Race
from refunds.local.drill.setting import Setting
from refunds.sandbox.client import SandboxClient, SandboxError
from refunds.sandbox.shop_client import ShopClient

# From well before the guard to about the send, on fast machines and on slow ones.
WITHDRAWAL_DELAYS_SECONDS = (0, 0.05, 0.1, 0.2, 0.4, 0.8)
CONFLICT = 409


@dataclass(frozen=True)
class _Draft:
    case_id: str
    proposal: Proposal


class Clerk:
    def __init__(self, setting: Setting, *, url: str) -> None:
        self._sandbox = SandboxClient(settings.SANDBOX_URL, settings.SANDBOX_API_KEY, setting.dialect)
        self._site = ShopClient(settings.SANDBOX_URL, settings.SANDBOX_API_KEY) if setting.profile.pays_at else None
        self._keeps_orders = setting.profile.keeps_orders
        self._shop = open_shop(setting, self._sandbox, url)
        self._waiting: dict[int, tuple[Record, Proposal]] = {}

    def play(self, deal: Transaction) -> Record:
        """Take one transaction from its order to the last thing that a person does about it."""
        with _expecting_no_refusal(deal):
            return self._play(deal)

    def approve_target(self, deal: Transaction) -> Record:
        """A crash's target is left waiting by `play`, so that its approval can be timed."""
        record, proposal = self._waiting.pop(deal.number)
        with _expecting_no_refusal(deal):
            self._approve(proposal, record.asks[0])
        return record

    def queued_tasks(self) -> int | None:
        """None while Redis is down."""
        try:
            return sum(queue_lengths().values())
        except (KombuError, RedisError):
            return None

    def standings(self) -> dict[str, Standing]:
        return patiently(standings.read_standings)

    def has_unread_webhooks(self) -> bool:
        return patiently(Webhook.objects.filter(due_at__isnull=False).exists)

    def is_switched_on(self) -> bool:
        return patiently(partial(switch.is_on, self._shop.account.shop_id))

    def _play(self, deal: Transaction) -> Record:
        record = Record(deal)
        self._store_order(deal)
        if deal.scenario is Race.COMPETING_PROPOSALS:
            self._compete(record)
        elif deal.scenario is Race.PROPOSAL_REPEATED:
            self._repeat_proposal(record)
        else:
            record.asks.append(Ask(deal.amount_minor))
            draft = self._propose(deal, self._open_case(deal), _for_units(deal), record.asks[0])
            # Only now, or the read that comes with a proposal would use up the faults meant for the send.
            for arm in deal.arms:
                self._sandbox.arm(deal.payment, arm.fault, arm.times, arm.seconds)
            if isinstance(deal.scenario, Crash):
                self._waiting[deal.number] = record, draft.proposal
            else:
                self._decide(record, draft)
        return record

    def _decide(self, record: Record, draft: _Draft) -> None:
        deal, ask, proposal = record.transaction, record.asks[0], draft.proposal
        match deal.scenario:
            case Race.DOUBLE_APPROVAL:
                record.was_staged = at_once(*(partial(self._approve, proposal, ask, by) for by in self._shop.staff))
            case Race.TASK_REPEATED:
                self._approve(proposal, ask)
                record.was_staged = _publish_again(proposal, times=3)
            case Race.WITHDRAWN_AT_SEND:
                self._approve(proposal, ask)
                time.sleep(WITHDRAWAL_DELAYS_SECONDS[deal.occurrence % len(WITHDRAWAL_DELAYS_SECONDS)])
                record.was_staged = self._withdraw(draft, ask)
            case Race.REFUNDED_ELSEWHERE:
                self._refund_elsewhere(record)
                self._approve_if_allowed(proposal, ask)
                record.was_staged = True
            case Race.REFUNDED_IN_ADMIN_MEANWHILE | Race.REFUNDED_IN_ADMIN_AFTERWARDS:
                self._approve(proposal, ask)
                self._refund_in_admin(record)
            case Race.NEVER_APPROVED | Race.REJECTED:
                if deal.scenario is Race.REJECTED:
                    with _unless_conflict():  # With our own try, whose answer a crash cut off.
                        self._shop.staff[0].decide(proposal.id, "reject", {"words": "Not owed."})
                record.was_staged = _publish_again(proposal, times=1)
            case _:
                self._approve(proposal, ask)

    def _compete(self, record: Record) -> None:
        deal = record.transaction
        record.asks += [Ask(deal.captured_minor // 2 + extra) for extra in (1, 2)]
        approvals = []
        for ask, by in zip(record.asks, self._shop.staff, strict=True):
            draft = self._propose(deal, self._open_case(deal), _for_amount(deal, ask.amount_minor), ask)
            approvals.append(partial(self._approve_if_allowed, draft.proposal, ask, by))
        record.was_staged = at_once(*approvals)

    def _repeat_proposal(self, record: Record) -> None:
        """A bare amount that fits three times, asked for in three cases: nothing but the fingerprint stops a repeat."""
        deal = record.transaction
        ask = Ask(deal.unit_minor)
        record.asks.append(ask)

        def propose_and_approve(case_id: str) -> None:
            with _unless_conflict("already_refunded"):
                self._approve(self._propose(deal, case_id, _for_amount(deal, ask.amount_minor), ask).proposal, ask)

        *racing, last = (partial(propose_and_approve, self._open_case(deal)) for _ in range(3))
        record.was_staged = at_once(*racing)
        last()

    def _refund_elsewhere(self, record: Record) -> None:
        """It leaves too little for ours. If a webhook is to tell of it, that comes before the approval."""
        deal = record.transaction
        if self._keeps_orders:  # In the admin, with every unit.
            record.made_elsewhere.append(
                self._sandbox.refund_in_admin(deal.payment, deal.captured_minor - 1, {1: UNITS_BOUGHT})
            )
            return
        refund = self._sandbox.refund_elsewhere(deal.payment, deal.on_wire(deal.captured_minor - deal.amount_minor + 1))
        record.made_elsewhere.append(refund.id)
        stored, deadline = Webhook.objects.filter(refund_reference=refund.id), time.monotonic() + PATIENCE_SECONDS
        while SILENCE not in deal.arms and not patiently(stored.exists) and time.monotonic() < deadline:
            time.sleep(0.05)

    def _refund_in_admin(self, record: Record) -> None:
        """Once our request has arrived: every unit while it hangs unpaid, or the other units after it is paid."""
        deal, deadline = record.transaction, time.monotonic() + PATIENCE_SECONDS
        while not self._sandbox.requests(deal.payment) and time.monotonic() < deadline:
            time.sleep(0.2)
        units = UNITS_BOUGHT - (deal.units if deal.scenario is Race.REFUNDED_IN_ADMIN_AFTERWARDS else 0)
        with suppress(SandboxError):  # Our resend came first, and the store refuses to refund a unit twice.
            record.made_elsewhere.append(
                self._sandbox.refund_in_admin(deal.payment, units * deal.unit_minor, {1: units})
            )
            record.was_staged = True

    def _fetch_order(self, deal: Transaction) -> None:
        order, tender, _gateway = deal.payment.split("-")
        self._sandbox.put_order(
            id=int(order),
            currency=deal.currency,
            customer_id=deal.number,
            lines=[{"id": 1, "name": "Lamp", "quantity": UNITS_BOUGHT, "price": deal.unit_minor}],
            tenders=[{"id": int(tender), "amount": deal.captured_minor}],
            enforce_balance=False,
            is_announced=False,
        )
        self._shop.staff[0].fetch(deal.order)

    def _store_order(self, deal: Transaction) -> None:
        if self._keeps_orders:
            self._fetch_order(deal)
            return
        captured = deal.on_wire(deal.captured_minor)
        self._sandbox.add_payment(deal.payment, captured, deal.currency, enforce_balance=deal.is_balance_enforced)
        if self._site:
            shop_books.sell(self._site, deal)
            self._shop.staff[0].fetch(f"#{deal.order}")
            return
        account = self._shop.account.name
        order = {
            "customer": {"id": str(deal.number), "email": f"c{deal.number}@drill.invalid"},
            "currency": deal.currency,
            "placed_at": (timezone.now() - timedelta(days=6)).isoformat(),
            "delivered_at": (timezone.now() - timedelta(days=3)).isoformat(),
            "lines": [{"id": "1", "name": "Lamp", "quantity": UNITS_BOUGHT, "total_minor": deal.captured_minor}],
            "payments": [{"account": account, "reference": deal.payment, "captured_minor": deal.captured_minor}],
        }
        self._shop.system.call("PUT", f"/orders/{deal.number}", order)

    def _open_case(self, deal: Transaction) -> str:
        case = {"customer_id": str(deal.number), "message": "The lamp came broken.", "external_id": str(uuid4())}
        return str(self._shop.system.call("POST", "/cases", case)["id"])

    def _propose(self, deal: Transaction, case_id: str, request: dict[str, Any], ask: Ask) -> _Draft:
        request = {**request, "order": deal.order, "justification": "The customer asked for it."}
        answer = self._shop.agent.call("POST", f"/cases/{case_id}/proposals", request)
        proposal = patiently(partial(Proposal.objects.select_related("order").get, pk=answer["id"]))
        ask.proposed.append(str(proposal.operation_id))
        return _Draft(case_id, proposal)

    def _approve(self, proposal: Proposal, ask: Ask, by: SignedIn | None = None) -> None:
        shown = patiently(lambda: {"digest": digest_of([proposal]), "seen_entry_id": last_entry_id(proposal.order)})
        try:
            (by or self._shop.staff[0]).decide(proposal.id, "approve", shown)
        except Refused as refusal:
            # It may be approved already: by the colleague in a race, or by our own try whose answer a crash cut off.
            if refusal.status != CONFLICT or not patiently(Approval.objects.filter(proposal=proposal).exists):
                raise
        ask.approved = sorted({*ask.approved, str(proposal.operation_id)})

    def _approve_if_allowed(self, proposal: Proposal, ask: Ask, by: SignedIn | None = None) -> None:
        """The desk may know already that the balance is gone."""
        with _unless_conflict():
            self._approve(proposal, ask, by)

    def _withdraw(self, draft: _Draft, ask: Ask) -> bool:
        """Whether it met the refund on its way, and not after it had settled."""
        with _unless_conflict("already_sent"):
            self._shop.agent.call("POST", f"/cases/{draft.case_id}/proposals/{draft.proposal.id}/withdraw", {})
            ask.approved = []
            return True
        return patiently(Operation.objects.filter(proposal=draft.proposal, state=State.SENDING).exists)


def _for_units(deal: Transaction) -> dict[str, Any]:
    return {"reason": "damaged", "lines": [{"id": "1", "quantity": deal.units}]}


def _for_amount(deal: Transaction, amount_minor: int) -> dict[str, Any]:
    return {"reason": "goodwill", "amount": plain_amount(amount_minor, deal.currency), "currency": deal.currency}


def _publish_again(proposal: Proposal, *, times: int) -> bool:
    try:
        for _ in range(times):
            current_app.send_task(EXECUTE_TASK, [str(proposal.id)], retry=False, ignore_result=True)
    except (KombuError, RedisError):
        return False
    return True


@contextmanager
def _unless_conflict(code: str | None = None) -> Iterator[None]:
    """Leave the block quietly if the desk refuses with this conflict, or with any if none is named."""
    try:
        yield
    except Refused as refusal:
        if refusal.status != CONFLICT or code not in (None, refusal.code):
            raise


@contextmanager
def _expecting_no_refusal(deal: Transaction) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        sentence = f"The drill cannot go on: the desk refused transaction {deal.number} ({deal.scenario}). {refusal}"
        raise SetupError(sentence) from None
