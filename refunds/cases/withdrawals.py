"""A withdrawn refund leaves its customer without an answer, so its case goes back to the inbox.

This follows the ledger's events: a withdrawal holds its order's lock, and a case's must be taken before that.
"""

from collections.abc import Sequence

from approvals.models import Proposal, Status
from ledger.core.actors import WORKER, ActorKind
from ledger.models import Event
from refunds.cases import inbox, lookup
from refunds.cases.models import Case
from refunds.cases.standing import Standing, parts_of


def bring_back_cases(events: Sequence[Event]) -> None:
    """Only the inbox changes. The outcome and the reply stay, so this sends the customer nothing."""
    ids = [each.subject_id for each in events if each.name == "proposal.withdrawn"]
    # An agent withdraws only within a case, at its customer's word, and that is the answer to it.
    by_agents = Proposal.history.filter(id__in=ids, status=Status.WITHDRAWN, actor_kind=ActorKind.AGENT)
    withdrawn = Proposal.objects.filter(id__in=ids).exclude(id__in=by_agents.values("id"))
    about = [(case, leg) for leg in withdrawn for case in lookup.cases_of(leg) or lookup.cases_about([leg.group])]
    for found, leg in sorted(about, key=lambda pair: pair[0].id):
        case = lookup.lock_case(found)
        if _is_unanswered(case, leg):
            inbox.put_in(case, actor=WORKER, reason="Its refund was withdrawn")


def _is_unanswered(case: Case, leg: Proposal) -> bool:
    """The event may be read late, after someone has replied or proposed another."""
    seen_to = case.history.filter(history_date__gt=leg.decided_at, actor_kind=ActorKind.PERSON, waiting_since=None)
    return parts_of([case])[0].get(leg) == Standing.REFUND_WITHDRAWN and not seen_to.exists()
