"""An agent quotes the proposal's message, so that is where a customer must learn which card is paid."""


def test_a_customer_who_asks_for_another_card_is_told_where_the_money_goes(api, world):
    order = world.order()
    asks = api.open_case("The lamp came broken. Please refund it to my new card.")
    told = api.propose(asks, order).json()["customer_message"]
    assert told.startswith("Refunds go back to the payment method") and told == api.case(asks)["reply"]
    assert api.propose(api.open_case(), world.order()).json()["customer_message"].startswith("A refund of")
