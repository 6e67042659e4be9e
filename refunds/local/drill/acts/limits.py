"""Spells in which the switch is off or a daily cap is reached. Each ends with the limit lifted."""

import time
from collections import Counter
from dataclasses import replace
from functools import partial
from threading import Lock

from approvals.models import Proposal
from refunds.local.drill.acts import steps
from refunds.local.drill.acts.steps import Draft
from refunds.local.drill.callers import Refused, hidden_value
from refunds.local.drill.calling import PATIENCE_SECONDS, at_once, patiently
from refunds.local.drill.evidence import Cap, Record, Span
from refunds.local.drill.opening import OpenShop
from refunds.local.drill.plan import Spell, Transaction
from refunds.local.drill.scenarios import CAPPED_CURRENCY, Limit

# By then a resend has come due too.
OFF_SECONDS = 3


class Limits:
    def __init__(self, shop: OpenShop) -> None:
        self._shop = shop
        self._one_cap_at_a_time = Lock()
        # All that was approved in the capped currency, by the start of its day.
        self._used_minor: Counter[float] = Counter()

    def carry_out(self, spell: Spell) -> list[Record]:
        drafts = [(record := Record(deal), steps.begin(self._shop, record)) for deal in spell.targets]
        if spell.limit is Limit.SWITCHED_OFF:
            self._switch_off_and_on(drafts)
        else:
            with self._one_cap_at_a_time:
                self._reach_a_cap(spell.limit, drafts)
        return [record for record, _ in drafts]

    def _reach_a_cap(self, limit: Limit, drafts: list[tuple[Record, Draft]]) -> None:
        """The cap is one short of them all, and they are approved from a barrier."""
        shop, day = self._shop, Span.of_today()
        total_minor = sum(draft.ask.amount_minor for _, draft in drafts)
        if limit is Limit.DAILY_COUNT_CAP:
            cap = Cap(day, len(drafts) - 1)
            shop.set_caps(count_per_day=cap.most)
        else:
            cap = Cap(day, self._used_minor[day.since] + total_minor - 1, CAPPED_CURRENCY)
            shop.set_caps(per_day_minor=cap.most)
        people = (*shop.staff, shop.manager)
        at_once(*(partial(steps.approve, shop, draft, by) for (_, draft), by in zip(drafts, people, strict=True)))
        held = [self._is_held(record.transaction, draft, "daily_cap") for record, draft in drafts]
        cap = replace(cap, span=Span(day.since, min(day.until, time.time())))
        shop.set_caps()
        for (record, _), was_held in zip(drafts, held, strict=True):
            record.cap, record.was_staged = cap, was_held
        if cap.currency:
            self._used_minor[Span.of_today().since] += total_minor

    def _switch_off_and_on(self, drafts: list[tuple[Record, Draft]]) -> None:
        """One refund is due a resend, one is approved as the switch goes off, and one afterwards."""
        shop, ((resent, first), (_, second), (late, third)) = self._shop, drafts
        if not shop.is_switched_on():
            return  # The desk has turned itself off, and nobody helps it.
        steps.approve(shop, first)
        steps.wait_for_request(shop, resent.transaction)
        off_at = list[float]()

        def turn_off() -> None:
            shop.manager.submit("/switch/", {"reason": "A drill."})
            off_at.append(time.time())

        at_once(turn_off, partial(steps.approve, shop, second))
        steps.approve(shop, third)
        was_held = self._is_held(late.transaction, third, "switched_off")
        time.sleep(max(0, off_at[0] + OFF_SECONDS - time.time()))
        for record, _ in drafts:
            record.was_staged = was_held and not shop.sandbox.refunds(record.transaction.payment)
        late.switched_off = Span(off_at[0], self._turn_on())

    def _turn_on(self) -> float:
        """The time of the click that did it. One is refused if approvals have come in since its page was drawn."""
        manager, deadline = self._shop.manager, time.monotonic() + PATIENCE_SECONDS
        while True:
            shown, clicked_at = hidden_value(manager.read("/switch/on/"), "shown"), time.time()
            try:
                manager.submit("/switch/on/", {"shown": shown})
                return clicked_at
            except Refused:
                if time.monotonic() > deadline:
                    raise

    def _is_held(self, deal: Transaction, draft: Draft, code: str) -> bool:
        """Waits until the guard has either held it for this reason or let it go."""
        held = Proposal.history.filter(id=draft.proposal.id, history_change_reason=f"Held: {code}")
        steps.wait_until(lambda: held.exists() or self._shop.sandbox.requests(deal.payment))
        return patiently(held.exists)
