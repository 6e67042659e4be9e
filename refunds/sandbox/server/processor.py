"""The life of refunds and disputes: each change is booked together with its events and its later consequences."""

from refunds.sandbox.server.agenda import Action, Agenda
from refunds.sandbox.server.arming import Arming
from refunds.sandbox.server.books import Books, Dispute, Payment, Refund, RefundStatus
from refunds.sandbox.server.dialect import Dialect
from refunds.sandbox.server.faults import Fault
from refunds.sandbox.server.keys import Keys
from refunds.sandbox.server.messages import Answer, RefundRequest, Verdict
from refunds.sandbox.server.outbox import EventKind, Happening, Outbox
from refunds.sandbox.server.stages import BEFORE_A_CHARGEBACK, Stage
from refunds.sandbox.server.store import Store
from refunds.sandbox.server.switches import Switchboard
from refunds.sandbox.server.traits import Trait, Traits

# The status that a refund starts with, and those that it moves through.
COURSES: dict[Fault, tuple[RefundStatus, ...]] = {
    Fault.PENDING: ("pending",),
    Fault.PENDING_THEN_SUCCEEDED: ("pending", "succeeded"),
    Fault.PENDING_THEN_FAILED: ("pending", "failed"),
    Fault.SUCCEEDED_THEN_FAILED: ("succeeded", "failed"),
    Fault.SUCCEEDED_THEN_REVERSED: ("succeeded", "reversed"),
    Fault.FAILED_THEN_REPAIRED: ("succeeded", "failed", "succeeded"),
}


class Processor:
    """The caller holds the transaction."""

    def __init__(self, store: Store, dialect: Dialect, key_retention_seconds: float) -> None:
        self.store = store
        self.dialect = dialect
        self.switches = Switchboard(store, dialect.usual_switches, dialect.switches)
        self.books = Books(store, dialect.default_currency, dialect.new_token)
        self.keys = Keys(store, self.switches, key_retention_seconds)
        self.arming = Arming(store)
        self.traits = Traits(store)
        self.agenda = Agenda(store)
        self.outbox = Outbox(store, self.arming, retries_keep_secret=dialect.retries_keep_secret)

    def add_payment(self, reference: str, amount: int, currency: str, captured: int, enforce_balance: bool) -> None:
        if captured > amount:
            raise ValueError(f"A payment of {amount} can't have {captured} captured.")
        releases = [refund.amount for refund in self.books.refunds(reference) if refund.is_release]
        if releases and releases != [amount - captured]:
            raise ValueError(f"{reference} has already released {releases[0]}, so its capture can't change.")
        self.books.save_payment(Payment(reference, currency, amount, captured, enforce_balance))
        if 0 < captured < amount and not releases and self.dialect.lists_releases:
            self._announce(self.books.add_refund(reference, amount - captured, currency, is_release=True))

    def objection(self, request: RefundRequest) -> Verdict | None:
        """Why the books would refuse. They seldom do, so that a client that asks for too much is seen to get it."""
        payment = self.books.payment(request.payment)
        if self.switches.read().checks_receipts and self.books.has_reference(payment.reference, request.reference):
            return Verdict.DUPLICATE_REFERENCE
        if Trait.REFUSES_WITHOUT_A_REASON in self.traits.of(payment.reference):
            return Verdict.UNEXPLAINED
        if request.amount is not None and request.amount < self.dialect.smallest_amount:
            return Verdict.TOO_SMALL
        if self.dialect.refuses_later and request.currency_hint != payment.currency_for(request.currency_hint):
            return Verdict.WRONG_CURRENCY
        if payment.captured is None:
            return Verdict.AMOUNT_NEEDED if request.amount is None else None
        if payment.enforce_balance and self.books.is_disputed(payment.reference):
            return Verdict.DISPUTED
        if (payment.enforce_balance and request.is_bound_by_its_payment) or request.amount is None:
            left = self._left(payment)
            if left <= 0:
                return Verdict.ALREADY_REFUNDED if payment.captured else Verdict.DECLINED
            if (request.amount or left) > left:
                return Verdict.EXCEEDS_BALANCE
        return None

    def carry_out(self, request: RefundRequest) -> Answer:
        if verdict := self.objection(request):
            return self.refuse(request, verdict)
        payment = self.books.payment(request.payment)
        shot = self.arming.fire(payment.reference, COURSES)
        status, *later = COURSES[shot.fault] if shot else ("succeeded",)
        refund = self._book(request, payment.currency_for(request.currency_hint), status)
        for step, next_status in enumerate(later, start=1):
            seconds = step * shot.seconds if shot else 0
            self.agenda.add(Action.SET_STATUS, seconds, refund.payment, refund=refund.token, status=next_status)
        if seconds := self.switches.read().list_lag_seconds:
            self._hide(refund, seconds)
        self._announce(refund, wildcard=True)
        return Answer(Verdict.ACCEPTED, refund)

    def refuse(self, request: RefundRequest, verdict: Verdict) -> Answer:
        if not self.dialect.refuses_later:
            return Answer(verdict)
        refund = self._book(request, request.currency_hint or self.dialect.default_currency, "failed", verdict)
        self._announce(refund, wildcard=True)
        return Answer(Verdict.ACCEPTED, refund)

    def refund_elsewhere(
        self, reference: str, amount: int, metadata: dict[str, str], currency: str | None, our_reference: str | None
    ) -> Refund:
        currency = currency or self.books.payment(reference).currency
        refund = self.books.add_refund(reference, amount, currency, metadata=metadata, reference=our_reference)
        self._announce(refund)
        return self.books.refund(refund.token)

    def set_status(self, token: str, status: RefundStatus, failure_reason: str | None = None) -> None:
        """Move a refund by hand, in place of whatever was planned for it."""
        if status == "reversed" and Fault.SUCCEEDED_THEN_REVERSED not in Fault.of(self.dialect.name):
            raise ValueError(f"A refund at {self.dialect.name} can't be reversed. It can fail.")
        self.agenda.cancel(Action.SET_STATUS, token)
        self.move(token, status, failure_reason)

    def move(self, token: str, status: RefundStatus, failure_reason: str | None = None) -> None:
        failed = status == "failed"
        refund = self.books.set_status(token, status, failure_reason or ("declined" if failed else None))
        kinds = [EventKind.REFUND_UPDATED, EventKind.REFUND_FAILED] if failed else [EventKind.REFUND_UPDATED]
        self._publish(refund, kinds)

    def set_bank_reference(self, token: str, text: str) -> None:
        self._publish(self.books.set_bank_reference(token, text), [EventKind.REFUND_TRACED])

    def open_dispute(self, reference: str, amount: int, currency: str | None, stage: Stage) -> Dispute:
        self._require_stage(stage)
        currency = currency or self.books.payment(reference).currency
        dispute = self.books.open_dispute(reference, amount, currency, stage)
        self._publish(dispute, [EventKind.DISPUTE_OPENED])
        return dispute

    def move_dispute(self, token: str, stage: Stage) -> None:
        self._require_stage(stage)
        if (
            stage is Stage.WON
            and Stage.REVERSED in self.dialect.stages
            and self.books.dispute(token).status == Stage.OPEN
        ):
            self.move_dispute(token, Stage.REVERSED)
        is_closing = stage not in (Stage.OPEN, *BEFORE_A_CHARGEBACK)
        kind = EventKind.DISPUTE_CLOSED if is_closing else EventKind.DISPUTE_UPDATED
        self._publish(self.books.move_dispute(token, stage), [kind])

    def _require_stage(self, stage: Stage) -> None:
        if stage not in self.dialect.stages:
            raise ValueError(f"A dispute at {self.dialect.name} has the stages: {', '.join(self.dialect.stages)}.")

    def _left(self, payment: Payment) -> int:
        return (payment.captured or 0) - self.books.refunded(payment.reference)

    def _book(
        self, request: RefundRequest, currency: str, status: RefundStatus, failure_reason: str | None = None
    ) -> Refund:
        return self.books.add_refund(
            request.payment,
            request.amount or self._left(self.books.payment(request.payment)),
            currency,
            status=status,
            metadata=request.metadata,
            reason=request.reason,
            idempotency_key=request.key,
            reference=request.reference,
            failure_reason=failure_reason,
        )

    def _hide(self, refund: Refund, seconds: float) -> None:
        self.books.hide(refund.token)
        self.agenda.add(Action.REVEAL, seconds, refund.payment, refund=refund.token)

    def _announce(self, refund: Refund, *, wildcard: bool = False) -> None:
        if shot := self.arming.fire(refund.payment, [Fault.LAGGING_LIST], wildcard=wildcard):
            self._hide(refund, shot.seconds)
        self._publish(refund, [EventKind.REFUND_CREATED, EventKind.PAYMENT_REFUNDED], wildcard=wildcard)

    def _publish(self, subject: Refund | Dispute, kinds: list[EventKind], *, wildcard: bool = False) -> None:
        totals, switches = self.books.totals(subject.payment), self.switches.read()
        snapshots = {kind: totals if kind is EventKind.PAYMENT_REFUNDED else vars(subject) for kind in kinds}
        happenings = [
            Happening(kind, name, snapshot, totals)
            for kind, snapshot in snapshots.items()
            for name in self.dialect.event_names(kind, snapshot, switches)
        ]
        last_news_at = self.agenda.due_at(Action.SET_STATUS, subject.token)
        self.outbox.publish(subject.payment, subject.token, happenings, wildcard=wildcard, last_news_at=last_news_at)
