from collections import Counter

from refunds.agent.reading import Propose, read_message
from tests.reading.labelled_set import FIXTURES, MESSAGES, grade


def test_nothing_wrong_is_proposed_and_few_messages_are_missed():
    grades = {row["id"]: grade(row, read_message(row["message"], FIXTURES[row["fixture"]])) for row in MESSAGES}
    assert [name for name, result in grades.items() if result == "wrong"] == []
    assert Counter(grades.values())["right"] >= 0.97 * len(MESSAGES)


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
        assert bool(row["expect"]["refunds"]) == (row["expect"]["outcome"] == "proposed")
        for refund in row["expect"]["refunds"]:
            assert all(0 < line["quantity"] <= left[refund["order"], line["id"]] for line in refund["lines"])
