"""The shop's policy, applied to one refund. Each rule answers with a sentence, and none approves anything."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.models import Limit, Proposal, Status
from approvals.policy import customer_rules, line_rules, shop_rules
from approvals.policy.answers import Answer, Result
from approvals.snapshots import OrderSnapshot
from ledger.books.counting.matching import count
from ledger.books.counting.questions import may_hide_its_replacement
from ledger.books.counting.rulings import replacements_for
from ledger.books.quotes import too_little_left
from ledger.core.doubts import Doubt
from ledger.core.money import format_money
from ledger.core.states import SENT, State
from ledger.core.terms import Reason
from ledger.models import Operation, Order, PaymentCheck
from ledger.orders.bulk_orders import REASON as IMPORTED
from ledger.processors.registry import guarantees_of


@dataclass(frozen=True)
class Assessment:
    results: list[Result]
    # With what else has been refunded or approved on the order or, if the policy says so, for its customer.
    # Limits apply to this.
    order_minor: int
    needs_two: bool
    needs_fresh_sign_in: bool
    needs_second_factor: bool
    # See `customer_rules.concerns`.
    concerns: list[str]

    def first(self, answer: Answer) -> Result | None:
        return next((result for result in self.results if result.answer == answer), None)

    @property
    def obstacle(self) -> Result | None:
        """What stops anyone from approving."""
        return self.first(Answer.REFUSE) or self.first(Answer.WAIT)

    @property
    def needs_supervisor(self) -> bool:
        return self.first(Answer.SUPERVISOR) is not None


def assess(snapshot: OrderSnapshot, legs: Sequence[Proposal], *, approved_at: datetime | None = None) -> Assessment:
    """Assess linked proposals as one. With `approved_at`, refunds approved after that don't count against it."""
    proposal = legs[0]
    earlier = [
        each
        for each in snapshot.others(proposal.group)
        if each.status == Status.APPROVED and each.is_live and not _is_after(each.decided_at, approved_at)
    ]
    outside_minor = sum(each.elsewhere_minor + each.excess_minor for each in snapshot.order.payments.all())
    inherited_minor = _sent_from_twins(snapshot)
    order_minor = proposal.total_minor + inherited_minor + outside_minor + sum(each.amount_minor for each in earlier)
    bare_minor = proposal.total_minor + sum(each.amount_minor for each in earlier if each.is_named_amount)
    customers_minor, customers_bare_minor = customer_rules.toward_the_limits(snapshot, approved_at)
    order_minor, bare_minor = order_minor + customers_minor, bare_minor + customers_bare_minor
    concerns = list(customer_rules.concerns(snapshot, proposal, approved_at))
    limits = snapshot.policy.limits.get(proposal.currency, {})
    results = [
        *_paid_anyway(snapshot, legs),
        *_refunded_since(snapshot, legs),
        *_money(legs),
        *line_rules.within_the_lines(snapshot, proposal),
        *_merged(inherited_minor),
        *_order_state(snapshot),
        *_doubtful_amounts(snapshot, proposal),
        *shop_rules.store_credit(snapshot, proposal),
        *shop_rules.as_the_shop_has_it(snapshot, legs),
        *_excluded_items(snapshot, proposal),
        *_return_window(snapshot, proposal),
        *_processors_period(snapshot, legs),
        *_parcel(snapshot, proposal),
        *_beyond_the_returns(snapshot, proposal),
        *_limits(snapshot, proposal, order_minor),
        *_bare_amount(snapshot, proposal, limits.get(Limit.BARE_AMOUNT), bare_minor),
        *customer_rules.answer_to(concerns),
        *_by_request(proposal),
    ]
    return Assessment(
        results,
        order_minor,
        needs_two=order_minor > limits.get(Limit.SECOND_PERSON, order_minor),
        needs_fresh_sign_in=order_minor > limits.get(Limit.FRESH_SIGN_IN, order_minor),
        needs_second_factor=order_minor > limits.get(Limit.SECOND_FACTOR, order_minor),
        concerns=concerns,
    )


def _is_after(moment: datetime | None, other: datetime | None) -> bool:
    return bool(moment and other and moment > other)


def _paid_anyway(snapshot: OrderSnapshot, legs: Sequence[Proposal]) -> Iterator[Result]:
    late = [each for each in snapshot.proposals if each.was_paid_anyway or each.operation_id in snapshot.forgotten_ids]
    if any(_would_repeat(leg, paid) for leg in legs for paid in late if paid != leg):
        sentence = _("This has been refunded already, by an earlier try that went through after all.")
        yield Result("paid_anyway", Answer.REFUSE, sentence)
    if snapshot.forgotten_ids - {each.operation_id for each in snapshot.proposals}:
        sentence = _("This order has a refund whose record was lost, as in a restore. It may be for the same items.")
        yield Result("forgotten_refund", Answer.SUPERVISOR, sentence)


def _refunded_since(snapshot: OrderSnapshot, legs: Sequence[Proposal]) -> Iterator[Result]:
    """A refund made elsewhere names no items, so one made after an earlier try failed may have been for these."""
    tries = [each for each in snapshot.proposals if each not in legs and any(_would_repeat(leg, each) for leg in legs)]
    failed = [
        each.operation_or_none
        for each in tries
        if each.operation_or_none and each.operation_or_none.state in (State.FAILED, State.RETURNED)
    ]
    if not failed:
        return
    counted = count(snapshot.order)
    if any(may_hide_its_replacement(each) for each in counted.refunds if each.operation in failed):
        sentence = _("The shop’s total rose after an earlier try came back. Look there for a refund made in its place.")
        yield Result("counted_since", Answer.SUPERVISOR, sentence)
    if since := replacements_for(counted, failed[0]):
        sentence = _(
            "An earlier try failed, and {amount} has been refunded elsewhere since. It may have been for this."
        )
        amount = format_money(sum(each.amount_minor for each in since), snapshot.order.currency)
        yield Result("refunded_since", Answer.SUPERVISOR, sentence.format(amount=amount))


def _would_repeat(leg: Proposal, paid: Proposal) -> bool:
    if leg.group == paid.group:
        # Linked refunds share their goods by design: each is a part of one total, on a payment of its own.
        is_linked = leg.payment_id != paid.payment_id and leg.amount_minor < leg.total_minor == paid.total_minor
        return not is_linked
    return paid.goods.overlaps(leg.goods) or (paid.fingerprint == leg.fingerprint and not leg.is_deliberate_repeat)


def _money(legs: Sequence[Proposal]) -> Iterator[Result]:
    """G3 for amounts. Units, shipping and returns were claimed when they were proposed."""
    if any(leg.payment.order_id != leg.order_id for leg in legs):
        yield Result("order_merged", Answer.REFUSE, _("This order was merged into another. Refund it there."))
    for payment in (leg.payment for leg in legs):
        if payment.processor_check not in (
            "",
            PaymentCheck.MATCHES,
            PaymentCheck.UNAVAILABLE,
            PaymentCheck.TRANSFERRED,
        ):
            yield Result(
                f"payment_{payment.processor_check}", Answer.REFUSE, str(payment.get_processor_check_display())
            )
    if any(leg.payment.has_open_dispute for leg in legs):
        sentence = _("The customer has disputed this payment. Refunding it now could pay them twice.")
        yield Result("payment_disputed", Answer.REFUSE, sentence)
    for leg in legs:
        if result := _less_was_captured(leg):
            yield result
            return
        # An operation has reserved its amount already.
        if leg.operation_or_none is None and leg.amount_minor > leg.payment.refundable_minor:
            refusal = too_little_left([leg.payment], amount_minor=leg.amount_minor, currency=leg.currency)
            yield Result(refusal.code, Answer.REFUSE, refusal.message)
            return
    yield Result("balance", Answer.PASS, _("Enough is left to refund."))


def _less_was_captured(leg: Proposal) -> Result | None:
    """It holds for money that is reserved too, since the ceiling can fall afterwards."""
    payment = leg.payment
    taken_minor = payment.reserved_minor + max(payment.gone_minor, payment.refunded_minor)
    wanted_minor = taken_minor + (0 if leg.operation_or_none else leg.amount_minor)
    if payment.ceiling_minor == payment.captured_minor or wanted_minor <= payment.ceiling_minor:
        return None
    sentence = _("The processor captured only {theirs} of the {ours} that the shop reports, so too little is left.")
    theirs, ours = (format_money(each, leg.currency) for each in (payment.ceiling_minor, payment.captured_minor))
    return Result("captured_less", Answer.REFUSE, sentence.format(theirs=theirs, ours=ours))


def _sent_from_twins(snapshot: OrderSnapshot) -> int:
    """What the desk sent on an order that was then merged into this one."""
    parts = [each for each in snapshot.order.payments.all() if each.carved_from_id]
    if not any(each.reserved_minor or each.refunded_minor for each in parts):
        return 0
    theirs = Operation.objects.filter(payment__in=parts, state__in=SENT).exclude(order=snapshot.order)
    return sum(each.paid_minor for each in theirs)


def _merged(inherited_minor: int) -> Iterator[Result]:
    if inherited_minor:
        sentence = _("An order that was merged into this one has a refund. It may be for the same items.")
        yield Result("merged_refund", Answer.SUPERVISOR, sentence)


def _order_state(snapshot: OrderSnapshot) -> Iterator[Result]:
    if snapshot.order.status in snapshot.policy.refused_order_states:
        sentence = _("The policy allows no refund while an order is “{state}”.")
        yield Result("order_state", Answer.REFUSE, sentence.format(state=snapshot.order.get_status_display()))


def _doubtful_amounts(snapshot: OrderSnapshot, proposal: Proposal) -> Iterator[Result]:
    doubt = snapshot.order.doubt
    # A bare amount does not rest on the lines, but it does on the order's being up to date.
    if doubt == Doubt.OUTDATED or (doubt and proposal.is_computed):
        sentence = f"{Doubt(doubt).label} {_('Check the amount against the order in the shop.')}"
        yield Result("doubtful_amounts", Answer.SUPERVISOR, sentence)
    elif proposal.is_computed and proposal.status != Status.APPROVED and _is_from_an_old_import(snapshot.order):
        sentence = _("An earlier version imported this order, and may have misread its amounts. Import its file again.")
        yield Result("doubtful_amounts", Answer.SUPERVISOR, sentence)


def _is_from_an_old_import(order: Order) -> bool:
    """The first release put shipping's tax, tips and free shipping on the items. It kept no tax on shipping."""
    return order.shipping_tax_minor is None and order.history.filter(history_change_reason=IMPORTED).exists()


def _excluded_items(snapshot: OrderSnapshot, proposal: Proposal) -> Iterator[Result]:
    excluded, wanted = {sku.casefold() for sku in snapshot.policy.excluded_skus}, proposal.goods.line_refs
    for line in snapshot.order.lines.all():
        if line.ref in wanted and line.sku.casefold() in excluded:
            yield Result("excluded_item", Answer.REFUSE, _("{name} cannot be refunded.").format(name=line.name))


def _return_window(snapshot: OrderSnapshot, proposal: Proposal) -> Iterator[Result]:
    order, window = snapshot.order, snapshot.policy.return_window_days
    if window is None:
        return
    age = max(proposal.requested_at - (order.delivered_at or order.shipped_at or order.placed_at), timedelta(0))
    # A second charge, or goods that never came, are owed back however late anyone notices. But anyone can say so.
    may_be_owed = proposal.reason in (Reason.DUPLICATE_CHARGE, Reason.NOT_RECEIVED, Reason.CANCELLED)
    late = Answer.REFUSE if snapshot.policy.refuse_late_requests and not may_be_owed else Answer.SUPERVISOR
    if order.delivered_at:
        sentence = ngettext("Asked {days} day after delivery.", "Asked {days} days after delivery.", age.days)
    elif order.shipped_at:
        sentence = ngettext("Asked {days} day after shipping.", "Asked {days} days after shipping.", age.days)
    else:
        sentence = ngettext("Asked {days} day after the order.", "Asked {days} days after the order.", age.days)
    sentence += " " + ngettext("The window is {window} day.", "The window is {window} days.", window)
    yield Result(
        "return_window", late if age.days > window else Answer.PASS, sentence.format(days=age.days, window=window)
    )


def _processors_period(snapshot: OrderSnapshot, legs: Sequence[Proposal]) -> Iterator[Result]:
    """Only a warning: an account's own period may differ, and a refusal pays nothing."""
    for guarantees in dict.fromkeys(guarantees_of(leg.payment.account) for leg in legs):
        if (period := guarantees.usual_refund_period) and timezone.now() - snapshot.order.placed_at > period:
            sentence = _("The order is over {days} days old, so {processor} may refuse to refund it.")
            yield Result(
                "processors_period", Answer.PASS, sentence.format(days=period.days, processor=guarantees.label)
            )


def _parcel(snapshot: OrderSnapshot, proposal: Proposal) -> Iterator[Result]:
    if proposal.parcel_received_at:
        yield Result("parcel", Answer.PASS, _("The parcel is back."))
    elif snapshot.policy.parcel_first and (proposal.reason == Reason.RETURNED or proposal.goods.return_ref):
        yield Result("parcel", Answer.WAIT, _("The parcel must be back before this is approved."))


def _beyond_the_returns(snapshot: OrderSnapshot, proposal: Proposal) -> Iterator[Result]:
    """A request that names no return, for an item whose return has a refund, may be that same parcel again."""
    if proposal.reason != Reason.RETURNED or proposal.goods.return_ref:
        return
    wanted = proposal.goods.quantities().keys()
    for other in snapshot.others(proposal.group):
        is_earlier = other.is_live and other.requested_at < proposal.requested_at
        if is_earlier and other.goods.return_ref and wanted & other.goods.quantities().keys():
            sentence = _("Return {ref} has a refund for the same item, and no other return is named.")
            yield Result("same_parcel", Answer.SUPERVISOR, sentence.format(ref=other.goods.return_ref))
            return


def _limits(snapshot: OrderSnapshot, proposal: Proposal, order_minor: int) -> Iterator[Result]:
    currency, all_limits = proposal.currency, snapshot.policy.limits
    if all_limits and currency not in all_limits:
        sentence = _("No approval limits are set for {currency}.").format(currency=currency)
        yield Result("limit", Answer.SUPERVISOR, sentence)
        return
    limits = all_limits.get(currency, {})
    if order_minor > limits.get(Limit.SUPERVISOR, order_minor):
        limit, answer = Limit.SUPERVISOR, Answer.REFUSE
        sentence = _("Refunds {counted} would total {total}, above the supervisors’ limit of {limit}.")
    elif order_minor > limits.get(Limit.STAFF, order_minor):
        limit, answer = Limit.STAFF, Answer.SUPERVISOR
        sentence = _("Refunds {counted} would total {total}, above the staff limit of {limit}.")
    elif Limit.STAFF in limits:
        limit, answer = Limit.STAFF, Answer.PASS
        sentence = _("Refunds {counted} would total {total}, within the staff limit of {limit}.")
    else:
        return
    total, ceiling = format_money(order_minor, currency), format_money(limits[limit], currency)
    yield Result("limit", answer, sentence.format(counted=_counted(snapshot), total=total, limit=ceiling))


def _counted(snapshot: OrderSnapshot) -> str:
    if (days := snapshot.policy.customer_limit_days) is None:
        return _("on this order")
    return ngettext("to this customer in {days} day", "to this customer in {days} days", days).format(days=days)


def _bare_amount(
    snapshot: OrderSnapshot, proposal: Proposal, limit_minor: int | None, bare_minor: int
) -> Iterator[Result]:
    if not proposal.is_named_amount or limit_minor is None:
        return
    sentence = _("Amounts requested, not computed, would total {total} {counted}. Staff may approve {limit}.")
    total, limit = format_money(bare_minor, proposal.currency), format_money(limit_minor, proposal.currency)
    answer = Answer.SUPERVISOR if bare_minor > limit_minor else Answer.PASS
    yield Result("bare_amount", answer, sentence.format(total=total, counted=_counted(snapshot), limit=limit))


def _by_request(proposal: Proposal) -> Iterator[Result]:
    if proposal.is_deliberate_repeat:
        yield Result("deliberate_repeat", Answer.SUPERVISOR, _("This deliberately repeats an earlier refund."))
    if proposal.is_escalated:
        yield Result("escalated", Answer.SUPERVISOR, _("A colleague asked for a supervisor’s decision."))
