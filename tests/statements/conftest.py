import pytest

from tests.statements.files import importer


@pytest.fixture
def bring(tmp_path):
    """Imports a statement, given as text, and returns its report."""
    return importer(tmp_path)
