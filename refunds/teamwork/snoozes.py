"""What is snoozed at this moment.

A snooze keeps a count of the changes to its subject, and holds only while the count is the same. The rows that are
counted only accumulate, so it ends in the very transaction that changes something, and needs no worker.

This is plain SQL because every page's header asks, and building it from querysets costs more than running it.
"""

from django.db.models import BigIntegerField, Q
from django.db.models.expressions import RawSQL
from django.utils import timezone

_OF_A_GROUP = """(
    (SELECT count(*) FROM approvals_proposal p JOIN approvals_historicalproposal x ON x.id = p.id
     WHERE p."group" = {row}."group")
  + (SELECT count(*) FROM approvals_proposal p JOIN approvals_approval x ON x.proposal_id = p.id
     WHERE p."group" = {row}."group")
  + (SELECT count(*) FROM ledger_historicalorder x WHERE x.id = {row}.order_id)
  + (SELECT count(*) FROM ledger_payment p JOIN ledger_entry x ON x.payment_id = p.id WHERE p.order_id = {row}.order_id)
  + (SELECT count(*) FROM ledger_order o JOIN cases_case c ON c.customer_id = o.customer_id
     JOIN cases_message x ON x.case_id = c.id WHERE o.id = {row}.order_id)
)"""
_OF_A_CASE = """(
    (SELECT count(*) FROM cases_historicalcase x WHERE x.id = {case})
  + (SELECT count(*) FROM cases_remark x WHERE x.case_id = {case})
  + (SELECT count(*) FROM cases_case_proposals l JOIN approvals_proposal linked ON linked.id = l.proposal_id
     JOIN approvals_proposal p ON p."group" = linked."group" JOIN approvals_historicalproposal x ON x.id = p.id
     WHERE l.case_id = {case})
  + (SELECT count(*) FROM cases_case own JOIN cases_case c ON c.customer_id = own.customer_id
     JOIN cases_message x ON x.case_id = c.id WHERE own.id = {case})
)"""
_SNOOZED = """
    SELECT h.{column} FROM teamwork_handling h
    WHERE h.shop_id = {shop:d} AND h.snoozed_until > %s AND h.{column} IS NOT NULL AND h.snoozed_at_change = {changes}
"""


def groups_sql(shop_id: int) -> str:
    return _SNOOZED.format(shop=shop_id, column='"group"', changes=_OF_A_GROUP.format(row="h"))


def cases_sql(shop_id: int) -> str:
    return _SNOOZED.format(shop=shop_id, column="case_id", changes=_OF_A_CASE.format(case="h.case_id"))


def snoozed_proposals(shop_id: int) -> Q:
    return Q(group__in=RawSQL(groups_sql(shop_id), [timezone.now()]))


def snoozed_cases(shop_id: int) -> Q:
    return Q(pk__in=RawSQL(cases_sql(shop_id), [timezone.now()]))


def changes_to_the_proposal() -> RawSQL:
    """An annotation for the outermost query, of proposals."""
    return RawSQL(_OF_A_GROUP.format(row="approvals_proposal"), [], BigIntegerField())


def changes_to_the_case() -> RawSQL:
    """An annotation for the outermost query, of cases."""
    return RawSQL(_OF_A_CASE.format(case="cases_case.id"), [], BigIntegerField())
