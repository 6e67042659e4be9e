"""A confirmation's reference that is already on another order is questioned, wherever it is typed."""

import pytest

from approvals.manual import hand_offs
from tests.refunds.console import mishaps
from tests.refunds.console.hand_offs.test_hand_offs import state
from tests.support.console import check_page, text_of

SAID = {"reference": "GW-R-1001", "amount": "18.40", "currency": "USD"}


@pytest.fixture
def second(world):
    mishaps.confirmed(world, 1840)
    return mishaps.claimed(world)


def test_settling_an_abandoned_hand_off_asks_too(world, second, client_for):
    hand_offs.abandon(operation_id=second.id, member=world.staff)
    client, path = client_for(world.supervisor), f"/exceptions/{second.order.exceptions.get().id}/"
    for answer in ({}, {"shared_reference": "another one"}):
        assert "$18.40 on order 1001" in text_of(client.post(path, {"action": "settle_as_paid", **SAID, **answer}))
    assert state(second) == "unknown"
    client.post(path, {"action": "settle_as_paid", **SAID, "shared_reference": SAID["reference"]})
    assert state(second) == "succeeded"


def test_a_repeated_reference_with_a_differing_amount_asks_both_questions(world, second, page_for):
    page = page_for(world.staff, f"/hand-offs/{second.id}/")
    for label, typed in {"Refund reference": "GW-R-1001", "Amount paid": "1.84", "Currency": "USD"}.items():
        page.get_by_label(label, exact=True).fill(typed)
    page.get_by_role("button", name="Record the confirmation").click()
    page.get_by_role("heading", name="This reference is already recorded").wait_for()
    check_page(page, "hand-off-repeated")
    page.get_by_role("button", name="shares this reference").click()
    page.get_by_role("heading", name="This is not what was approved").wait_for()
    assert state(second) == "sending"
    page.get_by_role("button", name="as it happened").click()
    page.get_by_role("heading", name="The confirmation is recorded").wait_for()
    assert (state(second), second.paid_minor) == ("succeeded", 184)
