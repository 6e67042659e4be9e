"""What an edit changes, whether it may, and who has then had a hand in the refund."""

from django.utils.translation import gettext as _

from approvals.models import Proposal, Status
from approvals.proposals import repeats
from ledger.books.notes import optional_note
from ledger.books.quotes import Wanted
from ledger.core.actors import Actor, ActorKind
from ledger.core.card_numbers import without_card_numbers
from ledger.core.inputs import RefundRequest
from ledger.errors import Conflict
from ledger.models import Note


def is_already_made(
    edited: Proposal, current: list[Proposal], request: RefundRequest, wanted: Wanted, payment_id: int | None
) -> bool:
    first = current[0]
    same_goods = repeats.answers(first, repeats.fingerprint(edited.order_id, wanted))
    same_payment = payment_id is None or [leg.payment_id for leg in current] == [payment_id]
    is_live = all(leg.is_live for leg in current)
    same_restock = all(request.restock in (None, leg.in_shop.restocks) for leg in current if leg.in_shop)
    same_destination = same_payment and bool(first.is_store_credit) == bool(request.store_credit)
    is_as_asked = same_goods and (first.deduction_minor, first.reason) == (wanted.deduction_minor, request.reason)
    return is_live and same_destination and same_restock and is_as_asked


def refuse_unless_editable(edited: Proposal, legs: list[Proposal]) -> None:
    if edited.status == Status.SUPERSEDED:
        raise Conflict("stale_proposal", _("This proposal has been replaced. Edit the newer one."))
    if any(leg.is_live and not leg.is_unsent for leg in legs):
        raise Conflict("already_sent", _("This refund has been sent, so it can no longer be changed."))
    if not edited.is_live:
        raise Conflict("proposal_closed", _("This proposal is closed. Propose a new refund instead."))


def changes_words(current: Proposal, request: RefundRequest, justification: str) -> bool:
    has_new_note = bool(justification.strip()) and not _reads(current.justification, justification)
    return has_new_note or bool(request.deduction and not _reads(current.deduction_note, request.deduction.reason))


def kept_or_written(earlier: Note | None, text: str, *, customer_id: int) -> Note | None:
    """Words that an edit leaves alone stay the same note, and so keep their author."""
    return earlier if _reads(earlier, text) else optional_note(text, customer_id=customer_id)


def _reads(note: Note | None, text: str) -> bool:
    return note is not None and note.text == without_card_numbers(text.strip())


def writers(legs: list[Proposal], old: list[Proposal], actor: Actor) -> list[int]:
    earlier = {writer for each in old for writer in each.writers}
    only_lowers = (
        bool(old)
        and legs[0].total_minor < old[0].total_minor
        and (legs[0].reason, legs[0].is_store_credit) == (old[0].reason, old[0].is_store_credit)
        and legs[0].goods.is_within(old[0].goods)
        and {leg.payment_id for leg in legs} <= {leg.payment_id for leg in old}
    )
    # The notes, and what goes back on the shelf, are the approver's to change.
    if actor.kind == ActorKind.PERSON and (earlier or not (only_lowers or keeps_the_money(legs, old))):
        earlier.add(int(actor.id))
    return sorted(earlier)


def keeps_the_money(legs: list[Proposal], old: list[Proposal]) -> bool:
    return list(map(_money_of, legs)) == list(map(_money_of, old))


def _money_of(leg: Proposal) -> tuple[object, ...]:
    return (
        leg.payment_id,
        leg.is_store_credit,
        leg.amount_minor,
        leg.deduction_minor,
        leg.reason,
        leg.goods,
        leg.is_computed,
    )
