"""What the shop's staff and the desk's are told about a refund's place in the shop's books."""

from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _

from ledger.core.money import format_money
from ledger.models import Event, Operation, Order
from ledger.orders.sources import facts_of
from ledger.processors.registry import guarantees_of
from ledger.processors.shop_books import SHOP_PROBLEMS, marker
from refunds.orders.write_back import judging
from refunds.orders.write_back.models import NEEDS_A_PERSON, Standing, WriteBack


@dataclass(frozen=True)
class InTheShop:
    """For a refund's page."""

    shop: str
    standing: Standing
    sentences: list[str]
    checked_at: datetime | None
    # The desk is about to look, or to post.
    is_under_way: bool

    @property
    def needs_a_person(self) -> bool:
        return self.standing in NEEDS_A_PERSON


def in_the_shop(operation: Operation, order: Order) -> InTheShop | None:
    """None unless the order is read from a shop that keeps books of what is paid elsewhere."""
    facts = facts_of(order)
    if operation.is_store_credit or not (order.source and facts and facts.books):
        return None
    shop = guarantees_of(order.source).label
    write_back = WriteBack.objects.filter(operation=operation).first()
    if write_back and write_back.checked_at:
        standing = Standing(write_back.standing)
        is_under_way = standing == Standing.TO_RECORD and not write_back.problem
        return InTheShop(shop, standing, _sentences(write_back), write_back.checked_at, is_under_way)
    is_coming = bool(write_back) or Event.objects.filter(subject_id=str(operation.id), due_at__isnull=False).exists()
    judgement = judging.judge(WriteBack(operation=operation), order)
    standing, sentence = judgement.standing, _on_its_page(operation, judgement.standing, judgement.rows)
    if not (judgement.rows or is_coming or standing in (Standing.RECORDED, Standing.ABSENT)):
        standing, sentence = Standing.ABSENT, _("The desk knows of no row for it, and has not told the shop of it.")
    return InTheShop(shop, standing, [sentence], judgement.as_of, is_coming)


def what_stands(standing: str, rows: list[str]) -> str:
    sentences: dict[str, str] = {
        Standing.TO_RECORD: _("The desk is recording it in the shop. Don’t refund or record it there."),
        Standing.AWAITED: _("The desk is waiting for the shop’s own record of it. Don’t refund it there."),
        Standing.RECORDED: _("The shop has it as refund {rows}.") if rows else _("The shop has it."),
        Standing.ABSENT: _("The shop does not show it, as is right for a refund that is not paid."),
        Standing.MISSING: _("The shop does not show this refund."),
        Standing.DOUBLED: _("The shop shows this one refund more than once, as {rows}."),
        Standing.WRONG: _("The shop shows this refund at another amount, as {rows}."),
        Standing.UNSURE: _("The shop has refund {rows} for the same amount, and nothing says whether it is this one."),
        Standing.STALE: _("This refund did not reach the customer, and the shop still shows it as {rows}."),
        Standing.BLOCKED: _("The desk has not been able to bring the shop’s books up to date."),
    }
    return sentences[standing].format(rows=_numbered(rows))


def why_stopped(problem: str) -> str:
    if not problem:
        return ""
    cause = SHOP_PROBLEMS.get(problem) or _("The shop gave no usable answer ({code}).").format(code=problem)
    return f"{cause} {_('The desk keeps trying.')}"


def steps(standing: str, rows: list[str], operation: Operation, order: Order) -> list[str]:
    """For the task. None of them can pay."""
    delete = _("On order {order} in the shop, point at refund {rows} and press its ×. That recalls no money.")
    set_back = _("If the order’s status is Refunded and some of it is not, set the status back.")
    closes = _("This closes by itself once the shop is right.")
    record = [
        _("Open order {order} in the shop, and press Refund."),
        *([_("Enter these: {items}.")] if _items(operation, order) else []),
        *([_about_the_stock(operation)] if operation.goods.quantities() else []),
        _("Make the refund amount {amount}, and give this as the reason: {marker}"),
        _("Press “Refund manually”. The other button, which names the gateway, would pay the customer again."),
        closes,
    ]
    wait = _(
        "Don’t record it again yet, since the desk or the shop’s plugin may. "
        "If neither does, a task says how to record {amount}."
    )
    said: dict[str, list[str]] = {
        Standing.MISSING: record,
        Standing.DOUBLED: [delete, _("Keep refund {first}."), set_back, closes],
        Standing.WRONG: [delete, set_back, *(record if operation.account.is_manual else [wait])],
        Standing.STALE: [delete, set_back, closes],
        Standing.UNSURE: [
            _("Open order {order} in the shop, and find out who made refund {rows}, and why."),
            _("If it records this refund, choose “Same refund” on the order’s page here."),
            _("If it is another, choose “Different refunds” there. The desk goes on with this one within an hour."),
        ],
        Standing.BLOCKED: [
            _("Have an admin choose “Check the key” on the shop’s account, under Settings, and do as it says."),
            _("Don’t record the refund by hand meanwhile, or the shop may come to show it twice."),
            closes,
        ],
    }
    values = {
        "order": order.number,
        "amount": format_money(operation.paid_minor, operation.currency),
        "items": _items(operation, order),
        "marker": marker(operation.id),
        "first": _numbered(rows[:1]),
        "rows": _numbered(rows[1:] if standing == Standing.DOUBLED else rows),
    }
    return [each.format(**values) for each in said[standing]]


def note(operation: Operation, order: Order) -> str:
    paid = _("{amount} has been refunded at {processor}. Don’t refund it here.").format(
        amount=format_money(operation.paid_minor, operation.currency), processor=guarantees_of(operation.account).label
    )
    items = _items(operation, order)
    what = _("It is for: {items}. The stock is not changed.").format(items=items) if items else ""
    return " ".join(filter(None, [paid, what, marker(operation.id)]))


def _sentences(write_back: WriteBack) -> list[str]:
    sentences = [
        _on_its_page(write_back.operation, write_back.standing, write_back.rows),
        why_stopped(write_back.problem),
    ]
    if write_back.may_have_restocked and write_back.operation.terms["in_shop"]["restocks"]:
        sentences.append(_("A try failed halfway, and may or may not have restocked the items. Check the stock."))
    if write_back.has_note:
        sentences.append(_("A private note on the order says what it is for. The stock is not changed."))
    return [each for each in sentences if each]


def _on_its_page(operation: Operation, standing: str, rows: list[str]) -> str:
    if standing != Standing.AWAITED or not operation.account.is_manual:
        return what_stands(standing, rows)
    # No plugin hears of a refund that was paid by hand.
    sentence = _(
        "The shop does not show it yet. Unless someone has just done so, record it there with “Refund manually”, "
        "and give “{marker}” as the reason."
    )
    return sentence.format(marker=marker(operation.id))


def _about_the_stock(operation: Operation) -> str:
    """Neither deleting a row nor failing halfway takes back what was restocked."""
    was_posted = WriteBack.objects.filter(operation=operation, row_posts__gt=0).exists()
    if was_posted and operation.terms["in_shop"]["restocks"]:
        return _("Untick “Restock refunded items”, and check the stock: the desk may have put them back already.")
    return _("Tick “Restock refunded items” only if they go back on sale, and nobody has put them back yet.")


def _items(operation: Operation, order: Order) -> str:
    quantities, adjusted = operation.goods.quantities(), operation.goods.adjusted_line
    items = [f"{quantities[line.ref]} × {line.name}" for line in order.lines.all() if line.ref in quantities]
    for line in order.lines.all():
        if line.ref == adjusted:
            items.append(_("the amount on {name}, with its quantity left at 0").format(name=line.name))
    return ", ".join([*items, _("the shipping")] if operation.goods.shipping_minor else items)


def _numbered(rows: list[str]) -> str:
    return ", ".join(f"#{each}" for each in rows)
