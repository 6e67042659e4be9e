from tests.support.adjustments import mugs, off
from tests.support.api import refusal


def test_an_agent_asks_for_an_adjustment_and_is_told_its_tax(api, world):
    order, case = mugs(world), api.open_case()
    asked = off("11.00") | {"lines": None, "reason": "late_delivery"}
    shown = {"line": "a", "amount_minor": 1100, "tax_minor": 100}
    assert api.quote(case, order, **asked).json()["adjustment"] == shown
    assert refusal(api.propose(case, order, **asked | {"shipping": True}))[0] == 422

    response = api.propose(case, order, **asked)
    assert response.json().items() >= {"adjustment": shown, "lines": [], "reason": "late_delivery"}.items()
    assert api.propose(api.open_case(), order, **asked).json()["id"] == response.json()["id"]
    api.pay(response)
    assert api.quote(case, order, lines=[{"id": "a", "quantity": 3}]).json()["amount_minor"] == 5500
    assert world.paid(order) == [1100]
