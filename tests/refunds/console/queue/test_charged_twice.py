import pytest

from tests.support.console import text_of
from tests.support.money_scenes import card


@pytest.mark.parametrize(
    ("charges", "reason", "warning"),
    [
        ([10000], "duplicate_charge", "but this order has one charge, of $100.00."),
        ([6000, 4000], "duplicate_charge", "but this order’s payments add up to no more than its total."),
        ([10000, 10000], "duplicate_charge", None),
        ([10000], "damaged", None),
    ],
)
def test_the_review_says_when_the_records_show_no_second_charge(world, client_for, charges, reason, warning):
    order = world.order(payments=[card(f"pi_{place}", amount) for place, amount in enumerate(charges)])
    proposal, client = world.propose(order, 4000, reason=reason), client_for(world.staff)
    assert ("No second charge" in text_of(client.get("/"))) == bool(warning)
    for path in (f"/proposals/{proposal.id}/", f"/queue/approve/?proposal={proposal.id}"):
        text = text_of(client.get(path))
        assert "$40.00" in text and (warning in text if warning else "The reason is “charged twice”" not in text)
