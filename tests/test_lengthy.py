import pytest

from tests.support.lengthy import EXCEPTIONS, PATHS
from tests.support.paths import CHECKOUT


@pytest.mark.parametrize("listed", [*PATHS, *EXCEPTIONS])
def test_what_is_listed_exists(listed):
    path, _, test = listed.partition("::")
    assert (CHECKOUT / path).exists()
    assert not test or f"def {test}" in (CHECKOUT / path).read_text()
