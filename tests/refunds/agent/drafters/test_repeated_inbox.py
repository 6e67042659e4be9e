"""A whole inbox of returns, worked through twice, and judged by the sandbox's books."""

import os
import random
from collections import Counter

import pytest
from django.utils import timezone

from approvals.models import Proposal, Status
from refunds.agent.drafters.drafting import draft_case
from refunds.cases.inputs import NewCase
from refunds.cases.intake import open_case
from refunds.cases.models import Case
from tests.support.world import SHOP_SYSTEM

# The full size takes minutes, and runs with TEST_FULL_INBOX=1.
RETURNS, ALREADY_REFUNDED, MESSAGES = (173, 37, 310) if os.environ.get("TEST_FULL_INBOX") else (22, 12, 32)
ASKING_AGAIN = 10
ITEMS = ["Desk lamp", "Yoga mat", "Wool blanket", "Wall clock", "Water bottle"]
REQUESTS = [
    "I sent back return {ref}. Please refund it.",
    "I'd like a refund for one {item} from order {order}, which I returned.",
    "Please refund return {ref}, thanks.",
]
OTHERS = ["What are your opening hours?", "Do you ship to Norway?", "Where is my refund for order {order}?"]


@pytest.mark.lengthy
def test_an_inbox_worked_through_twice_pays_no_return_twice(world):
    chance = random.Random(7)
    returns = [returned_item(world, number, chance) for number in range(RETURNS)]
    refunded, unrefunded = returns[:ALREADY_REFUNDED], returns[ALREADY_REFUNDED:]
    for each in refunded:
        paid = world.refunded(each["stored"], reason="returned", return_ref=each["ref"])
        each["reference"] = world.operation(paid).reference
    asking_again = refunded[:ASKING_AGAIN]
    inbox = [(each, chance.choice(REQUESTS)) for each in asking_again + unrefunded]
    inbox += [(chance.choice(unrefunded), chance.choice(OTHERS + REQUESTS)) for _ in range(MESSAGES - len(inbox))]

    for _pass in range(2):
        chance.shuffle(inbox)
        for about, text in inbox:
            # With no external_id, so that the desk cannot tell the second pass from new mail.
            data = NewCase(customer_id=about["order"], message=text.format(**about), draft=True)
            case, _ = open_case(shop=world.shop, data=data, actor=SHOP_SYSTEM)
            draft_case(case.id)
            if about in asking_again:
                case = Case.objects.get(pk=case.pk)
                # Without the return's reference, it may be about another of the three.
                expected = ("answered", True) if "{ref}" in text else ("handed_over", False)
                assert (case.outcome, about["reference"] in case.reply) == expected
        # Staff approve whatever they are shown.
        for proposal in Proposal.objects.filter(status=Status.AWAITING_APPROVAL):
            world.approve(proposal)
            world.execute(proposal)

    books = Counter((refund.payment, refund.amount) for refund in world.sandbox.refunds())
    assert books == Counter((f"pi_shop_{each['order']}", each["price"]) for each in returns)


def returned_item(world, number, chance):
    """Three were bought and one came back, so that the balance alone would not stop a second refund."""
    order, ref, item = str(5000 + number), f"RMA-{700 + number}", chance.choice(ITEMS)
    price = chance.randrange(500, 9000)
    stored = world.order(
        paid=3 * price,
        number=order,
        customer={"id": order},
        lines=[{"id": "a", "name": item, "quantity": 3, "total_minor": 3 * price}],
        returns=[{"ref": ref, "lines": [{"id": "a", "quantity": 1}], "received_at": timezone.now()}],
    )
    return {"order": order, "ref": ref, "item": item.lower(), "price": price, "stored": stored}
