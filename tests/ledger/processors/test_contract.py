import pytest

from ledger.processors.suite import ContractSuite
from tests.ledger.processors.rig import PROCESSORS, SandboxRig


class TestCardProcessors(ContractSuite):
    @pytest.fixture(params=PROCESSORS)
    def rig(self, request, sandbox):
        return SandboxRig(sandbox, request.param)
