"""The shop's system, its agent and its staff, as the drill calls on them. `acts` has what they do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kombu.exceptions import KombuError
from redis import RedisError

from ledger.models import Webhook
from refunds.common.errors import SetupError
from refunds.common.queues import queue_lengths
from refunds.local.drill import standings
from refunds.local.drill.acts import disputes, edits, elsewhere, hand_offs, parts, races, selling, steps
from refunds.local.drill.acts.limits import Limits
from refunds.local.drill.callers import Refused
from refunds.local.drill.calling import patiently
from refunds.local.drill.evidence import Record, Standing
from refunds.local.drill.opening import OpenShop, open_shop
from refunds.local.drill.plan import Spell, Transaction
from refunds.local.drill.scenarios import Crash, Race, Scenario, Situation
from refunds.local.drill.setting import Setting

# In any other scenario staff simply approve.
_ACTS: dict[Scenario, Callable[[OpenShop, Record], None]] = {
    Race.DOUBLE_APPROVAL: races.approve_twice,
    Race.TASK_REPEATED: races.repeat_the_task,
    Race.COMPETING_PROPOSALS: races.compete,
    Race.PROPOSAL_REPEATED: races.repeat_the_proposal,
    Race.WITHDRAWN_AT_SEND: races.withdraw_at_send,
    Race.REFUNDED_ELSEWHERE: elsewhere.refund_before_approval,
    Race.REFUNDED_IN_ADMIN_MEANWHILE: elsewhere.refund_in_admin,
    Race.REFUNDED_IN_ADMIN_AFTERWARDS: elsewhere.refund_in_admin,
    Race.NEVER_APPROVED: races.never_approve,
    Race.REJECTED: races.reject,
    Situation.HAND_OFF_CLAIMED_TWICE: hand_offs.claim_twice,
    Situation.HAND_OFF_WITHDRAWN: hand_offs.withdraw_at_claim,
    Situation.DISPUTED_BEFORE_APPROVAL: disputes.dispute_before_approval,
    Situation.DISPUTED_IN_FLIGHT: disputes.dispute_in_flight,
    Situation.DISPUTE_WON: disputes.win_a_dispute,
    Situation.SPLIT_PAYMENT: parts.split_over_two_payments,
    Situation.PRICE_ADJUSTMENT: parts.adjust_then_refund,
    Situation.SECOND_CLAIM: parts.claim_again,
    Situation.EDITED_AT_APPROVAL: edits.edit_at_approval,
    Situation.REFUNDED_IN_SHOP: elsewhere.refund_in_the_shop,
    Situation.REFUNDED_ALIKE_MEANWHILE: elsewhere.refund_alike_meanwhile,
}


class Clerk:
    def __init__(self, setting: Setting, *, url: str) -> None:
        self._shop = open_shop(setting, url)
        self._limits = Limits(self._shop)
        self._waiting: dict[int, tuple[Record, steps.Draft]] = {}

    def play(self, deal: Transaction) -> list[Record]:
        """Take one transaction from its order to the last thing that a person does about it."""
        record = Record(deal)
        with _expecting_no_refusal(deal):
            selling.sell(self._shop, deal)
            if isinstance(deal.scenario, Crash):
                self._waiting[deal.number] = record, steps.begin(self._shop, record)
            else:
                _ACTS.get(deal.scenario, races.approve_once)(self._shop, record)
        return [record]

    def play_spell(self, spell: Spell) -> list[Record]:
        with _expecting_no_refusal(spell.targets[0]):
            for deal in spell.targets:
                selling.sell(self._shop, deal)
            return self._limits.carry_out(spell)

    def approve_target(self, deal: Transaction) -> Record:
        """A crash's target is left waiting by `play`, so that its approval can be timed."""
        record, draft = self._waiting.pop(deal.number)
        with _expecting_no_refusal(deal):
            steps.approve(self._shop, draft)
        return record

    def queued_tasks(self) -> int | None:
        """None while Redis is down."""
        try:
            return sum(queue_lengths().values())
        except (KombuError, RedisError):
            return None

    def standings(self) -> dict[str, Standing]:
        return patiently(standings.read_standings)

    def has_unread_webhooks(self) -> bool:
        return patiently(Webhook.objects.filter(due_at__isnull=False).exists)

    def is_switched_on(self) -> bool:
        return self._shop.is_switched_on()


@contextmanager
def _expecting_no_refusal(deal: Transaction) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        sentence = f"The drill cannot go on: the desk refused transaction {deal.number} ({deal.scenario}). {refusal}"
        raise SetupError(sentence) from None
