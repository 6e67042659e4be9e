"""The journal that gives each movement of money a day, and the sign-offs that fix those days for good."""

import pgtrigger
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from ledger.db import triggers
from ledger.db.signed import AppendOnly
from ledger.models import Account, Entry, Note, Shop
from refunds.finance.statements.models import Row


class Figure(models.TextChoices):
    OURS = "ours", _("Refunded by the desk")
    ELSEWHERE = "elsewhere", _("Made elsewhere")
    RETURNED = "returned", _("Came back unpaid")
    OTHER_MEANS = "other_means", _("Paid by other means")
    STORE_CREDIT = "store_credit", _("Given as store credit")
    OTHER_TENDER = "other_tender", _("Refunded to other tenders")
    RECOVERED = "recovered", _("Recovered from customers")
    OPENING = "opening", _("Change in opening balances")
    IN_FLIGHT = "in_flight", _("In flight at the end")
    PROCESSOR = "processor", _("On the processor’s statements")


# What the processor should show too.
NET = (Figure.OURS, Figure.ELSEWHERE, Figure.RETURNED)


class Posting(models.Model):
    """One entry's part in one figure, or one row of a statement. Money that came back is negative."""

    shop = models.ForeignKey(Shop, models.PROTECT, related_name="+", db_index=False)
    account = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    entry = models.ForeignKey(Entry, models.PROTECT, null=True, related_name="+", db_index=False)
    row = models.ForeignKey(Row, models.PROTECT, null=True, related_name="+")
    figure = models.CharField(max_length=12, choices=Figure.choices)
    amount_minor = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    reference = models.CharField(max_length=200, blank=True)
    happened_at = models.DateTimeField()
    # The day on which it happened in the shop's zone or, if that was signed off already, the first open day.
    day = models.DateField()

    class Meta:
        indexes = [
            models.Index(fields=["shop", "day"], name="posting_by_day"),
            models.Index(fields=["account", "reference"], name="posting_by_reference"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["entry", "figure"], name="entry_is_posted_once"),
            models.CheckConstraint(
                condition=Q(entry=None, row__isnull=False) | Q(entry__isnull=False, row=None),
                name="posting_has_one_source",
            ),
        ]
        triggers = [
            *triggers.never_deleted(),
            triggers.fixed("shop_id", "entry_id", "row_id", "figure", "amount_minor", "currency", "happened_at"),
            pgtrigger.Trigger(
                name="signed_days_never_change",
                when=pgtrigger.Before,
                operation=pgtrigger.Insert | pgtrigger.Update,
                func=f"""
                    IF EXISTS (
                        SELECT FROM closing_signoff WHERE shop_id = NEW.shop_id AND last_day >= LEAST(NEW.day, OLD.day)
                    ) THEN {triggers.refuse("signed_days_never_change: that day has been signed off")} END IF;
                    RETURN NEW;
                """,
            ),
        ]


class Journal(models.Model):
    """Working state of a shop's postings. Without it, the next turn looks through them all."""

    shop = models.OneToOneField(Shop, models.PROTECT, primary_key=True, related_name="+")
    # The zone that the open days are in.
    time_zone = models.CharField(max_length=64)


class DayInFlight(models.Model):
    """The sum of a day's `IN_FLIGHT` postings. What is in flight adds up from the very beginning."""

    pk = models.CompositePrimaryKey("shop", "day", "account", "currency")
    shop = models.ForeignKey(Shop, models.PROTECT, related_name="+", db_index=False)
    day = models.DateField()
    account = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    currency = models.CharField(max_length=3)
    amount_minor = models.BigIntegerField()


class SignOff(AppendOnly):
    """Closes a shop's books through `last_day`. Its actor is whoever signed."""

    shop = models.ForeignKey(Shop, models.PROTECT, related_name="sign_offs", db_index=False)
    first_day = models.DateField()
    last_day = models.DateField()
    time_zone = models.CharField(max_length=64)
    # Exactly what was shown, for each account and currency.
    figures = models.JSONField()
    # By account id, the runs of days that statements covered, among the days that this closed.
    covered = models.JSONField()
    note = models.ForeignKey(Note, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta(AppendOnly.Meta):
        constraints = [models.UniqueConstraint(fields=["shop", "last_day"], name="day_is_signed_off_once")]
