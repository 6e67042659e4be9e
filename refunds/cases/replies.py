"""What to tell the customer. Every word about money is rendered from the ledger when it is read (G8)."""

from collections.abc import Sequence
from uuid import UUID

from approvals.language.speaking import say
from approvals.models import Proposal, Status
from approvals.proposals import wording


def render(*, groups: Sequence[UUID], question: str, is_handed_over: bool) -> str:
    sentences = [wording.customer_message(legs) for legs in present_versions(groups)]
    sentences += [question, hand_over_sentence() if is_handed_over else ""]
    return " ".join(filter(None, sentences))


def render_dealt_with(*, groups: Sequence[UUID]) -> str:
    """For a hand-over that staff have since closed."""
    closing = say("Our team has dealt with your message. If anything is still open, please write to us again.")
    return f"{render(groups=groups, question='', is_handed_over=False)} {closing}".lstrip()


def hand_over_sentence() -> str:
    return say("I have passed this to a colleague, who will get back to you.")


def present_versions(groups: Sequence[UUID]) -> list[list[Proposal]]:
    """For each group, in the order given, the linked proposals that stand after any edits and reissues."""
    legs: dict[UUID, list[Proposal]] = {group: [] for group in groups}
    standing = Proposal.objects.filter(group__in=legs).exclude(status=Status.SUPERSEDED)
    related = ("order__shop", "order__customer", "payment", "operation__shop", "operation__account")
    # Django takes longer to build an ORDER BY over this many columns than Python takes to sort the few rows.
    for proposal in sorted(standing.select_related(*related), key=lambda each: each.leg):
        legs[proposal.group].append(proposal)
    return list(legs.values())
