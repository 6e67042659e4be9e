"""Refusing a statement that is plainly another account's."""

from collections import Counter
from collections.abc import Iterable, Sequence

from django.utils.translation import gettext as _

from ledger.errors import Conflict
from ledger.models import MANUAL, Account, Operation, Payment
from ledger.processors.registry import guarantees_of
from refunds.finance.statements.layouts.movement import Format, Movement
from refunds.finance.statements.locating import spellings
from refunds.finance.statements.models import KINDS_OF_NO_ORDER, Row


def refuse_other_layout(account: Account, found: Format) -> None:
    """A manual account may stand for any gateway."""
    if not account.is_manual and found.processor not in ("", account.processor):
        sentence = _("This is {title}, but the account “{account}” is with {processor}. Choose the file’s own account.")
        details = {"title": str(found.layout.title), "processor": str(guarantees_of(account).label)}
        raise Conflict("wrong_account", sentence, account=account.name, **details)


def refuse_other_references(account: Account, batches: Iterable[Sequence[Movement]]) -> None:
    """One row that belongs here is enough: the others are then listed, each with its account."""
    owners: Counter[int] = Counter()
    for movements in batches:
        owners.update(_owners(account, [each for each in movements if each.kind not in KINDS_OF_NO_ORDER]))
        if account.id in owners:
            return
    if owners:
        sentence = _(
            "This file’s payments are on the account “{other}”, and none is on “{account}”. Choose “{other}”, "
            "or first reverse an import that went there by mistake."
        )
        other = Account.objects.get(pk=owners.most_common(1)[0][0])
        raise Conflict("wrong_account", sentence, account=account.name, other=other.name)


def _owners(account: Account, movements: Sequence[Movement]) -> list[int]:
    payments = Payment.objects.filter(account__shop=account.shop_id)
    named = {name for each in movements for name in (*each.payment_references, each.order_reference)}
    # A manual payment that a row names is waiting to be linked, whichever account it is on.
    found = payments.filter(reference__in=named - {""}).values_list("account_id", "account__processor")
    owners = [account.id if processor == MANUAL else owner for owner, processor in found]
    borne = {each.borne_id for each in movements} - {None}
    owners += Operation.objects.filter(shop=account.shop_id, pk__in=borne).values_list("account_id", flat=True)
    numbers = {form for each in movements if not each.payment_references for form in spellings(each.order_reference)}
    owners += payments.filter(order__shop=account.shop_id, order__number__in=numbers).values_list("account", flat=True)
    # An account that is connected to the file's processor may take over from a manual one.
    if account.is_manual:
        keys = [each.key for each in movements if not each.key.startswith("plain:")]
        stored = Row.objects.filter(account__in=account.shop.accounts.all(), key__in=keys, is_reversed=False)
        if elsewhere := list(stored.values_list("account_id", flat=True)):
            return elsewhere
    return owners
