"""The life of refunds and disputes: each change is booked together with its events and its later consequences."""

from refunds.sandbox.server.agenda import Action, Agenda
from refunds.sandbox.server.arming import Arming
from refunds.sandbox.server.books import Books, Dispute, Payment, Refund, RefundStatus
from refunds.sandbox.server.faults import Fault
from refunds.sandbox.server.keys import Keys
from refunds.sandbox.server.messages import Answer, RefundRequest, Verdict
from refunds.sandbox.server.outbox import EventKind, News, Outbox
from refunds.sandbox.server.store import Store

# The status that a refund starts with, and the one that it moves to.
COURSES: dict[Fault, tuple[RefundStatus, RefundStatus | None]] = {
    Fault.PENDING: ("pending", None),
    Fault.PENDING_THEN_SUCCEEDED: ("pending", "succeeded"),
    Fault.PENDING_THEN_FAILED: ("pending", "failed"),
    Fault.SUCCEEDED_THEN_FAILED: ("succeeded", "failed"),
}


class Processor:
    """The caller holds the transaction."""

    def __init__(self, store: Store, key_retention_seconds: float) -> None:
        self.store = store
        self.books = Books(store)
        self.keys = Keys(store, key_retention_seconds)
        self.arming = Arming(store)
        self.agenda = Agenda(store)
        self.outbox = Outbox(store, self.arming)

    def add_payment(self, reference: str, amount: int, currency: str, captured: int, enforce_balance: bool) -> None:
        if captured > amount:
            raise ValueError(f"A payment of {amount} can't have {captured} captured.")
        releases = [refund.amount for refund in self.books.refunds(reference) if refund.is_release]
        if releases and releases != [amount - captured]:
            raise ValueError(f"{reference} has already released {releases[0]}, so its capture can't change.")
        self.books.save_payment(Payment(reference, currency, amount, captured, enforce_balance))
        if 0 < captured < amount and not releases:
            self._announce(self.books.add_refund(reference, amount - captured, currency, is_release=True))

    def objection(self, request: RefundRequest) -> Verdict | None:
        """Why the books would refuse. They seldom do, so that a client that asks for too much is seen to get it."""
        payment = self.books.payment(request.payment)
        if payment.captured is None:
            return Verdict.AMOUNT_NEEDED if request.amount is None else None
        if payment.enforce_balance and self.books.is_disputed(payment.reference):
            return Verdict.DISPUTED
        if payment.enforce_balance or request.amount is None:
            left = self._left(payment)
            if left <= 0:
                return Verdict.ALREADY_REFUNDED if payment.captured else Verdict.DECLINED
            if (request.amount or left) > left:
                return Verdict.EXCEEDS_BALANCE
        return None

    def carry_out(self, request: RefundRequest) -> Answer:
        if verdict := self.objection(request):
            return Answer(verdict)
        payment = self.books.payment(request.payment)
        shot = self.arming.fire(payment.reference, COURSES)
        status, next_status = COURSES[shot.fault] if shot else ("succeeded", None)
        refund = self.books.add_refund(
            payment.reference,
            request.amount or self._left(payment),
            payment.currency_for(request.currency_hint),
            status=status,
            metadata=request.metadata,
            reason=request.reason,
            idempotency_key=request.key,
        )
        if shot and next_status:
            self.agenda.add(Action.SET_STATUS, shot.seconds, refund.payment, refund=refund.token, status=next_status)
        self._announce(refund, wildcard=True)
        return Answer(Verdict.ACCEPTED, refund)

    def refund_elsewhere(self, reference: str, amount: int, metadata: dict[str, str], currency: str | None) -> Refund:
        currency = currency or self.books.payment(reference).currency
        refund = self.books.add_refund(reference, amount, currency, metadata=metadata)
        self._announce(refund)
        return self.books.refund(refund.token)

    def set_status(self, token: str, status: RefundStatus, failure_reason: str | None = None) -> None:
        failed = status == "failed"
        refund = self.books.set_status(token, status, failure_reason or ("declined" if failed else None))
        self.agenda.cancel(Action.SET_STATUS, token)
        kinds = [EventKind.REFUND_UPDATED, EventKind.REFUND_FAILED] if failed else [EventKind.REFUND_UPDATED]
        self.outbox.publish(refund.payment, token, [(kind, vars(refund)) for kind in kinds])

    def set_bank_reference(self, token: str, text: str) -> None:
        refund = self.books.set_bank_reference(token, text)
        self.outbox.publish(refund.payment, token, [(EventKind.REFUND_UPDATED, vars(refund))])

    def open_dispute(self, reference: str, amount: int, currency: str | None) -> Dispute:
        dispute = self.books.open_dispute(reference, amount, currency or self.books.payment(reference).currency)
        self.outbox.publish(reference, dispute.token, [(EventKind.DISPUTE_OPENED, vars(dispute))])
        return dispute

    def close_dispute(self, token: str, *, won: bool) -> None:
        dispute = self.books.close_dispute(token, won=won)
        self.outbox.publish(dispute.payment, token, [(EventKind.DISPUTE_CLOSED, vars(dispute))])

    def _left(self, payment: Payment) -> int:
        return (payment.captured or 0) - self.books.refunded(payment.reference)

    def _announce(self, refund: Refund, *, wildcard: bool = False) -> None:
        if shot := self.arming.fire(refund.payment, [Fault.LAGGING_LIST], wildcard=wildcard):
            self.books.hide(refund.token)
            self.agenda.add(Action.REVEAL, shot.seconds, refund.payment, refund=refund.token)
        totals = {
            **vars(self.books.payment(refund.payment)),
            "refunded": self.books.refunded(refund.payment, with_release=True),
        }
        news: list[News] = [(EventKind.REFUND_CREATED, vars(refund)), (EventKind.PAYMENT_REFUNDED, totals)]
        last_news_at = self.agenda.due_at(Action.SET_STATUS, refund.token)
        self.outbox.publish(refund.payment, refund.token, news, wildcard=wildcard, last_news_at=last_news_at)
