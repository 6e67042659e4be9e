import pytest

from ledger.processors.suite.relay import Relay
from ledger.processors.suite.rig import Scene
from tests.ledger.processors.rig import SandboxRig
from tests.support.processors import ProcessorWorld


@pytest.fixture
def paypal(database, sandbox):
    return ProcessorWorld(sandbox, "paypal")


@pytest.fixture
def rig(sandbox):
    return SandboxRig(sandbox, "paypal")


@pytest.fixture
def scene(rig):
    with Relay(rig.sandbox.url) as relay:
        yield Scene(rig, relay)
