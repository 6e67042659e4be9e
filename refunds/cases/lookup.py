"""Finding a case, and what belongs to it."""

from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from approvals.models import Proposal
from approvals.snapshots import no_such_proposal
from ledger.books.outbox import announce
from ledger.db.unique import one_or_none
from ledger.errors import Conflict, NotFound
from ledger.models import Customer, Shop
from refunds.cases import replies
from refunds.cases.models import Case, Message, ToolCall

# A case id that leaks from an old transcript should open nothing.
QUIET_SPELL = timedelta(days=7)


def find_case(shop: Shop, case_id: UUID) -> Case:
    case = one_or_none(shop.cases.filter(pk=case_id))
    if case is None:
        raise no_such_case()
    return case


def no_such_case() -> NotFound:
    return NotFound("case_not_found", _("There is no such case here."))


def lock_case(case: Case) -> Case:
    """The case as it is now. Take this lock before any of the ledger's, never after."""
    return Case.objects.select_for_update(no_key=True, of=["self"]).select_related("shop", "customer").get(pk=case.pk)


def tell_of(case: Case, change: str) -> None:
    announce(f"case.{change}", shop_id=case.shop_id, subject_id=case.id)


def case_url(case: Case) -> str:
    return f"{settings.PUBLIC_URL}/cases/{case.id}/"


def refuse_if_erased(customer: Customer) -> None:
    if customer.erased_at:
        raise Conflict("customer_erased", _("This customer has been erased, and their cases are closed."))


def closes_to_agents_at(case: Case) -> datetime:
    return case.last_message_at + QUIET_SPELL


def latest_message(case: Case) -> Message:
    return case.messages.latest("id")


def customers_proposal(case: Case, proposal_id: UUID) -> Proposal:
    """Any of this customer's, since they may write in a new case about an earlier refund."""
    proposal = one_or_none(Proposal.objects.filter(pk=proposal_id, order__customer_id=case.customer_id))
    if proposal is None:
        raise no_such_proposal()
    return proposal


def proposals_of(case: Case) -> list[list[Proposal]]:
    """The present version of each refund that was asked for in this case, oldest first."""
    return replies.present_versions(list(case.proposals.order_by("requested_at").values_list("group", flat=True)))


def groups_of(case: Case) -> list[UUID]:
    """The refunds that were asked for in the case, and any others that its reply speaks of."""
    asked_for = case.proposals.order_by("requested_at").values_list("group", flat=True)
    return list(dict.fromkeys([*asked_for, *case.reply_groups]))


def refunds_in_question(case: Case) -> list[Proposal]:
    """Every part of the refunds that the reply speaks of or, if it speaks of none, of those asked for in the case."""
    return [leg for legs in replies.present_versions(case.reply_groups) or proposals_of(case) for leg in legs]


def cases_about(groups: Collection[UUID]) -> QuerySet[Case]:
    asked_in = Case.proposals.through.objects.filter(proposal__group__in=groups).values("case_id")
    customers = Proposal.objects.filter(group__in=groups).values("order__customer_id")
    return Case.objects.filter(Q(id__in=asked_in) | Q(reply_groups__overlap=list(groups)), customer__in=customers)


def cases_of(proposal: Proposal) -> QuerySet[Case]:
    """The cases in which any version of this refund was asked for, oldest first."""
    return Case.objects.filter(proposals__group=proposal.group).distinct().order_by("created_at")


def tool_calls_of(case: Case) -> QuerySet[ToolCall]:
    return ToolCall.objects.filter(run__case=case).select_related("run", "arguments", "justification", "result__body")


def reply_for_the_sender(case: Case) -> str:
    """A helpdesk sends this to whoever wrote, and an order's details go only to the order's own address."""
    return "" if case.is_from_another_address else case.reply
