"""Whatever happens to a line's refunds, the processor's books never pass its price, and can be brought to just that."""

from random import Random

import pytest

from approvals.decisions import deciding
from approvals.manual.exception_desk import draft_replacement
from approvals.models import WAITING
from ledger.books import claims
from ledger.core.money import plain_amount
from ledger.errors import Conflict, Invalid
from ledger.models import Order
from tests.support.adjustments import off, send_back
from tests.support.money_scenes import line

PRICE = 6701


class Walk:
    """The other line leaves the payment so much room that only the line's own rules can refuse."""

    def __init__(self, world, seed):
        self.world, self.dice = world, Random(seed)
        self.order = world.order(100_000, lines=[line("a", PRICE, 4, tax_minor=1117), line("b", 100_000 - PRICE)])

    def one_of(self, test):
        found = [each for each in self.order.proposals.order_by("created_at") if test(each)]
        return self.dice.sample(found, min(1, len(found)))

    def waiting(self):
        return self.one_of(lambda each: each.status in WAITING)

    def something(self):
        if self.dice.random() < 0.5:
            return off(plain_amount(self.dice.randint(1, PRICE // 2), "USD"))
        return {"lines": {"a": self.dice.randint(1, 2)}, "another": True}

    def send(self, proposal):
        self.world.approve(proposal, by=self.world.supervisor2)
        self.world.execute(proposal)

    def propose(self):
        self.world.propose(self.order, **self.something())

    def refund(self):
        self.send(self.world.propose(self.order, **self.something()))

    def edit(self):
        for each in self.waiting():
            self.world.propose(self.order, supersedes=each.id, **self.something())

    def pay(self):
        for each in self.waiting():
            self.send(each)

    def withdraw(self):
        for each in self.waiting():
            deciding.withdraw(shop=self.world.shop, proposal_id=each.id, actor=self.world.staff.actor, reason="No.")

    def fail(self):
        for each in self.one_of(lambda each: each.is_paid):
            send_back(self.world, each)

    def replace(self):
        for owed in self.world.exceptions("still_owed")[:1]:
            draft_replacement(exception_id=owed.id, member=self.world.supervisor)

    def left(self):
        """Of the line's price, and of its units."""
        order = Order.objects.get(pk=self.order.pk)
        taken, mugs = claims.taken_on(order), order.lines.get(ref="a")
        return taken.rest_of(mugs).amount_minor, taken.free_quantity(mugs)

    def repeat(self, **asked):
        self.send(self.world.propose(self.order, by=self.world.staff, deliberate_repeat=True, **asked))


@pytest.mark.parametrize("seed", range(3))
def test_a_lines_refunds_and_what_is_left_of_it_always_make_its_price(world, seed):
    walk = Walk(world, seed)
    steps = [walk.refund] * 4 + [walk.propose, walk.edit, walk.pay, walk.fail, walk.replace] * 2 + [walk.withdraw]
    walk.dice.shuffle(steps)
    walk.repeat(**off("7.01"))
    for step in steps:
        try:
            step()
        except (Conflict, Invalid) as refusal:
            assert refusal.code != "policy_refused", "Only the guard's own sum stopped it."
        waiting = sum(each.amount_minor for each in walk.order.proposals.filter(status__in=WAITING))
        assert sum(world.paid(walk.order)) + waiting + walk.left()[0] == PRICE, step.__name__
    while walk.waiting():
        walk.pay()
    if all(left := walk.left()):
        walk.repeat(lines={"a": left[1]})
    if left_minor := walk.left()[0]:
        walk.repeat(**off(plain_amount(left_minor, "USD")))
    assert sum(world.paid(walk.order)) == PRICE
