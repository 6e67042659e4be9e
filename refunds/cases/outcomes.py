"""Recording what a message came to. No function here takes words about money: they come from the ledger."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Proposal
from ledger.books.notes import optional_note, write_note
from ledger.core.actors import Actor
from ledger.core.timings import pace
from ledger.db import history
from ledger.db.due_work import enqueue
from ledger.errors import Invalid
from refunds.cases.lookup import customers_proposal, latest_message, lock_case, tell_of
from refunds.cases.models import Case, CaseOutcome, Message, ToolCall


@transaction.atomic
def conclude_proposed(*, case: Case, message: Message, proposal: Proposal, actor: Actor) -> None:
    case = lock_case(case)
    case.proposals.add(customers_proposal(case, proposal.id))
    _conclude(case, message, CaseOutcome.PROPOSED, actor, groups=[proposal.group])


@transaction.atomic
def conclude_answered(*, case: Case, message: Message, proposal_ids: Sequence[UUID], actor: Actor) -> None:
    """The reply will say how these refunds stand."""
    if not proposal_ids:
        raise Invalid("nothing_to_answer", _("Name the refunds that the answer is about."))
    case = lock_case(case)
    groups = [customers_proposal(case, each).group for each in proposal_ids]
    _conclude(case, message, CaseOutcome.ANSWERED, actor, groups=groups)


@transaction.atomic
def conclude_asked(*, case: Case, message: Message, question: str, actor: Actor) -> None:
    """The question reaches the customer word for word, so it must not be a model's unchecked text."""
    case = lock_case(case)
    _conclude(case, message, CaseOutcome.ASKED, actor, question=write_note(question, customer_id=case.customer_id))


@transaction.atomic
def record_reply(*, case: Case, message: Message, outcome: CaseOutcome, actor: Actor) -> Case:
    """The agent has written to the customer by its own means, so the desk has nothing to say."""
    case = lock_case(case)
    _conclude(case, message, outcome, actor)
    return case


@transaction.atomic
def hand_over(*, case: Case, why: str, actor: Actor) -> Case:
    case, now = lock_case(case), timezone.now()
    history.change(
        case,
        actor=actor,
        reason="Handed over",
        outcome=CaseOutcome.HANDED_OVER,
        waiting_since=case.waiting_since or now,
        handed_over_at=case.handed_over_at or now,
        hand_over_note=optional_note(why, customer_id=case.customer_id) or case.hand_over_note,
    )
    _tell_of_outcome(case)
    return case


@transaction.atomic
def finish_drafting(*, case: Case, message: Message) -> None:
    """The built-in drafter is done with this message. If a newer one came meanwhile, that is drafted next."""
    case = lock_case(case)
    again = case.is_drafting and latest_message(case) != message
    Case.objects.filter(pk=case.pk).update(due_at=timezone.now() + pace().lost_task if again else None)
    if again:
        enqueue("agent.draft", str(case.id))
    elif case.outcome:
        tell_of(case, case.outcome)


def _conclude(
    case: Case, message: Message, outcome: CaseOutcome, actor: Actor, *, groups: Sequence[UUID] = (), **values: Any
) -> None:
    if latest_message(case) != message or _read_only_earlier_messages(actor, message):
        return  # The customer has written since, and that message still awaits its answer.
    if case.outcome:
        outcome = max(outcome, CaseOutcome(case.outcome), key=list(CaseOutcome).index)
    is_news = history.change(
        case,
        actor=actor,
        reason="Outcome set",
        outcome=outcome,
        reply_groups=list(dict.fromkeys([*case.reply_groups, *groups])),
        waiting_since=case.waiting_since if case.handed_over_at else None,
        **values,
    )
    if is_news:
        _tell_of_outcome(case)


def _tell_of_outcome(case: Case) -> None:
    """A built-in draft may take several steps, and is told of once it is finished."""
    if not case.is_drafting:
        tell_of(case, case.outcome)


def _read_only_earlier_messages(agent: Actor, message: Message) -> bool:
    """An agent that never reads the case is given its messages some other way, and is taken to have the latest."""
    reads = ToolCall.objects.filter(run__case_id=message.case_id, tool="get_case", **agent.columns())
    return reads.exists() and not reads.filter(message=message).exists()
