"""Rows that are pending, could not be placed, or were taken for someone else's, get another look.

After an account's first turn, only rows that are pending, or that something new could concern, are read.
"""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q

from ledger.core.actors import WORKER, Actor
from ledger.db import sql
from ledger.db.watermarks import News
from ledger.models import Account, Operation, Payment, Shop
from refunds.common.uploads import Progress
from refunds.finance.statements import changes, matching
from refunds.finance.statements.locating import spellings
from refunds.finance.statements.models import Finding, Result, Row, Statement
from refunds.finance.statements.naming import SAME_TIME

# OFFSET 0 makes each look-up go by its reference. With no statistics on new rows, PostgreSQL may otherwise go by the
# account, and read all its rows for each one.
_NOW_NAMES_SOMETHING = """
    SELECT r.id FROM statements_row r
    WHERE {among} AND r.result IN ('unmatched', 'mismatched') AND r.payment_id IS NULL
    AND r.kind <> 'unfamiliar' AND (
        EXISTS (
            SELECT FROM (
                SELECT account_id FROM ledger_payment
                WHERE reference = ANY(r.payment_references || r.order_reference) OFFSET 0
            ) p JOIN ledger_account a ON a.id = p.account_id WHERE a.shop_id = %(shop)s
        ) OR EXISTS (
            SELECT FROM ledger_order o WHERE o.shop_id = %(shop)s
            AND o.number IN (r.order_reference, ltrim(r.order_reference, '#'), '#' || r.order_reference)
        ) OR r.kind <> 'payment' AND (
            EXISTS (
                SELECT FROM (SELECT account_id FROM ledger_operation WHERE reference = r.reference OFFSET 0) o
                WHERE o.account_id = r.account_id
            ) OR EXISTS (
                SELECT FROM (
                    SELECT account_id, payment_id FROM statements_row
                    WHERE payment_references && r.payment_references OFFSET 0
                ) charge WHERE charge.account_id = r.account_id AND charge.payment_id IS NOT NULL
            )
        )
    )
    UNION ALL
    SELECT r.id FROM statements_row r
    JOIN ledger_operation o ON o.payment_id = r.payment_id AND o.reference = r.reference
    WHERE {among} AND r.operation_id IS NULL AND r.result = 'elsewhere'
    UNION ALL
    SELECT r.id FROM statements_row r
    JOIN LATERAL (
        SELECT reference, paid_minor, admitted_at, state_at FROM ledger_operation
        WHERE payment_id = r.payment_id AND reference <> ''
        UNION ALL
        SELECT reference, amount_minor, made_at, made_at FROM ledger_outsiderefund WHERE payment_id = r.payment_id
    ) known (reference, amount_minor, since, until) ON known.amount_minor = r.amount_minor
    WHERE {among} AND r.is_unnamed AND r.result = 'elsewhere'
    AND r.made_at BETWEEN known.since - %(reach)s AND known.until + %(reach)s
    AND NOT EXISTS (
        SELECT FROM statements_row named WHERE named.payment_id = r.payment_id
        AND known.reference IN (named.reference, 'no-id-' || right(named.key, 12))
    )
"""
_NAMING = """
    SELECT found.id FROM unnest(%(payments)s::varchar[]) name, LATERAL (
        SELECT id, payment_id FROM statements_row WHERE payment_references && ARRAY[name] OFFSET 0
    ) found WHERE found.payment_id IS NULL
    UNION SELECT id FROM statements_row WHERE order_reference = ANY(%(orders)s) AND payment_id IS NULL
    UNION SELECT id FROM statements_row WHERE reference = ANY(%(refunds)s)
"""


def match_waiting_rows(shop: Shop) -> None:
    for account in shop.accounts.filter(Exists(Statement.objects.filter(account=OuterRef("pk")))):
        match_again(account, actor=WORKER)


def match_again(account: Account, *, actor: Actor, progress: Progress = lambda done: None) -> None:
    # A payment's row, once placed, may place refunds that know it only by another id.
    for _round in range(2):
        news = News(f"rematching:{account.id}", changes.MONEY_AND_ROWS)
        rows, ids = Row.objects.filter(account=account), set()
        for among in [None] if news.is_first else _concerned(account, news):
            ids |= _worth_another_look(account, among)
        # An import or a re-match was cut off.
        ids |= {*rows.filter(finding=Finding.PENDING, result=Result.UNMATCHED).values_list("id", flat=True)}
        if ids:
            matching.match(account, rows.filter(pk__in=ids), actor=actor, progress=progress)
        news.finish()
        if not ids:
            return


def _concerned(account: Account, news: News) -> Iterator[list[int]]:
    """The ids of rows that changed, that are on an order that changed, or that name anything of one. In batches."""
    yield from changes.changed_rows(news, "id", account=account)
    for order_ids in changes.changed_orders(news, changes.MONEY_AND_ROWS):
        theirs = list(Row.objects.filter(order__in=order_ids).values_list("id", "payment_references"))
        payments = list(Payment.objects.filter(order__in=order_ids).values_list("reference", "order__number"))
        references = {reference for reference, _number in payments} | {each for _id, names in theirs for each in names}
        numbers = {each for _reference, number in payments for each in spellings(number)}
        refunds = Operation.objects.filter(payment__order__in=order_ids).exclude(reference="")
        names = {"payments": list(references), "orders": list(references | numbers)}
        names["refunds"] = list(refunds.values_list("reference", flat=True))
        if ids := [row[0] for row in (*theirs, *sql.run(_NAMING, names))]:
            yield ids


def _worth_another_look(account: Account, among: list[int] | None) -> set[int]:
    """Among these ids or, with None, all the account's rows."""
    rows = Row.objects.all() if among is None else Row.objects.filter(pk__in=among)
    rows = rows.filter(account=account)
    with matching.statements_locked(account):
        matching.follow_links_made_by_hand(rows)  # Which leaves them pending.
    values = {"account": account.id, "shop": account.shop_id, "reach": SAME_TIME, "among": among}
    condition = "r.account_id = %(account)s" + ("" if among is None else " AND r.id = ANY(%(among)s)")
    ids = {row[0] for row in sql.run(_NOW_NAMES_SOMETHING.format(among=condition), values)}
    # The shop may since have corrected the order, and a parked refund may have been ruled on.
    may_have_changed = Q(finding__in=[Finding.OTHER_AMOUNT, Finding.OTHER_TOTAL], result=Result.MISMATCHED)
    may_have_changed |= Q(finding=Finding.MAYBE_HAND_OFF)
    return ids | {*rows.filter(may_have_changed).values_list("id", flat=True)}
