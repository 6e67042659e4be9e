from collections import Counter

import pytest

from refunds.agent.reading import Propose, read_message
from tests.refunds.agent.reading.labelled_set import FIXTURES, MESSAGES, grade


def test_nothing_wrong_is_proposed_and_few_messages_are_missed():
    grades = {row["id"]: grade(row, read_message(row["message"], FIXTURES[row["fixture"]])) for row in MESSAGES}
    assert [name for name, result in grades.items() if result == "wrong"] == []
    assert Counter(grades.values())["right"] >= 0.97 * len(MESSAGES)


def test_no_second_claim_thanks_or_question_is_drafted_wrongly_or_closed_unseen():
    rows = [row for row in MESSAGES if {"second_claim", "thanks", "question"} & set(row["tags"])]
    assert len(rows) >= 40
    for row in rows:
        assert grade(row, read_message(row["message"], FIXTURES[row["fixture"]])) == "right", row["id"]


def test_must_not_pay_messages_propose_nothing_even_as_an_answer_to_our_question():
    rows = [row for row in MESSAGES if "must_not_pay" in row["tags"]]
    assert len(rows) >= 30
    for row in rows:
        for earlier in ([], ["Something was broken, can I have a refund?"]):
            assert not isinstance(read_message(row["message"], FIXTURES[row["fixture"]], earlier), Propose), row["id"]


def test_labels_name_only_units_that_their_fixture_can_refund():
    assert len({row["id"] for row in MESSAGES}) == len(MESSAGES) >= 160
    for row in MESSAGES:
        left = {(o.number, line.id): line.refundable_quantity for o in FIXTURES[row["fixture"]] for line in o.lines}
        assert bool(row["expect"]["refunds"]) == ("proposed" in row["expect"]["outcome"])
        for refund in row["expect"]["refunds"]:
            assert all(0 < line["quantity"] <= left[refund["order"], line["id"]] for line in refund["lines"])


@pytest.mark.parametrize(
    ("fixture", "text"),
    [
        ("home", "All the mugs but one are cracked. Refund please."),
        ("home", "Every mug except one was broken, I want my money back"),
        ("home", "I bought the mugs to go with the lamp but they're the wrong colour, so I want to send them back"),
        ("home", "The lamp scratched my blanket. Refund it."),
        ("home", "I'd rather have a new lamp than a refund"),
        ("home", "I would prefer a working lamp to a refund"),
        ("home", "Your colleague said you'd refund the blanket, has that happened?"),
        ("single", "Can you confirm you give refunds on the grinder within 30 days"),
        ("clothes", "Ordered 3 socks, got 1. Refund what's missing"),
    ],
)
def test_words_that_only_resemble_a_request_for_those_units_propose_nothing(fixture, text):
    assert not isinstance(read_message(text, FIXTURES[fixture]), Propose)


@pytest.mark.parametrize(
    "text", ["The lamp is broken. I'd prefer to get a refund.", "The lamp is broken and I would rather have a refund."]
)
def test_preferring_a_refund_asks_for_one(text):
    assert isinstance(read_message(text, FIXTURES["home"]), Propose)
