"""The records of daily work: orders, and the conversations, authority and money of their refunds."""

from typing import Any

from django.db.models import OuterRef, Subquery, UUIDField
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from approvals.models import Approval, CredentialKind, Proposal, Recall, RecallState, Status, User
from ledger import models as books
from ledger.core.doubts import Doubt
from ledger.core.states import State
from ledger.core.terms import Reason
from ledger.processors.contract import DisputeStatus
from refunds.cases.models import Case, CaseOutcome, Run
from refunds.console.history import values
from refunds.console.history.kind import Column, Kind
from refunds.notices.models import Problem, Receipt, ReceiptState
from refunds.teamwork.models import Handling, InternalNote


def _problem_of_a_receipt(value: str, row: values.Row) -> str | dict[str, str]:
    """Every receipt is marked unconfirmed just before it goes, in case its worker dies. Nothing is wrong yet."""
    return "" if row["history_change_reason"] == "Handing over" else values.choice(Problem)(value, row)


def _of_order(path: str, *more_names: str, page: tuple[str, Any] | None = None) -> dict[str, Any]:
    """For a record whose order is at this look-up."""
    return {
        "shop": f"{path}__shop",
        "names": (f"{path}__number", *more_names),
        "named": _("order {name}"),
        "currency": f"{path}__currency",
        "page": page or ("console:order", path),
    }


def _money(label: Any) -> Column:
    return Column(label, values.money)


def _customers(field: str) -> Subquery:
    """History leaves out a customer's details, so that they can be erased."""
    return Subquery(books.Customer.objects.filter(id=OuterRef("id")).values(field))


_AMOUNT = _money(_("Amount"))
_ITS_PROPOSAL = Subquery(Proposal.objects.filter(operation_id=OuterRef("id")).values("id"))
_NOTE = Column(_("Note"), via="note__text")
_REFERENCE = Column(_("Processor’s reference"))
_ITS_LATEST_VERSION = Proposal.objects.filter(group=OuterRef("group")).order_by("-created_at", "leg").values("id")[:1]
_OF_A_SUBJECT: dict[str, Any] = {
    "names": ("order__number", "case__customer__name", "case__customer__email"),
    "page": ("console:subject", Coalesce("case", Subquery(_ITS_LATEST_VERSION), output_field=UUIDField())),
}

KINDS = [
    Kind(
        "proposal",
        _("Proposal"),
        Proposal,
        {
            "status": Column(_("Status"), values.choice(Status)),
            "amount_minor": _AMOUNT,
            "reason": Column(_("Reason"), values.choice(Reason)),
            "goods_json": Column(_("For"), values.goods),
            "payment": Column(_("To payment"), via="payment__reference"),
            "is_store_credit": Column(_("As store credit")),
            "deduction_minor": _money(_("Deduction")),
            "deduction_note": Column(_("Reason for the deduction"), via="deduction_note__text"),
            "justification": Column(_("Author’s note (unverified)"), via="justification__text"),
            "is_computed": Column(_("Computed from the order")),
            "recall": Column(_("Recall"), via="recall__title__text"),
            "is_deliberate_repeat": Column(_("Deliberate repeat")),
            "parcel_received_at": Column(_("Parcel received")),
            "is_escalated": Column(_("Supervisor asked")),
            "note": _NOTE,
            "customer_reason": Column(_("Reason for the customer"), via="customer_reason__text"),
            "explanation": Column(_("The desk’s explanation")),
            "approval_expires_at": Column(_("Approval holds until")),
        },
        **_of_order("order", "id", page=("console:refund", "id")),
    ),
    Kind(
        "approval",
        _("Approval"),
        Approval,
        {
            "member": Column(_("Approver"), via="member__user__email"),
            "expires_at": Column(_("Holds until")),
            "had_fresh_sign_in": Column(_("Fresh sign-in")),
            "credential": Column(_("Confirmed with"), values.choice(CredentialKind), via="credential__kind"),
            "solo": Column(_("Given in solo mode")),
            "voided_at": Column(_("Voided")),
        },
        **_of_order("proposal__order", page=("console:refund", "proposal")),
    ),
    Kind(
        "recall",
        _("Recall"),
        Recall,
        {
            "state": Column(_("State"), values.choice(RecallState)),
            "items": Column(_("Items")),
            "placed_from": Column(_("Placed from")),
            "placed_until": Column(_("Placed until")),
            "is_whole_order": Column(_("Whole orders")),
            "reason": Column(_("Reason"), values.choice(Reason)),
            "count": Column(_("Orders")),
            "totals_minor": Column(_("Total"), values.by_currency),
            "supervised_count": Column(_("Refunds that need a supervisor")),
            "unshipped_count": Column(_("Shipments to stop")),
            "explanation": Column(_("The desk’s explanation")),
            "approval_expires_at": Column(_("Approval holds until")),
        },
        names=("title__text",),
        page=("console:recall", "id"),
    ),
    Kind(
        "refund",
        _("Refund"),
        books.Operation,
        {
            "state": Column(_("State"), values.choice(State)),
            "state_source": Column(_("According to"), values.choice(books.Source)),
            "amount_minor": _AMOUNT,
            "paid_minor": _money(_("Amount booked")),
            "account": Column(_("Account"), via="account__name"),
            "is_hand_off": Column(_("Hand-off")),
            "reference": _REFERENCE,
            "bank_reference": Column(_("Bank’s reference")),
            "failure_code": Column(_("Failure code")),
            "attempt_count": Column(_("Attempts")),
            "has_stray_refund": Column(_("Another refund bears its id")),
            "may_resend": Column(_("May be sent again")),
            "claimed_by": Column(
                _("Claimed by"), via=Subquery(User.objects.filter(id=OuterRef("claimed_by")).values("email"))
            ),
            "for_robot": Column(_("Given to a robot")),
            "robot_took_at": Column(_("Taken by the robot")),
        },
        **_of_order("order", "id", page=("console:refund", _ITS_PROPOSAL)),
    ),
    Kind(
        "exception",
        _("Exception"),
        books.RefundException,
        {
            "kind": Column(_("Kind"), values.choice(books.ExceptionKind)),
            "amount_minor": _AMOUNT,
            "trace_reference": Column(_("Trace reference")),
            "resolution": Column(_("Resolution"), values.choice(books.Resolution)),
            "note": _NOTE,
        },
        **_of_order("order", page=("console:exception", "id")),
    ),
    Kind(
        "receipt",
        _("Receipt"),
        Receipt,
        {
            "state": Column(_("State"), values.choice(ReceiptState)),
            "sent_count": Column(_("Times sent")),
            "attempt_count": Column(_("Attempts")),
            "problem": Column(_("Problem"), _problem_of_a_receipt),
            "status": Column(_("Mail server’s status")),
        },
        **_of_order("operation__order"),
    ),
    Kind(
        "order",
        _("Order"),
        books.Order,
        {
            "status": Column(_("Status"), values.choice(books.OrderStatus)),
            "currency": Column(_("Currency")),
            "placed_at": Column(_("Placed")),
            "shipped_at": Column(_("Shipped")),
            "delivered_at": Column(_("Delivered")),
            "shipping_minor": _money(_("Shipping")),
            "shipping_tax_minor": _money(_("Tax on shipping")),
            "doubt": Column(_("Doubt about the amounts"), values.choice(Doubt)),
            "merged_into": Column(_("Merged into"), via="merged_into__number"),
        },
        names=("number",),
        currency="currency",
        page=("console:order", "id"),
    ),
    Kind(
        "line",
        _("Order line"),
        books.Line,
        {
            "name": Column(_("Item")),
            "ref": Column(_("Line")),
            "sku": Column(_("SKU")),
            "quantity": Column(_("Quantity")),
            "total_minor": _money(_("Total")),
            "tax_minor": _money(_("Tax")),
            "discount_minor": _money(_("Discount")),
            "opening_quantity": Column(_("Units refunded without the desk")),
        },
        **_of_order("order"),
    ),
    Kind(
        "payment",
        _("Payment"),
        books.Payment,
        {
            "account": Column(_("Account"), via="account__name"),
            "reference": _REFERENCE,
            "captured_minor": _money(_("Captured")),
            "processor_captured_minor": _money(_("Captured, by the processor’s word")),
            "opening_minor": _money(_("Refunded without the desk")),
            "reserved_minor": _money(_("Reserved")),
            "refunded_minor": _money(_("Refunded")),
            "elsewhere_minor": _money(_("Refunded elsewhere")),
            "excess_minor": _money(_("Paid beyond what was approved")),
            "disputed_minor": _money(_("Disputed")),
            "processor_check": Column(_("Check with the processor"), values.choice(books.PaymentCheck)),
            "has_open_dispute": Column(_("Open dispute")),
        },
        **_of_order("order"),
    ),
    Kind(
        "return",
        _("Return"),
        books.Return,
        {
            "ref": Column(_("Reference")),
            "quantities": Column(_("Items"), values.quantities),
            "received_at": Column(_("Received")),
        },
        **_of_order("order"),
    ),
    Kind(
        "claim",
        _("Items set aside"),
        books.Claim,
        {
            "line": Column(_("Item"), via="line__name"),
            "quantity": Column(_("Quantity")),
            "amount_minor": _AMOUNT,
            "tax_minor": _money(_("Tax")),
            "shipping": Column(_("Shipping")),
            "return_ref": Column(_("Return")),
            "holders": Column(_("Refunds that hold them"), values.count),
        },
        **_of_order("order"),
    ),
    Kind(
        "outside_refund",
        _("Outside refund"),
        books.OutsideRefund,
        {
            "origin": Column(_("Origin"), values.choice(books.Origin)),
            "amount_minor": _AMOUNT,
            "reference": _REFERENCE,
            "is_live": Column(_("Counts against the payment")),
            "is_store_credit": Column(_("As store credit")),
            "made_at": Column(_("Made")),
        },
        **{**_of_order("payment__order"), "currency": "currency"},
    ),
    Kind(
        "dispute",
        _("Dispute"),
        books.Dispute,
        {"status": Column(_("Status"), values.choice(DisputeStatus)), "amount_minor": _AMOUNT, "reference": _REFERENCE},
        **_of_order("payment__order"),
    ),
    Kind(
        "customer",
        _("Customer"),
        books.Customer,
        {"erased_at": Column(_("Erased"))},
        names=(_customers("name"), _customers("email"), _customers("external_id")),
        page=("console:customer", "id"),
    ),
    Kind(
        "case",
        _("Case"),
        Case,
        {
            "outcome": Column(_("Outcome"), values.choice(CaseOutcome)),
            "is_unmatched": Column(_("Has no customer")),
            "last_message_at": Column(_("Last message")),
            "question": Column(_("Question to the customer"), via="question__text"),
            "waiting_since": Column(_("In the inbox since")),
            "handed_over_at": Column(_("Handed over")),
            "hand_over_note": Column(_("Hand-over note (unverified)"), via="hand_over_note__text"),
        },
        names=("customer__name", "customer__email"),
        page=("console:case", "id"),
    ),
    Kind(
        "handling",
        _("Owner and snooze"),
        Handling,
        {"owner": Column(_("Owner"), via="owner__user__email"), "snoozed_until": Column(_("Snoozed until"))},
        **_OF_A_SUBJECT,
    ),
    Kind("internal_note", _("Internal note"), InternalNote, {"note": _NOTE}, **_OF_A_SUBJECT),
    Kind(
        "run",
        _("Agent’s run"),
        Run,
        {
            "ended_because": Column(_("Stopped because"), values.choice(Run.Ending)),
            "model": Column(_("Model")),
            "input_tokens": Column(_("Tokens in")),
            "output_tokens": Column(_("Tokens out")),
            "duration_ms": Column(_("Milliseconds taken")),
        },
        shop="case__shop",
        names=("case__customer__name", "case__customer__email"),
        page=("console:case", "case"),
    ),
]
