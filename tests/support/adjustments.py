"""An order whose prices can be adjusted, and the request that does it."""

from ledger.settlement import lookups
from tests.support.money_scenes import line


def mugs(world, **fields):
    lines = [line("a", 6600, 3, name="Mug", tax_minor=600), line("b", 3400, name="Lamp")]
    return world.order(**{"lines": lines, **fields})


def off(amount, line_id="a"):
    return {"lines": {}, "adjustment": {"line": line_id, "amount": amount}}


def send_back(world, proposal):
    """The bank returns a refund that was paid."""
    world.sandbox.set_status(world.operation(proposal).reference, "failed")
    lookups.read_payment(world.reload(proposal).payment)
