"""What a person may rule about an order's refunds. `approvals` decides who."""

from django.utils.translation import gettext as _

from ledger.books.counting.matching import Count, count
from ledger.books.counting.questions import could_be_the_same
from ledger.books.counting.refunds import Basis, Maker, Refund, Report, Rulings, key_of_debt
from ledger.books.locking import LockedOrder
from ledger.core.actors import Actor
from ledger.core.money import format_money
from ledger.errors import Conflict
from ledger.models import Note, Operation, Ruling


def record(
    order: LockedOrder, verdict: str, key: str, other: str = "", *, actor: Actor, note: Note | None = None
) -> None:
    """The caller counts again."""
    Ruling(order=order, verdict=verdict, refund=key, other=other, note=note, **actor.columns()).save()


def reinstate(order: LockedOrder, key: str, *, actor: Actor) -> None:
    """A report that the money has left outweighs any earlier ruling that it had not."""
    if Rulings(order.rulings.filter(refund=key)).strike_out(key):
        record(order, Ruling.Verdict.REINSTATED, key, actor=actor)


def refuse_unless_it_fits(counted: Count, verdict: str, key: str, other_key: str) -> None:
    refund, other = counted.get(key), counted.get(other_key)
    failed = next((each for each in counted.evidence.operations if key_of_debt(each) == other_key), None)
    is_open_question = refund is not None and other in could_be_the_same(counted, refund)
    fits: dict[str, bool] = {
        Ruling.Verdict.SAME: is_open_question,
        Ruling.Verdict.DIFFERENT: is_open_question
        or (other is not None and any(each.key == key and can_be_parted(each) for each in other.reports))
        or (failed is not None and refund in replacements_for(counted, failed)),
        Ruling.Verdict.STRUCK_OUT: refund is not None and can_be_struck_out(refund) and not other_key,
        Ruling.Verdict.REINSTATED: refund is not None and can_be_reinstated(refund) and not other_key,
    }
    if not fits.get(verdict):
        raise Conflict("refunds_changed", _("The order’s refunds have changed since you opened this. Look again."))


def can_be_parted(report: Report) -> bool:
    """A shared reference is evidence, and no matter of opinion."""
    return report.basis in (Basis.AMOUNT, Basis.RULING)


def can_be_struck_out(refund: Refund) -> bool:
    """Only the word of the shop or of a person. Striking out one that failed says that nothing is owed for it."""
    is_hearsay = refund.maker in (Maker.SHOP, Maker.OTHER_MEANS) and refund.counts
    return is_hearsay or (refund.maker == Maker.PROCESSOR and refund.has_failed and not refund.is_struck_out)


def can_be_reinstated(refund: Refund) -> bool:
    # What stood in for a failed refund is recorded again on that refund's exception.
    return refund.is_struck_out and refund.maker != Maker.OTHER_MEANS


def replacements_for(counted: Count, operation: Operation) -> list[Refund]:
    """Refunds made elsewhere since this one failed, which may have paid its customer, unless someone said not."""
    rulings, since = counted.evidence.rulings, operation.created_at.replace(microsecond=0)
    return [
        each
        for each in _unused(counted)
        if each.made_at >= since and each.currency == operation.currency
        if not rulings.on(each.key, key_of_debt(operation))
    ]


def refund_to_use(operation: Operation, *, reference: str, key: str) -> Refund | None:
    """The known refund that a person says has paid this operation's customer, if they name one."""
    counted = count(operation.payment.order)
    named = next((each for each in counted.refunds if each.key == key or reference in each.references), None)
    if named is None and key:
        raise Conflict("refunds_changed", _("The order’s refunds have changed since you opened this. Look again."))
    if named is None or named.maker == Maker.OTHER_MEANS:
        return None
    if named not in _unused(counted) or named.currency != operation.currency:
        sentence = _("That refund has failed, or already stands for another, so it cannot have paid this one.")
        raise Conflict("reference_in_use", sentence)
    if named.amount_minor < operation.amount_minor:
        sentence = _("That refund is for only {paid}. Refund the rest from the order’s page, and close this after it.")
        raise Conflict("reference_in_use", sentence, paid=format_money(named.amount_minor, named.currency))
    return named


def _unused(counted: Count) -> list[Refund]:
    theirs = [each for each in counted.standing if each.maker in (Maker.PROCESSOR, Maker.SHOP)]
    return [each for each in theirs if not each.makes_good_one_of_ours]
