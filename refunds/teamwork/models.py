"""What colleagues keep beside a proposal or a case. No agent, customer or guard reads any of it."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils import timezone

from approvals.models import Member
from ledger.db.history import History
from ledger.models import Note, Order, Shop
from refunds.cases.models import Case

_ONE_SUBJECT = Q(case__isnull=False, group=None, order=None) | Q(case=None, group__isnull=False, order__isnull=False)


class OnASubject(models.Model):
    """About a case, or about a proposal's group, so that it follows edits and reissues."""

    shop = models.ForeignKey(Shop, models.PROTECT, related_name="+", db_index=False)
    case = models.ForeignKey(Case, models.PROTECT, null=True, related_name="+")
    group = models.UUIDField(null=True, db_index=True)
    order = models.ForeignKey(Order, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        abstract = True


class Handling(OnASubject):
    """Who has it, and whether it is snoozed."""

    owner = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    snoozed_until = models.DateTimeField(null=True)
    # The snooze holds only while the subject's count of changes is still this. See `snoozes`.
    snoozed_at_change = models.BigIntegerField(null=True)

    history = History(excluded_fields=["snoozed_at_change"])

    class Meta:
        indexes = [
            models.Index(fields=["shop", "snoozed_until"], condition=Q(snoozed_until__isnull=False), name="snoozed")
        ]
        constraints = [
            models.CheckConstraint(condition=_ONE_SUBJECT, name="handling_has_one_subject"),
            models.UniqueConstraint(fields=["case"], name="one_handling_per_case"),
            models.UniqueConstraint(fields=["group"], name="one_handling_per_group"),
        ]


class InternalNote(OnASubject):
    author = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    note = models.ForeignKey(Note, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)

    history = History(excluded_fields=["author", "created_at"])

    class Meta:
        constraints = [models.CheckConstraint(condition=_ONE_SUBJECT, name="internal_note_has_one_subject")]


class SavedReply(models.Model):
    shop = models.ForeignKey(Shop, models.PROTECT, related_name="saved_replies", db_index=False)
    title = models.CharField(max_length=80)
    text = models.TextField()

    # The text may have been pasted from a real reply, and must be able to go for good.
    history = History(excluded_fields=["text"])

    class Meta:
        ordering = [Lower("title")]
        constraints = [models.UniqueConstraint("shop", Lower("title"), name="saved_reply_title_is_unique")]
