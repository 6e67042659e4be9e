"""The cases that need a person: handed over, or still without an answer."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.language.speaking import LANGUAGES
from approvals.models import APPROVERS, Member, Proposal
from approvals.policy.authority import require
from ledger.books.outbox import announce
from ledger.core.actors import Actor
from ledger.db import history
from ledger.errors import Conflict, Invalid, NotFound
from ledger.models import Customer, Note, Order, Shop
from refunds.cases import intake
from refunds.cases.lookup import customers_proposal, find_case, latest_message, lock_case, refuse_if_erased, tell_of
from refunds.cases.models import Case, CaseOutcome, Remark

_OUT_OF_THE_INBOX = {"waiting_since": None, "handed_over_at": None, "due_at": None}


def inbox(shop: Shop) -> QuerySet[Case]:
    """Longest waiting first. Those with `handed_over_at` were handed over."""
    return shop.cases.filter(waiting_since__isnull=False).order_by("waiting_since", "id")


@transaction.atomic
def mark_dealt_with(*, case_id: UUID, member: Member, seen_message_id: int | None = None) -> Case:
    """`seen_message_id` is the last message that the member was shown: by default, the case's latest."""
    case = _lock(case_id, member)
    if _has_unseen_message(case, seen_message_id):
        sentence = _("The customer has written again since you opened this. It is still in the inbox.")
        raise Conflict("newer_message", sentence)
    take_out(case, actor=member.actor, reason="Dealt with")
    return case


def take_out(case: Case, *, actor: Actor, reason: str) -> None:
    """The caller holds the case's lock."""
    outcome = case.outcome or CaseOutcome.ANSWERED
    if history.change(case, actor=actor, reason=reason, outcome=outcome, **_OUT_OF_THE_INBOX):
        tell_of(case, "dealt_with")


def put_in(case: Case, *, actor: Actor, reason: str) -> None:
    """The caller holds the case's lock."""
    if not case.customer.erased_at:
        history.change(case, actor=actor, reason=reason, waiting_since=case.waiting_since or timezone.now())


@transaction.atomic
def write_reply(*, case_id: UUID, member: Member, reply_id: UUID, text: str, seen_message_id: int) -> Remark:
    """Whatever connects the case to its customer sends it. A `reply_id` that is known adds nothing."""
    case = _lock(case_id, member)
    if earlier := case.remarks.filter(pk=reply_id).first():
        return earlier
    intake.hold_off_erasure(case.customer_id)
    if _has_unseen_message(case, seen_message_id):
        raise Conflict("newer_message", _("The customer has written again. Read that first. Nothing was sent."))
    author = {"author_kind": member.actor.kind, "author_id": member.actor.id}
    reply = case.remarks.create(id=reply_id, kind=Remark.Kind.REPLY, text=intake.clean(text), **author)
    case.outcome = case.outcome or CaseOutcome.ANSWERED
    case.waiting_since = case.handed_over_at = case.due_at = None
    history.save(case, actor=member.actor, reason="Replied")
    announce("case.replied", shop_id=case.shop_id, subject_id=reply.id)
    return reply


@transaction.atomic
def attach(*, case_id: UUID, member: Member, customer_id: int) -> Case:
    """Say whose an unmatched case is. Agents then see that customer's orders, and it awaits a new outcome."""
    case = _lock(case_id, member)
    if case.customer_id == customer_id and not case.is_unmatched:
        return case
    if not case.is_unmatched:
        raise Conflict("already_attached", _("This case has its customer, and cannot go to another."))
    if not Order.objects.filter(shop=case.shop_id, customer=customer_id).exists():
        raise NotFound("customer_not_found", _("This shop has no order from that customer."))
    stand_in = case.customer
    for each in (stand_in.id, customer_id):
        intake.hold_off_erasure(each)
    # So that erasing the customer reaches all that was written before.
    Note.objects.filter(customer=stand_in).update(customer=customer_id)
    history.change(stand_in, actor=member.actor, reason="Attached to a customer", name="", locale="")
    history.change(
        case,
        actor=member.actor,
        reason="Attached to a customer",
        customer=Customer.objects.get(pk=customer_id),
        is_unmatched=None,
        last_message_at=timezone.now(),  # It may have waited for longer than a case stays open to agents.
        waiting_since=case.waiting_since or timezone.now(),
        handed_over_at=None,
        outcome="",
    )
    tell_of(case, "attached")
    return case


@transaction.atomic
def set_language(*, case_id: UUID, member: Member, language: str) -> None:
    customer = Customer.objects.select_for_update(no_key=True).get(pk=_lock(case_id, member).customer_id)
    refuse_if_erased(customer)
    if language not in LANGUAGES:
        raise Invalid("unknown_language", _("Choose one of the languages that are listed."))
    history.change(customer, actor=member.actor, reason="Language set", locale=language)


@transaction.atomic
def link_proposal(*, case_id: UUID, proposal: Proposal, member: Member, seen_message_id: int | None = None) -> None:
    """Staff answered the case with a refund of their own. Call it after `propose` has committed.

    If the customer has written since `seen_message_id`, the refund is linked and that message still awaits its answer.
    """
    case = _lock(case_id, member)
    case.proposals.add(customers_proposal(case, proposal.id))
    if _has_unseen_message(case, seen_message_id):
        return
    history.change(
        case,
        actor=member.actor,
        reason="Proposal linked",
        outcome=CaseOutcome.PROPOSED,
        question=None,
        reply_groups=list(dict.fromkeys([*case.reply_groups, proposal.group])),
        **_OUT_OF_THE_INBOX,
    )
    tell_of(case, "proposed")


def _lock(case_id: UUID, member: Member) -> Case:
    return lock_case(find_case(require(member, *APPROVERS).shop, case_id))


def _has_unseen_message(case: Case, seen_message_id: int | None) -> bool:
    return seen_message_id is not None and latest_message(case).id != seen_message_id
