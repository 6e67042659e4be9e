"""Why the desk cannot be sure what an order's lines were worth. A supervisor is shown the sentence."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class Doubt(models.TextChoices):
    TAX = "tax", _("The shop’s data does not say how much of the tax each item and the shipping bore.")
    DISCOUNT = "discount", _("The shop’s data does not say which items the discount or voucher was for.")
    PART_PAID = "part_paid", _("Only part of this order was paid, and the shop’s data does not say which items.")
    UNEVEN = "uneven", _("In the shop’s data, the items and the shipping do not add up to the order’s total.")
    REPRICED = "repriced", _("Part of this order was refunded at other amounts than the shop’s data now gives.")
    OUTDATED = "outdated", _("The shop’s latest data has changes to this order that could not be applied.")
    PART_REFUNDED = "part_refunded", _("The shop has already refunded part of an item’s price.")
