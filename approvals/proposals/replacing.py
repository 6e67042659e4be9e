"""Whether a refund that failed can be proposed again on its old terms."""

from django.utils.translation import gettext as _

from approvals.models import Proposal, Status
from approvals.proposals import repeats
from approvals.snapshots import OrderSnapshot
from ledger.books import claims, quotes
from ledger.books.counting.matching import count
from ledger.books.counting.rulings import replacements_for
from ledger.books.line_prices import units_of
from ledger.core.terms import Goods, Units
from ledger.errors import Conflict
from ledger.models import Line


def latest_try(snapshot: OrderSnapshot, failed: Proposal) -> Proposal:
    """The failed proposal or, if a replacement for it has been drafted before, the last of those."""
    while successor := next((each for each in snapshot.proposals if each.supersedes_id == failed.id), None):
        failed = successor
    return failed


def refuse_unless_still_owed(snapshot: OrderSnapshot, failed: Proposal) -> None:
    """The goods were released with the money, so anything may have happened to them since."""
    if into := snapshot.order.merged_into:
        raise Conflict("order_merged", _("This order was merged into {number}. Refund it there."), number=into.number)
    same = [each.group for each in snapshot.others(failed.group) if each.fingerprint == failed.fingerprint]
    since = [group for group in same if snapshot.legs(group)[0].requested_at > failed.requested_at]
    if (
        failed.is_live
        or failed.is_paid
        or failed.status == Status.SUPERSEDED
        or repeats.current_or_paid(snapshot, since)
    ):
        raise Conflict("already_proposed", _("This refund has been proposed again already."))
    if failed.operation_or_none and replacements_for(count(snapshot.order), failed.operation_or_none):
        sentence = _("A refund has been made elsewhere since. Say first whether that one paid this customer.")
        raise Conflict("refunded_since", sentence)
    if not _is_free_and_unchanged(snapshot, failed.goods, claims.taken_on(snapshot.order, ignoring_group=failed.group)):
        sentence = _("The items have changed or have another refund now. Start a new refund from the order’s page.")
        raise Conflict("units_already_claimed", sentence)
    if failed.amount_minor > failed.payment.refundable_minor:
        raise quotes.too_little_left([failed.payment], amount_minor=failed.amount_minor, currency=failed.currency)


def _is_free_and_unchanged(snapshot: OrderSnapshot, goods: Goods, taken: claims.Taken) -> bool:
    lines = {line.ref: line for line in snapshot.order.lines.all()}
    for ref in goods.line_refs:
        runs = [run for run in goods.units if run.line == ref]
        if ref not in lines or not _still_fit(snapshot, lines[ref], runs, taken):
            return False
    if goods.shipping_minor and (taken.shipping or goods.shipping_minor != snapshot.order.shipping_minor):
        return False
    return goods.return_ref not in taken.return_refs


def _still_fit(snapshot: OrderSnapshot, line: Line, runs: list[Units], taken: claims.Taken) -> bool:
    free = taken.free_units(line)
    for run in runs:
        if run.quantity and not any(each.start <= run.first and run.numbers.stop <= each.stop for each in free):
            return False
    if not any(each.goods.adjusted_line == line.ref for each in snapshot.proposals):
        return all(units_of(line, run.numbers) == run for run in runs)
    rest = taken.rest_of(line)
    return (
        all(run.amount_minor <= units_of(line, run.numbers).amount_minor for run in runs if run.quantity)
        and sum(run.amount_minor for run in runs) <= rest.amount_minor
        and sum(run.tax_minor for run in runs) <= rest.tax_minor
    )
