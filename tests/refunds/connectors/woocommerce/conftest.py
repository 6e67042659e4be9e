import pytest

from tests.refunds.connectors.woocommerce.site import Site


@pytest.fixture
def shop(database, sandbox):
    return Site(sandbox)


@pytest.fixture
def world(shop):
    """For the fixtures that move time on."""
    return shop
