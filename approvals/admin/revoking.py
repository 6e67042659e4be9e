"""Taking back what a person could do: their sign-ins, and the approvals that have not been sent."""

from django.db import transaction
from django.db.models import Q

from approvals.models import STOPPED_RECALL, WAITING, Member, Status, User
from approvals.policy import signatures
from approvals.proposals import lifecycle
from approvals.proposals.review import refresh_flags
from approvals.recalls import controls as recalls
from approvals.snapshots import lock_snapshot
from ledger.core.actors import WORKER, Actor
from ledger.core.states import State
from ledger.db import revisions


def end_sign_ins(user: User) -> None:
    """Every browser in which the person is signed in is refused at its next request."""
    with revisions.rewriting(user, actor=WORKER):
        user.sign_in_epoch += 1


def void_unsent_approvals(member: Member, *, actor: Actor, reason: str, explanation: str) -> None:
    """Call it after the change that ended their authority has committed. Until it has run, the guard refuses them."""
    recalls.withdraw_those_approved_by(member, actor=actor, reason=reason)
    standing = member.approvals.filter(voided_at=None, proposal__status__in=[*WAITING, Status.APPROVED])
    # The guard now refuses those, and their recall's worker withdraws them.
    standing = standing.exclude(proposal__recall__state__in=STOPPED_RECALL, proposal__supersedes=None)
    unsent = standing.filter(Q(proposal__operation__state=None) | Q(proposal__operation__state=State.RESERVED))
    for order_id, proposal_id in list(unsent.values_list("proposal__order_id", "proposal_id")):
        with transaction.atomic():
            snapshot = lock_snapshot(order_id)
            proposal = snapshot.get(proposal_id)
            theirs = [each for each in signatures.standing_approvals(proposal) if each.member_id == member.id]
            if not (theirs and proposal.is_unsent):
                continue
            signatures.void(theirs, actor=actor, reason=reason)
            if proposal.status == Status.APPROVED:
                lifecycle.send_back(snapshot, proposal, explanation=explanation, actor=actor)
            refresh_flags(snapshot)
