"""A week in the demo's shop. It all goes through the real drafter, guard and sandbox; only the clock is set back."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, tzinfo
from typing import Any
from unittest import mock

from django.utils import timezone

from approvals import execution
from approvals.decisions import deciding
from approvals.models import Proposal
from approvals.proposals import proposing
from approvals.proposals.order_updates import put_order
from approvals.recalls import drafting, working
from ledger.accounts import caps
from ledger.core.inputs import OrderData, RefundRequest
from ledger.db import history
from ledger.models import Order
from ledger.settlement import lookups
from refunds.agent.drafters.drafting import draft_case
from refunds.agent.harness import call_tool
from refunds.cases.inputs import NewCase
from refunds.cases.intake import open_case
from refunds.cases.models import Case
from refunds.local import stand_ins
from refunds.local.seeding.books import keep_books
from refunds.local.seeding.catalogue import CUSTOMERS, PRODUCTS, order_data
from refunds.local.seeding.shop import SET_UP, DemoShop
from refunds.local.seeding.shopify import open_store
from refunds.sandbox.client import SandboxClient

_LIMITS = {
    "USD": {"staff_minor": 20000, "bare_amount_minor": 2500, "second_person_minor": 100000},
    "EUR": {"staff_minor": 20000, "bare_amount_minor": 2500, "second_person_minor": 100000},
    "JPY": {"staff_minor": 30000, "bare_amount_minor": 3500, "second_person_minor": 150000},
}
_COMPLAINTS = [
    "The {item} from order {order} arrived broken. Please refund it.",
    "Hi, my {item} came damaged (order {order}). Could I get a refund for it?",
    "Order {order}: the {item} is cracked. I'd like my money back for that, thanks.",
]


def fill(demo: DemoShop) -> None:
    trade = _Trade(demo)
    policy = {"return_window_days": 30, "parcel_first": True, "limits": _LIMITS}
    # The database checks an approval's expiry by its own clock, so last week's must be long ones.
    history.change(demo.shop.policy, actor=SET_UP, reason="Demo policy", approval_hours=7 * 24, **policy)
    history.change(demo.shop, actor=SET_UP, reason="Demo settings", unknown_burst_limit=10)
    per_refund = {"USD": 50000, "EUR": 50000, "JPY": 75000}
    caps.set_caps(demo.stripe, count_per_day=500, per_refund_minor=per_refund, per_day_minor={}, actor=SET_UP)
    try:
        # Invented refunds go to the sandbox only, never to a server that someone else runs.
        if demo.sandbox:
            trade.last_week()
            trade.troubles(demo.sandbox)
        trade.queue()
        trade.recall()
        if demo.sandbox:
            trade.at_shopify()
            keep_books(demo, demo.sandbox)
    finally:
        history.change(demo.shop.policy, actor=SET_UP, reason="Demo policy", approval_hours=12)


class _Trade:
    def __init__(self, demo: DemoShop) -> None:
        self.demo, self.random, self.number = demo, random.Random(7), 1000
        self.storefront, self.agent = (demo.shop.callers.get(name=name) for name in ("Storefront", "Support agent"))

    def last_week(self) -> None:
        small = [key for key, (_, _, price) in PRODUCTS.items() if price < 10000]
        for index, hours in enumerate([151, 146, 127, 122, 119, 99, 77, 74, 70, 52, 47, 29, 26, 23]):
            item, other = self.random.sample(small, 2)
            with _hours_ago(hours):
                order = self.order(13 + index, {item: 1, other: 1})
                text = self.random.choice(_COMPLAINTS).format(item=PRODUCTS[item][0].lower(), order=order.number)
                proposal = self.write(order, text).proposals.get()
            with _hours_ago(hours - self.random.uniform(0.1, 1.5)):
                if index == 5:
                    reason = "The photo shows a different product."
                    deciding.reject(proposal_id=proposal.id, member=self.demo.members["staff"], reason=reason)
                else:
                    self.pay(proposal)

    def troubles(self, sandbox: SandboxClient) -> None:
        with _hours_ago(50):
            order = self.order(10, {"throw": 1, "candle": 2})
            bounced = self.pay(self.write(order, "The wool throw arrived torn. Please refund it.").proposals.get())
        with _hours_ago(7):
            sandbox.set_status(bounced.operations.get().reference, "failed", "expired_or_canceled_card")
            lookups.read_payment(order.payments.get())
            order = self.order(11, {"chair": 1})
            self.pay(self.write(order, "The lounge chair arrived with a broken leg. I want a refund.").proposals.get())
        order = self.order(12, {"clock": 1, "vase": 1})
        sandbox.refund_elsewhere(order.payments.get().reference, 2800)
        lookups.read_payment(order.payments.get())

    def queue(self) -> None:
        self._waiting_cases()
        with _hours_ago(0.6):
            order = self.order(9, {"towels": 1, "candle": 1})
            case = self.write(order, "My order took three weeks and missed the birthday. Not happy.", draft=False)
            request = {"order": order.number, "reason": "goodwill", "amount": "10.00", "currency": "USD"}
            why = "Delivery was two weeks late. Offering 10.00 as an apology."
            call_tool(
                agent=self.agent,
                name="propose_refund",
                arguments={"case_id": str(case.id), **request, "justification": why},
            )
        with _hours_ago(0.3):
            self._two_parcels_of_one_value()
        for customer in range(0, len(CUSTOMERS), 2):  # Orders with no refund yet, to try things on.
            items = self.random.sample(sorted(set(PRODUCTS) - {"chair"}), 3)
            self.order(customer, {item: self.random.choice([1, 1, 2]) for item in items}, days_ago=2)

    def recall(self) -> None:
        """It is previewed, and waits for two people. One of its orders was refunded at the processor."""
        for customer in range(15, len(CUSTOMERS)):
            basket = {"light": self.random.choice([1, 1, 2]), "vase": 1}
            order = self.order(customer, basket, currency="EUR" if customer % 4 == 0 else "USD", days_ago=9)
        if self.demo.sandbox:
            payment = order.payments.get()
            self.demo.sandbox.refund_elsewhere(payment.reference, payment.captured_minor)
            lookups.read_payment(payment)
        choice = drafting.Choice("Night light: the plug overheats", items=["NLT-03"])
        working.work_on(drafting.draft(member=self.demo.members["supervisor"], choice=choice).id)

    def at_shopify(self) -> None:
        orders = {each.number: each for each in Order.objects.filter(source=open_store(self.demo.shop))}
        with _hours_ago(0.2):
            self.write(orders["#2001"], "One of the stoneware mugs arrived chipped. Please refund that one.")
        with _hours_ago(0.1):
            self.write(orders["#2002"], "Please cancel my order and refund me, I ordered it by mistake.")

    def _waiting_cases(self) -> None:
        def wrote(hours: float, order: Order, text: str) -> None:
            with _hours_ago(hours):
                self.write(order, text)

        order = self.order(0, {"lamp": 1, "throw": 1}, coupon_minor=1290)
        wrote(5.2, order, f"Hello, the desk lamp in order {order.number} has a cracked base. Could you refund it?")
        order = self.order(3, {"mug": 4, "board": 1})
        wrote(4.6, order, "Two of the stoneware mugs arrived chipped. Please refund those two.")
        order = self.order(1, {"rug": 1}, currency="EUR")
        wrote(4.1, order, "The jute rug has a tear along one edge, it came damaged. I would like a refund.")
        order = self.order(2, {"kettle": 1, "mug": 2}, currency="JPY")
        wrote(3.4, order, "The enamel kettle is dented and leaks. Please refund the kettle.")
        order = self.order(4, {"skillet": 1}, days_ago=0, status="unshipped", delivered_at=None)
        wrote(2.8, order, f"Please cancel order {order.number} and refund me, I ordered it by mistake.")
        order = self.order(5, {"throw": 1}, gift_card_minor=3000)
        wrote(2.3, order, "the wool throw arrived with a big hole in it. refund please")
        order = self.order(6, {"clock": 1, "vase": 1}, days_ago=41)
        wrote(1.9, order, "The wall clock is defective, it has stopped working. Can I get a refund?")
        parcel = [{"ref": "RT-2207", "lines": [{"id": "towels", "quantity": 1}]}]
        order = self.order(7, {"towels": 1, "candle": 1}, returns=parcel)
        wrote(1.5, order, "I'm returning the linen towel set, the colour isn't for me. Please refund it.")
        order = self.order(8, {"vase": 1, "candle": 1}, charged_twice=True)
        wrote(1.1, order, "I think I was charged twice for my last order. Can you look into it?")

    def _two_parcels_of_one_value(self) -> None:
        back = {"lines": [{"id": "candle", "quantity": 1}], "received_at": timezone.now()}
        order = self.order(14, {"candle": 5}, returns=[{"ref": ref, **back} for ref in ("RT-2210", "RT-2214")])
        for ref in ("RT-2210", "RT-2214"):
            request = RefundRequest.model_validate(
                {"order": order.number, "reason": "returned", "return_ref": ref, "lines": back["lines"]}
            )
            why = f"The warehouse has received return {ref}."
            proposing.propose(order=order, request=request, actor=self.agent.actor, justification=why)

    def order(self, customer: int, basket: dict[str, int], **options: Any) -> Order:
        self.number += self.random.randint(1, 4)
        data = OrderData.model_validate(order_data(self.number, customer, basket, **options))
        if self.demo.sandbox:
            card = data.payments[0]
            self.demo.sandbox.add_payment(card.reference, card.captured_minor, data.currency.lower())
        return put_order(shop=self.demo.shop, number=str(self.number), data=data, actor=self.storefront.actor)[0]

    def write(self, order: Order, text: str, *, draft: bool = True) -> Case:
        data = NewCase(
            customer_id=order.customer.external_id, message=text, external_id=f"T-{order.number}", draft=draft
        )
        case, _ = open_case(shop=self.demo.shop, data=data, actor=self.storefront.actor)
        if draft:
            draft_case(case.id, rules_only=True)
        return case

    def pay(self, proposal: Proposal) -> Order:
        member = self.demo.members["supervisor" if proposal.flags else "staff"]
        stand_ins.approve([proposal], member)
        execution.execute(proposal_id=proposal.id)
        return proposal.order


@contextmanager
def _hours_ago(hours: float) -> Iterator[None]:
    class Earlier(datetime):
        @classmethod
        def now(cls, tz: tzinfo | None = None) -> Any:
            return datetime.now(tz) - timedelta(hours=hours)

    # Fields hold `timezone.now` itself as their default, so it is the class that it reads that must change.
    with mock.patch.object(timezone, "datetime", Earlier):
        yield
