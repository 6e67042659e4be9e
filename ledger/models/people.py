"""Customers, and the erasable tables that keep names and free text out of the permanent record."""

from django.contrib.postgres.indexes import GinIndex, OpClass
from django.contrib.postgres.search import SearchVector
from django.db import models
from django.db.models.functions import Upper
from django.utils import timezone

from ledger.db.history import History
from ledger.models.shops import Shop


class Customer(models.Model):
    shop = models.ForeignKey(Shop, models.PROTECT, related_name="customers")
    # The shop's own id for the customer. A guest has none.
    external_id = models.CharField(max_length=200, blank=True)
    email = models.EmailField(blank=True)
    name = models.CharField(max_length=200, blank=True)
    locale = models.CharField(max_length=35, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    erased_at = models.DateTimeField(null=True)

    # History shows who changed a customer and when, but not the details, which must stay erasable.
    history = History(excluded_fields=["external_id", "email", "name", "locale"])

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["shop", "external_id"], condition=~models.Q(external_id=""), name="customer_id_is_unique"
            )
        ]
        indexes = [
            models.Index("shop", OpClass(Upper("email"), name="text_pattern_ops"), name="customer_by_email"),
            models.Index("shop", Upper("name"), name="customer_by_whole_name"),
            GinIndex(SearchVector("name", config="simple"), name="customer_by_name"),
        ]


class ErasureKey(models.Model):
    """Keys a shop's digests of erased names and imported orders. Signing keys are retired, and the digests stay."""

    shop = models.OneToOneField(Shop, models.PROTECT, related_name="+")
    encrypted_key = models.TextField()


class ErasedName(models.Model):
    """An HMAC of an erased customer's id or address. Without the encryption key, not even a guess can be tested."""

    customer = models.ForeignKey(Customer, models.PROTECT, related_name="erased_names", db_index=False)
    digest = models.CharField(max_length=64, db_index=True)


class Note(models.Model):
    """Someone's own words. Permanent rows point at a note, so that its text can be erased."""

    customer = models.ForeignKey(Customer, models.PROTECT, null=True, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
