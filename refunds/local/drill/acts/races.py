"""Approvals, proposals, tasks and withdrawals that repeat or meet each other."""

from functools import partial

from celery import current_app
from kombu.exceptions import KombuError
from redis import RedisError

from approvals.decisions.approving import EXECUTE_TASK
from refunds.local.drill.acts import steps
from refunds.local.drill.acts.steps import Draft
from refunds.local.drill.calling import at_once
from refunds.local.drill.evidence import Record
from refunds.local.drill.opening import OpenShop


def approve_once(shop: OpenShop, record: Record) -> None:
    steps.approve(shop, steps.begin(shop, record))


def approve_twice(shop: OpenShop, record: Record) -> None:
    draft = steps.begin(shop, record)
    record.was_staged = at_once(*(partial(steps.approve, shop, draft, by) for by in shop.staff))


def repeat_the_task(shop: OpenShop, record: Record) -> None:
    draft = steps.begin(shop, record)
    steps.approve(shop, draft)
    record.was_staged = _publish_again(draft, times=3)


def withdraw_at_send(shop: OpenShop, record: Record) -> None:
    draft = steps.begin(shop, record)
    steps.approve(shop, draft)
    steps.pause(record.transaction)
    record.was_staged = steps.withdraw(shop, draft) or steps.is_in_flight(draft)


def never_approve(shop: OpenShop, record: Record) -> None:
    record.was_staged = _publish_again(steps.begin(shop, record), times=1)


def reject(shop: OpenShop, record: Record) -> None:
    draft = steps.begin(shop, record)
    with steps.unless_conflict():  # With our own try, whose answer a crash cut off.
        shop.staff[0].decide(draft.proposal.id, "reject", {"words": "Not owed."})
    record.was_staged = _publish_again(draft, times=1)


def compete(shop: OpenShop, record: Record) -> None:
    deal, approvals = record.transaction, []
    for extra, by in enumerate(shop.staff, start=1):
        ask = record.add_ask(deal.captured_minor // 2 + extra)
        draft = steps.propose(shop, deal, steps.open_case(shop, deal), steps.for_amount(deal, ask.amount_minor), ask)
        approvals.append(partial(steps.approve_if_allowed, shop, draft, by))
    record.was_staged = at_once(*approvals)


def repeat_the_proposal(shop: OpenShop, record: Record) -> None:
    """A bare amount that fits three times, asked for in three cases: nothing but the fingerprint stops a repeat."""
    deal = record.transaction
    ask = record.add_ask(deal.unit_minor)

    def propose_and_approve(case_id: str) -> None:
        with steps.unless_conflict("already_refunded"):
            steps.approve(shop, steps.propose(shop, deal, case_id, steps.for_amount(deal, ask.amount_minor), ask))

    *racing, last = (partial(propose_and_approve, steps.open_case(shop, deal)) for _ in range(3))
    record.was_staged = at_once(*racing)
    last()


def _publish_again(draft: Draft, *, times: int) -> bool:
    try:
        for _ in range(times):
            current_app.send_task(EXECUTE_TASK, [str(draft.proposal.id)], retry=False, ignore_result=True)
    except (KombuError, RedisError):
        return False
    return True
