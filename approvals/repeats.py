"""Telling that two requests are the same refund, across cases, agents and retries."""

from uuid import UUID

from django.utils.translation import gettext as _

from approvals.models import Proposal, Status
from approvals.records import Records
from ledger import claims, signing
from ledger.actors import ActorKind
from ledger.errors import Conflict
from ledger.money import format_money
from ledger.quotes import Wanted
from ledger.states import State


class AlreadyRefunded(Conflict):
    """`proposals` are the ones that were paid, from which a receipt can be given."""

    def __init__(self, proposals: list[Proposal]) -> None:
        amount = format_money(sum(each.amount_minor for each in proposals), proposals[0].currency)
        super().__init__("already_refunded", _("This was already refunded: {amount}."), amount=amount)
        self.proposals = proposals


def fingerprint(order_id: int, wanted: Wanted, *, return_ref: str | None = None) -> str:
    """The reason and the deduction are left out: changing either does not make it another refund."""
    what = {"lines": wanted.quantities, "shipping": wanted.shipping} if wanted.bare_minor is None else wanted.bare_minor
    return signing.digest([order_id, wanted.return_ref if return_ref is None else return_ref, what])


def find_repeat(records: Records, wanted: Wanted, *, ignoring_group: UUID | None = None) -> list[Proposal]:
    """The open or in-flight proposals that this request repeats. Raises `AlreadyRefunded` once they are paid."""
    groups = [
        each.group
        for each in reversed(records.proposals)
        if each.group != ignoring_group and _matches(records, each, wanted)
    ]
    return current_or_paid(records, list(dict.fromkeys(groups)))


def current_or_paid(records: Records, groups: list[UUID]) -> list[Proposal]:
    if not groups:
        return []
    for group in groups:
        legs = records.legs(group)
        if any(leg.is_live and not _is_paid(leg) for leg in legs):
            return legs
    paid_anyway = set(claims.paid_anyway(records.order).values_list("id", flat=True))
    for group in groups:
        versions = (each for each in records.proposals if each.group == group)
        if paid := [each for each in versions if _is_paid(each) or each.operation_id in paid_anyway]:
            raise AlreadyRefunded(paid)
    return []


def _is_paid(proposal: Proposal) -> bool:
    return proposal.refund is not None and proposal.refund.state == State.SUCCEEDED


def _matches(records: Records, proposal: Proposal, wanted: Wanted) -> bool:
    # A request that names no return may be about any, so leaving the reference out gains nothing.
    return_ref = wanted.return_ref or proposal.goods.return_ref
    if proposal.fingerprint != fingerprint(records.order.id, wanted, return_ref=return_ref):
        return False
    if proposal.status != Status.SUPERSEDED:
        return True
    # Staff changed the amount. An agent that asks again for the original is asking for that same refund.
    return any(
        leg.author_kind == ActorKind.PERSON
        and not (leg.is_computed and proposal.is_computed and not leg.goods.overlaps(proposal.goods))
        for leg in records.legs(proposal.group)
    )
