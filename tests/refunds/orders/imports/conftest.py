import pytest

from tests.refunds.orders.imports.files import importer


@pytest.fixture
def load(world, tmp_path):
    return importer(world, tmp_path)
