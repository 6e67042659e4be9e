"""How a case stands now. Its outcome says only what a message first came to, so this is read from the ledger."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from uuid import UUID

from django.db import models
from django.utils.translation import gettext_lazy as _

from approvals.models import WAITING, Proposal, Status
from ledger.core.actors import ActorKind
from refunds.cases.models import Case, CaseOutcome


class Standing(models.TextChoices):
    NO_CUSTOMER = "no_customer", _("No customer yet")
    HANDED_OVER = "handed_over", _("Handed over")
    DRAFTING = "drafting", _("Being drafted")
    NEEDS_ANSWER = "needs_answer", _("Needs an answer")
    NEEDS_REPLY = "needs_reply", _("Needs a reply")
    ASKED = "asked", _("Asked the customer")
    ANSWERED = "answered", _("Answered")
    REFUND_PROPOSED = "refund_proposed", _("Refund proposed")
    REFUND_UNDER_WAY = "refund_under_way", _("Refund under way")
    REFUND_FAILED = "refund_failed", _("Refund failed")
    REFUNDED = "refunded", _("Refunded")
    PARTLY_REFUNDED = "partly_refunded", _("Partly refunded")
    REFUND_REJECTED = "refund_rejected", _("Refund rejected")
    REFUND_WITHDRAWN = "refund_withdrawn", _("Refund withdrawn")
    DEALT_WITH = "dealt_with", _("Dealt with")


# The present parts of a case's refunds, and what each has come to.
Parts = dict[Proposal, Standing]


def standing_of(case: Case) -> Standing:
    return standings_of([case])[0]


def standings_of(cases: Sequence[Case]) -> list[Standing]:
    """In three queries, however many they are."""
    # Staff who close a case that had no outcome give it the same one.
    answers = Case.history.filter(id__in=[each.id for each in cases], outcome=CaseOutcome.ANSWERED)
    by_agents = set(answers.filter(actor_kind=ActorKind.AGENT).values_list("id", "last_message_at"))
    return [
        _of_case(case, parts, agent_answered=(case.id, case.last_message_at) in by_agents)
        for case, parts in zip(cases, parts_of(cases), strict=True)
    ]


def parts_of(cases: Sequence[Case]) -> list[Parts]:
    """For each case, the refunds that its reply speaks of, and those of its own that were open at its last message."""
    groups = {case.id: set(case.reply_groups) for case in cases}
    links = Case.proposals.through.objects.filter(case__in=list(groups))
    for case_id, group in links.values_list("case_id", "proposal__group"):
        groups[case_id].add(group)
    by_group = _parts_by_group(set().union(*groups.values()))
    return [
        _still_telling({leg: state for group in groups[case.id] for leg, state in by_group[group].items()}, case)
        for case in cases
    ]


def _parts_by_group(groups: Collection[UUID]) -> dict[UUID, Parts]:
    versions = list(Proposal.objects.filter(group__in=groups).select_related("operation"))
    # A try that seemed to fail may be paid after it was replaced.
    paid = {(each.group, each.payment_id) for each in versions if each.is_paid}
    by_group: dict[UUID, Parts] = defaultdict(dict)
    for leg in (each for each in versions if each.status != Status.SUPERSEDED):
        by_group[leg.group][leg] = Standing.REFUNDED if (leg.group, leg.payment_id) in paid else _of_unpaid(leg)
    return by_group


def _of_unpaid(leg: Proposal) -> Standing:
    if leg.status in WAITING:
        return Standing.REFUND_PROPOSED
    if leg.status == Status.APPROVED:
        return Standing.REFUND_UNDER_WAY if leg.is_live else Standing.REFUND_FAILED
    return Standing.REFUND_REJECTED if leg.status == Status.REJECTED else Standing.REFUND_WITHDRAWN


def _still_telling(parts: Parts, case: Case) -> Parts:
    def is_past(leg: Proposal) -> bool:
        if leg.decided_at is None or parts[leg] in (Standing.REFUND_PROPOSED, Standing.REFUND_UNDER_WAY):
            return False
        was_turned_down = parts[leg] in (Standing.REFUND_REJECTED, Standing.REFUND_WITHDRAWN)
        if was_turned_down and any(each.requested_at > leg.decided_at for each in parts):
            return True  # Another was proposed in its place.
        return leg.group not in case.reply_groups and leg.decided_at < case.last_message_at

    return {leg: state for leg, state in parts.items() if not is_past(leg)}


def _of_case(case: Case, parts: Parts, *, agent_answered: bool) -> Standing:
    if case.is_unmatched and case.waiting_since:
        return Standing.NO_CUSTOMER
    if case.handed_over_at:
        return Standing.HANDED_OVER
    if case.is_drafting:
        return Standing.DRAFTING
    if case.waiting_since and not case.outcome:
        return Standing.NEEDS_ANSWER
    if case.waiting_since:
        return Standing.REFUND_WITHDRAWN if Standing.REFUND_WITHDRAWN in parts.values() else Standing.NEEDS_REPLY
    if case.outcome == CaseOutcome.ASKED:
        return Standing.ASKED
    if parts:
        return _together(parts.values())
    return Standing.ANSWERED if agent_answered and case.outcome == CaseOutcome.ANSWERED else Standing.DEALT_WITH


def _together(states: Iterable[Standing]) -> Standing:
    """Whatever is unfinished comes first, so that a case never looks paid while some of it is not."""
    found = set(states)
    for unfinished in (Standing.REFUND_FAILED, Standing.REFUND_PROPOSED, Standing.REFUND_UNDER_WAY):
        if unfinished in found:
            return unfinished
    if Standing.REFUNDED in found:
        return Standing.REFUNDED if len(found) == 1 else Standing.PARTLY_REFUNDED
    return Standing.REFUND_REJECTED if Standing.REFUND_REJECTED in found else Standing.REFUND_WITHDRAWN
