"""Tracking numbers that the shop's own system sends with an order."""

from tests.support.api import refusal
from tests.support.console import text_of

PARCEL = {"carrier": "DHL", "number": "JJD0099", "url": "https://dhl.example/JJD0099"}


def test_they_reach_agents_and_staff_and_stay_until_they_are_replaced(api, world, client_for):
    both = [PARCEL, {"carrier": "", "number": "X1", "url": ""}]
    assert api.put_order("7", tracking=[PARCEL, {"number": "X1"}]).json()["tracking"] == both
    assert api.put_order("7").json()["tracking"] == both
    assert api.agent.get(f"/cases/{api.open_case()}/orders").json()["orders"][0]["tracking"] == both
    order = world.shop.orders.get()
    assert "DHL JJD0099" in text_of(client_for(world.staff).get(f"/orders/{order.id}/"))
    assert api.put_order("7", tracking=[]).json()["tracking"] == []


def test_a_parcel_needs_a_number_and_its_link_must_be_https(api, world):
    for tracking in ([{"carrier": "DHL"}], [PARCEL | {"url": "javascript:alert(1)"}], [PARCEL] * 21):
        assert refusal(api.put_order("7", tracking=tracking)) == (422, "invalid_request")
    assert not world.shop.orders.exists()
