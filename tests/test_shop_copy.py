from itertools import chain

import pytest
from django.apps import apps
from django.utils import timezone

from ledger.models import Shop
from refunds.compliance.audit.verifying import verify
from tests.support import shop_copy, world
from tests.support.world import World


@pytest.fixture
def opened(database, sandbox, monkeypatch):
    """A shop that was really opened, however slow the machine, and whose copy is now at hand."""
    monkeypatch.setattr(world, "FIRST_SHOP", shop_copy.ShopCopy())
    monkeypatch.setattr(shop_copy, "LIFETIME", shop_copy.LIFETIME * 100)
    opened = World(sandbox)
    world.FIRST_SHOP._last_test = "an earlier one"
    return opened


def every_row():
    return list(chain.from_iterable(model._base_manager.order_by("pk").values() for model in apps.get_models()))


def test_the_copy_has_the_same_rows_and_objects_of_its_own(opened, database, sandbox):
    rows = every_row()
    opened.set_policy(approval_hours=1)
    database.empty()

    copy = World(sandbox)

    assert every_row() == rows
    assert (copy.shop.policy.approval_hours, copy.staff.shop is copy.shop) == (12, True)
    assert copy.paid(copy.refunded(copy.order()).order) == [10000]
    assert verify().ok


def test_a_test_with_its_own_clock_gets_no_copy(opened, database, sandbox, time_machine):
    database.empty()
    time_machine.move_to(timezone.now())
    World(sandbox)
    assert Shop.objects.get().id != opened.shop.id
