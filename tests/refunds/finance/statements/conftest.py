import pytest

from ledger.accounts import configuring
from tests.refunds.finance.statements.files import importer
from tests.support.world import SET_UP


@pytest.fixture
def bring(tmp_path):
    """Imports a statement, given as text, and returns its report."""
    return importer(tmp_path)


@pytest.fixture
def gateway(world):
    return configuring.add_account(shop=world.shop, name="gateway", processor="manual", actor=SET_UP)
