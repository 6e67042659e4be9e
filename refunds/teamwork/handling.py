"""Taking, assigning, snoozing and writing a note. An owner is a courtesy: anyone may still decide."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import APPROVERS, WAITING, Member, Proposal
from approvals.policy.authority import require
from ledger.books.notes import write_note
from ledger.db import history, locks
from ledger.errors import Conflict, Invalid, NotFound
from refunds.cases.intake import hold_off_erasure
from refunds.cases.lookup import lock_case
from refunds.cases.models import Case
from refunds.teamwork import snoozes
from refunds.teamwork.models import Handling, InternalNote

Subject = Proposal | Case

LONGEST_SNOOZE = timedelta(days=30)
MAX_NOTES = 100


def possible_owners(shop_id: int) -> QuerySet[Member]:
    return Member.objects.filter(shop=shop_id, roles__overlap=APPROVERS, user__is_active=True)


def owned() -> QuerySet[Handling]:
    """What belonged to someone who can no longer decide is nobody's."""
    return Handling.objects.filter(owner__roles__overlap=APPROVERS, owner__user__is_active=True)


@transaction.atomic
def assign(*, subject: Subject, member: Member, owner_id: int | None, seen_owner_id: int | None) -> Member | None:
    """`seen_owner_id` is whom the page showed, so that of two who take it at once, the second is told."""
    handling = _lock(subject, member)
    owner = possible_owners(member.shop_id).filter(pk=owner_id).select_related("user").first() if owner_id else None
    if owner_id and owner is None:
        raise Invalid("not_an_approver", _("Choose one of this shop’s staff or supervisors."))
    present = handling.owner if handling.owner and handling.owner.has_role(*APPROVERS) else None
    if present and present.id not in (seen_owner_id, owner_id):
        raise Conflict("owner_changed", _("{name} has it now, so nothing was changed."), name=str(present.user))
    if owner or handling.pk:
        reason = "Unassigned" if owner is None else "Taken" if owner == member else "Assigned"
        history.change(handling, actor=member.actor, reason=reason, owner=owner)
    return owner


@transaction.atomic
def snooze(*, subject: Subject, member: Member, until: datetime, seen_changes: int) -> None:
    """`seen_changes` is the count as of the page they saw, so that nothing unread is put out of sight."""
    handling, now = _lock(subject, member), timezone.now()
    if not now < until <= now + LONGEST_SNOOZE:
        raise Invalid("invalid_time", _("Choose a time within the next {days} days."), days=LONGEST_SNOOZE.days)
    waiting: QuerySet[Any]
    if isinstance(subject, Case):
        waiting = Case.objects.filter(pk=subject.pk, waiting_since__isnull=False)
        changes = waiting.values_list(snoozes.changes_to_the_case(), flat=True).first()
    else:
        waiting = Proposal.objects.filter(group=subject.group, status__in=WAITING)
        changes = waiting.values_list(snoozes.changes_to_the_proposal(), flat=True).first()
    if changes is None:
        raise Conflict("not_waiting", _("This no longer waits for anyone, so there is nothing to snooze."))
    if changes != seen_changes:
        raise Conflict("changed", _("The customer has written, or something has changed. Look again, then snooze it."))
    history.change(handling, actor=member.actor, reason="Snoozed", snoozed_until=until, snoozed_at_change=changes)


@transaction.atomic
def wake(*, subject: Subject, member: Member) -> None:
    if (handling := _lock(subject, member)).pk:
        history.change(handling, actor=member.actor, reason="Brought back", snoozed_until=None, snoozed_at_change=None)


@transaction.atomic
def add_note(*, subject: Subject, member: Member, text: str) -> InternalNote:
    _lock(subject, member)
    # Under its lock, a case cannot be attached to a customer whose erasure would then miss the note.
    customer_id = lock_case(subject).customer_id if isinstance(subject, Case) else subject.order.customer_id
    hold_off_erasure(customer_id)
    if InternalNote.objects.filter(**_columns(subject)).count() >= MAX_NOTES:
        raise Conflict("too_many_notes", _("This has {limit} notes, and can take no more."), limit=MAX_NOTES)
    note = InternalNote(**_columns(subject), author=member, note=write_note(text, customer_id=customer_id))
    return history.save(note, actor=member.actor, reason="Note added")


def _lock(subject: Subject, member: Member) -> Handling:
    """Unsaved, if nobody has touched the subject yet."""
    if require(member, *APPROVERS).shop_id != subject.shop_id:
        raise NotFound("not_found", _("There is no such proposal or case here."))
    locks.lock_name(f"handling:{subject.id if isinstance(subject, Case) else subject.group}")
    return Handling.objects.filter(**_columns(subject)).first() or Handling(**_columns(subject))


def _columns(subject: Subject) -> dict[str, Any]:
    if isinstance(subject, Case):
        return {"shop_id": subject.shop_id, "case_id": subject.id}
    return {"shop_id": subject.shop_id, "group": subject.group, "order_id": subject.order_id}
