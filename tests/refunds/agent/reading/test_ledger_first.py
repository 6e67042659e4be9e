import pytest

from refunds.agent.reading import (
    Ask,
    HandOver,
    Line,
    Order,
    Propose,
    Refund,
    Request,
    ResendReceipt,
    Return,
    Status,
    Units,
    read_message,
)

ONE_MUG = (Units("mug", 1),)


def mugs(state, *, refundable=2, returns=(), return_ref=None):
    refund = Refund("first", ONE_MUG, state, return_ref=return_ref)
    return [Order("1042", "delivered", (Line("mug", "Mug", 3, refundable),), returns=returns, refunds=(refund,))]


@pytest.mark.parametrize("state", ["waiting", "in_flight", "paid"])
@pytest.mark.parametrize("text", ["Where is my refund?", "I want my refund"])
def test_asking_again_gives_the_status_though_units_remain(text, state):
    assert read_message(text, mugs(state)) == Status(("first",))


@pytest.mark.parametrize("state", ["waiting", "in_flight", "paid"])
@pytest.mark.parametrize("text", ["Refund one mug", "Refund the mug", "I'd like a refund for the other one too"])
def test_what_may_be_a_further_claim_is_never_closed(text, state):
    assert isinstance(read_message(text, mugs(state)), Ask | HandOver)


def test_only_a_paid_refund_has_a_receipt_to_resend():
    assert read_message("Please send the refund again", mugs("paid")) == ResendReceipt(("first",))
    assert read_message("Please send the refund again", mugs("in_flight")) == Status(("first",))


def test_a_further_unit_is_a_new_request():
    reading = read_message("Another mug has cracked, please refund it", mugs("paid"))
    assert reading == Propose((Request("1042", "damaged", ONE_MUG, another=True),))


def test_a_refund_that_came_to_nothing_blocks_no_request():
    assert read_message("Refund one mug", mugs("other", refundable=3)) == Propose((Request("1042", "other", ONE_MUG),))


def test_two_returns_of_the_same_item_are_told_apart_by_reference():
    returns = (Return("RMA-1", ONE_MUG, refunded=True), Return("RMA-2", ONE_MUG))
    orders = mugs("paid", returns=returns, return_ref="RMA-1")
    second = Propose((Request("1042", "returned", ONE_MUG, return_ref="RMA-2"),))
    assert read_message("Please refund RMA-1", orders) == Status(("first",))
    assert read_message("Please refund the mug in RMA-1", orders) == Status(("first",))
    assert read_message("Please refund rma 2", orders) == second
    assert read_message("Please refund the mug in RMA-2", orders) == second
    assert isinstance(read_message("Please refund my return", orders), Ask)


def test_chasing_a_refund_that_is_not_on_record_goes_to_staff():
    orders = [Order("1042", "delivered", (Line("mug", "Mug", 1, 1),))]
    assert isinstance(read_message("Where is my refund for the mug?", orders), HandOver)
    assert isinstance(read_message("It has been ages since the refund of the mug.", orders), HandOver)
