from tests.refunds.notices.test_receipts import TARA, text_of
from tests.support.adjustments import mugs, off


def test_receipts_name_the_adjustment_and_say_why_the_unit_came_to_less(world, smtp):
    order = mugs(world)
    for asked in (off("4.00", "b"), {"lines": {"b": 1}}):
        world.refunded(order, **asked)
        world.run_due_work()
    first, second = map(text_of, smtp.to(TARA))
    assert "Price adjustment: Lamp" in first and "×" not in first
    assert all(each in second for each in ("$30.00", "1 × Lamp", "After earlier price adjustments of", "$4.00"))
