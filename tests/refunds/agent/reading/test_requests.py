import pytest

from refunds.agent.reading import Ask, HandOver, Line, Order, Propose, read_message
from refunds.agent.reading.intent import Intent, intent_of
from refunds.agent.reading.text import message_words
from tests.refunds.agent.reading.labelled_set import FIXTURES

HOME, CLOTHES = FIXTURES["home"], FIXTURES["clothes"]


def proposed(reading):
    assert isinstance(reading, Propose), reading
    return {units.id: units.quantity for request in reading.requests for units in request.lines}


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("Refund the lamp and the blanket I bought last week", {"lamp": 1, "blanket": 1}),
        ("Refund the lamp, which flickers, and the blanket", {"lamp": 1, "blanket": 1}),
        ("Refund the lamp I ordered with the blanket", {"lamp": 1}),
        ("I don't want the lamp refunded, only the blanket", {"blanket": 1}),
        ("Please refund:\n- 2 x Ceramic Mug\n- 1 x Desk Lamp (black, USB)", {"mug": 2, "lamp": 1}),
        ("Please refund mugs, only two of them", {"mug": 2}),
        ("Refund please for order 1042, the lamp is broken", {"lamp": 1}),
        ("Keep the lamp, refund the rest of 1042", {"mug": 4, "blanket": 1}),
        ("I want my refund for the broken lamp", {"lamp": 1}),
        ("Refund the lamp.\n\nOn Monday, the shop wrote:\n> Shall we refund the blanket?", {"lamp": 1}),
    ],
)
def test_proposes_what_was_asked_and_no_more(text, lines):
    assert proposed(read_message(text, HOME)) == lines


@pytest.mark.parametrize(
    "text",
    [
        "Thanks for the refund on the lamp!",
        "Why did you cancel order 1057?",
        "There's no reason to refund the blanket",
        "I don't want a refund, just the clock",
        "Refund the mug",
        "Refund the lamp shade",
        "Refund the lamp and toaster",
        "Refund the lamp for 99.99",
        "Refund everything from 1042 except the toaster",
        "My order came with a broken vase, please refund order 1042",
        "Refund order XY-1042",
        "Refund ITEM0 from ORDER0",
        "Cancel order 1061",
    ],
)
def test_proposes_nothing_without_one_clear_match(text):
    assert isinstance(read_message(text, HOME), Ask | HandOver)


@pytest.mark.parametrize(
    ("text", "reason", "shipping"),
    [
        ("The lamp is cracked, refund it", "damaged", False),
        ("The clock never came, refund it", "not_received", True),
        ("I'd like to return the lamp", "returned", False),
        ("Cancel 1057", "cancelled", True),
        ("Cancel the kettle", "cancelled", False),
        ("Refund the lamp but not the shipping", "other", False),
        ("Refund the shipping on 1042", "other", True),
    ],
)
def test_reason_and_shipping(text, reason, shipping):
    (request,) = read_message(text, HOME).requests
    assert (request.reason, request.shipping) == (reason, shipping)


@pytest.mark.parametrize("number", ["SO-20871", "#so20871", "so 20871", "order no. 20871", "SO–20871", "２０８７１"])
def test_order_number_spellings(number):
    assert proposed(read_message(f"Refund the jacket from {number}", CLOTHES)) == {"jacket": 1}


@pytest.mark.parametrize(
    ("orders", "conversation", "lines"),
    [
        (CLOTHES, ["Refund the t-shirt", "the blue one, order 20871"], {"tee-blue": 1}),
        (CLOTHES, ["Refund the t-shirt", "both"], {"tee-blue": 1, "tee-red": 1}),
        (CLOTHES, ["Refund the jacket and the socks", "20933", "all of them"], {"fleece": 1, "socks": 3}),
        (HOME, ["I want a refund", "the mug", "2"], {"mug": 2}),
        (HOME, ["Refund the lamp from order 8841", "sorry, 1042"], {"lamp": 1}),
        (HOME, ["The lamp arrived broken", "yes please"], {"lamp": 1}),
    ],
)
def test_a_short_answer_completes_the_request(orders, conversation, lines):
    *earlier, answer = conversation
    assert isinstance(read_message(earlier[-1], orders, earlier[:-1]), Ask)
    assert proposed(read_message(answer, orders, earlier)) == lines


@pytest.mark.parametrize(
    "conversation",
    [
        ["The lamp arrived broken", "no thanks"],
        ["The lamp arrived broken", "perfect, thanks"],
        ["Refund the lamp from order 8841", "yes"],
        ["Refund something to my other card", "the lamp"],
    ],
)
def test_other_replies_revive_nothing(conversation):
    assert isinstance(read_message(conversation[-1], HOME, conversation[:-1]), HandOver)


def test_a_question_names_the_candidates():
    assert read_message("Refund the t-shirt", CLOTHES) == Ask(
        "Could you tell us which you mean: the T-Shirt (blue, M) from order SO-20871 "
        "or the T-Shirt (red, L) from order SO-20871?"
    )


def test_twin_lines_are_interchangeable_only_at_one_price():
    def order(second_price):
        lines = (Line("a", "Mug", 1, 1, unit_price_minor=900), Line("b", "Mug", 1, 1, unit_price_minor=second_price))
        return [Order("1042", "delivered", lines)]

    assert proposed(read_message("Refund one mug", order(900))) == {"a": 1}
    assert proposed(read_message("Refund both mugs", order(1500))) == {"a": 1, "b": 1}
    assert isinstance(read_message("Refund one mug", order(1500)), Ask)


def test_the_reviewer_hears_of_a_named_payment_method():
    (note,) = read_message("Refund the lamp to my PayPal", HOME).notes
    assert "original payment" in note


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("It never came, so I want a refund", Intent.REQUEST),
        ("The refund never came", Intent.STATUS),
        ("please send the refund again", Intent.RECEIPT),
        ("You billed me twice", Intent.DUPLICATE_CHARGE),
        ("Can I swap it for a large?", Intent.EXCHANGE),
        ("Do you accept returns?", Intent.POLICY),
        ("No refund needed", Intent.DECLINE),
        ("It leaks", Intent.PROBLEM),
        ("Good morning", Intent.OTHER),
    ],
)
def test_intent_alone(text, intent):
    assert intent_of(" ".join(message_words(text))) is intent
