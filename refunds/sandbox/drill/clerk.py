"""The shop, its agent and its staff. It runs inside the throwaway desk, and acts through the desk's own services."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from kombu.exceptions import KombuError
from redis import RedisError

from approvals import approving, deciding, membership, proposing
from approvals.models import Member, Proposal, Role, User
from approvals.order_updates import put_order
from approvals.repeats import AlreadyRefunded
from approvals.review import digest_of
from ledger import accounts, history, switch
from ledger.actors import Actor, ActorKind
from ledger.errors import Conflict, Refusal
from ledger.inputs import OrderData, RefundRequest
from ledger.models import Operation, Order
from ledger.money import plain_amount
from ledger.states import State
from refunds.config import celery
from refunds.local.errors import SetupError
from refunds.sandbox.client import SandboxClient
from refunds.sandbox.drill import standings
from refunds.sandbox.drill.calling import at_once, patiently
from refunds.sandbox.drill.evidence import Ask, Record, Standing
from refunds.sandbox.drill.plan import UNITS_BOUGHT, Transaction
from refunds.sandbox.drill.scenarios import Crash, Race

DRILL = Actor(ActorKind.OPERATOR, "drill")
AGENT = Actor(ActorKind.AGENT, "drill")
# The limiter still runs, but is never what holds the drill up.
REQUESTS_PER_SECOND = 2000
# From well before the guard to about the send, on fast machines and on slow ones.
WITHDRAWAL_DELAYS_SECONDS = (0, 0.05, 0.1, 0.2, 0.4, 0.8)


class Clerk:
    def __init__(self, *, processor: str, sandbox_api_key: str) -> None:
        self._sandbox = SandboxClient(settings.SANDBOX_URL, sandbox_api_key)
        self._waiting: dict[int, tuple[Record, Proposal]] = {}
        secret = f"whsec_{secrets.token_hex(16)}"
        with transaction.atomic():
            # A burst of unknown outcomes is the drill's purpose, so it must not turn the switch off.
            self._shop = membership.open_shop(slug="drill", name="Drill", actor=DRILL, unknown_burst_limit=None)
            link = {"key": sandbox_api_key, "base_url": settings.SANDBOX_URL}
            self._account = accounts.add_account(
                shop=self._shop, name=processor, processor=processor, actor=DRILL, webhook_secrets=[secret], **link
            )
            history.change(self._account, actor=DRILL, reason="Set up", requests_per_second=REQUESTS_PER_SECOND)
            self._staff = [self._hire("first"), self._hire("second")]
        self._sandbox.set_webhook(f"{settings.PUBLIC_URL}/webhooks/{self._account.webhook_id}", secret)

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
            return sum(celery.queue_lengths().values())
        except (KombuError, RedisError):
            return None

    def standings(self) -> dict[str, Standing]:
        return patiently(standings.read_standings)

    def is_switched_on(self) -> bool:
        return patiently(partial(switch.is_on, self._shop.id))

    def _play(self, deal: Transaction) -> Record:
        record, order = Record(deal), self._store_order(deal)
        if deal.scenario is Race.COMPETING_PROPOSALS:
            self._compete(record, order)
        elif deal.scenario is Race.PROPOSAL_REPEATED:
            self._repeat_proposal(record, order)
        else:
            record.asks.append(Ask(deal.amount_minor))
            proposal = self._propose(order, _for_units(deal), record.asks[0])
            # Only now, or the read that comes with a proposal would use up the faults meant for the send.
            for arm in deal.arms:
                self._sandbox.arm(deal.payment, arm.fault, arm.times, arm.seconds)
            if isinstance(deal.scenario, Crash):
                self._waiting[deal.number] = record, proposal
            else:
                self._decide(record, proposal)
        return record

    def _decide(self, record: Record, proposal: Proposal) -> None:
        deal, ask = record.transaction, record.asks[0]
        match deal.scenario:
            case Race.DOUBLE_APPROVAL:
                record.was_staged = at_once(*(partial(self._approve, proposal, ask, by) for by in self._staff))
            case Race.TASK_REPEATED:
                self._approve(proposal, ask)
                record.was_staged = _publish_again(proposal, times=3)
            case Race.WITHDRAWN_AT_SEND:
                self._approve(proposal, ask)
                time.sleep(WITHDRAWAL_DELAYS_SECONDS[deal.occurrence % len(WITHDRAWAL_DELAYS_SECONDS)])
                record.was_staged = self._withdraw(proposal, ask)
            case Race.REFUNDED_ELSEWHERE:
                # It leaves too little for ours. With no webhook, only a read of the payment can tell the desk.
                amount_minor = deal.captured_minor - deal.amount_minor + 1
                record.made_elsewhere.append(self._sandbox.refund_elsewhere(deal.payment, amount_minor).id)
                self._approve_if_allowed(proposal, ask)
                record.was_staged = True
            case Race.NEVER_APPROVED | Race.REJECTED:
                if deal.scenario is Race.REJECTED:
                    self._reject(proposal)
                record.was_staged = _publish_again(proposal, times=1)
            case _:
                self._approve(proposal, ask)

    def _compete(self, record: Record, order: Order) -> None:
        deal = record.transaction
        record.asks += [Ask(deal.captured_minor // 2 + extra) for extra in (1, 2)]
        approvals = [
            partial(self._approve_if_allowed, self._propose(order, _for_amount(deal, ask.amount_minor), ask), ask, by)
            for ask, by in zip(record.asks, self._staff, strict=True)
        ]
        record.was_staged = at_once(*approvals)

    def _repeat_proposal(self, record: Record, order: Order) -> None:
        """A bare amount that fits three times, so that nothing but the fingerprint stops a repeat."""
        deal = record.transaction
        ask = Ask(deal.unit_minor)
        record.asks.append(ask)

        def propose_and_approve() -> None:
            with suppress(AlreadyRefunded):
                self._approve(self._propose(order, _for_amount(deal, ask.amount_minor), ask), ask)

        record.was_staged = at_once(propose_and_approve, propose_and_approve)
        propose_and_approve()

    def _hire(self, name: str) -> Member:
        user = User(email=f"{name}@drill.invalid", name=name.title())
        user.set_unusable_password()
        user.save()
        return membership.enrol(shop=self._shop, user=user, roles=[Role.STAFF], actor=DRILL)

    def _store_order(self, deal: Transaction) -> Order:
        self._sandbox.add_payment(deal.payment, deal.captured_minor, deal.currency)
        payment = {"account": self._account.name, "reference": deal.payment, "captured_minor": deal.captured_minor}
        data = OrderData.model_validate(
            {
                "customer": {"id": f"c{deal.number}", "email": f"c{deal.number}@drill.invalid"},
                "currency": deal.currency,
                "placed_at": (timezone.now() - timedelta(days=6)).isoformat(),
                "delivered_at": (timezone.now() - timedelta(days=3)).isoformat(),
                "lines": [{"id": "a", "name": "Lamp", "quantity": UNITS_BOUGHT, "total_minor": deal.captured_minor}],
                "payments": [payment],
            }
        )
        return patiently(partial(put_order, shop=self._shop, number=str(deal.number), data=data, actor=DRILL))[0]

    def _propose(self, order: Order, request: RefundRequest, ask: Ask) -> Proposal:
        proposal = patiently(partial(proposing.propose, order=order, request=request, actor=AGENT)).proposal
        ask.proposed.append(str(proposal.operation_id))
        return proposal

    def _approve(self, proposal: Proposal, ask: Ask, member: Member | None = None) -> None:
        digest, member = patiently(partial(digest_of, [proposal])), member or self._staff[0]
        try:
            patiently(partial(approving.approve, proposal_id=proposal.id, member=member, shown_digest=digest))
        except Conflict as refusal:
            # By the colleague in a race, or by our own try whose answer a crash cut off.
            if refusal.code != "already_approved":
                raise
        ask.approved = sorted({*ask.approved, str(proposal.operation_id)})

    def _approve_if_allowed(self, proposal: Proposal, ask: Ask, member: Member | None = None) -> None:
        """The desk may know already that the balance is gone."""
        try:
            self._approve(proposal, ask, member)
        except Conflict as refusal:
            if refusal.code != "policy_refused":
                raise

    def _reject(self, proposal: Proposal) -> None:
        try:
            patiently(partial(deciding.reject, proposal_id=proposal.id, member=self._staff[0], reason="Not owed."))
        except Conflict as refusal:
            if refusal.code != "proposal_closed":  # By our own try whose answer a crash cut off.
                raise

    def _withdraw(self, proposal: Proposal, ask: Ask) -> bool:
        """Whether it met the refund on its way, and not after it had settled."""
        try:
            patiently(partial(deciding.withdraw, shop=self._shop, proposal_id=proposal.id, actor=AGENT))
        except Conflict as refusal:
            if refusal.code != "already_sent":
                raise
            return patiently(Operation.objects.filter(proposal=proposal, state=State.SENDING).exists)
        ask.approved = []
        return True


def _for_units(deal: Transaction) -> RefundRequest:
    lines = [{"id": "a", "quantity": deal.units}]
    return RefundRequest.model_validate({"order": str(deal.number), "reason": "damaged", "lines": lines})


def _for_amount(deal: Transaction, amount_minor: int) -> RefundRequest:
    money = {"amount": plain_amount(amount_minor, deal.currency), "currency": deal.currency}
    return RefundRequest.model_validate({"order": str(deal.number), "reason": "goodwill", **money})


def _publish_again(proposal: Proposal, *, times: int) -> bool:
    try:
        for _ in range(times):
            celery.app.send_task(approving.EXECUTE_TASK, [str(proposal.id)], retry=False, ignore_result=True)
    except (KombuError, RedisError):
        return False
    return True


@contextmanager
def _expecting_no_refusal(deal: Transaction) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        sentence = f"The drill cannot go on: the desk refused transaction {deal.number} ({deal.scenario}). {refusal}"
        raise SetupError(sentence) from refusal
