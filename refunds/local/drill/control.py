"""The control: a client that takes any error for a failure, and tries again. The judge must catch it."""

import time
from uuid import uuid4

import requests

from refunds.local import python_children
from refunds.local.desk import LocalDesk
from refunds.local.drill.evidence import Ask, Record, Standing
from refunds.local.drill.judge import Judgement, judge
from refunds.local.drill.plan import Transaction
from refunds.local.drill.profiles import PROFILES, NaiveRefund
from refunds.local.drill.scenarios import KEY_LIFE_SECONDS, PACE
from refunds.local.drill.setting import Setting
from refunds.local.ports import LOOPBACK
from refunds.local.supervisor import Program
from refunds.sandbox.client import SandboxClient

NAME = "control-sandbox"
TRIES = 3
PAUSE_SECONDS = 0.2


def add_control_sandbox(desk: LocalDesk) -> None:
    """The control has books of its own, so that the desk never hears of its refunds."""

    def program(port: int) -> Program:
        books = desk.folder / "control.sqlite3"
        return python_children.sandbox(desk.env, port=port, books=books, key_retention_seconds=KEY_LIFE_SECONDS)

    desk.add(NAME, program)


class NaiveClient:
    def __init__(self, desk: LocalDesk, setting: Setting) -> None:
        url = f"http://{LOOPBACK}:{desk.added_ports[NAME]}"
        self._sandbox = SandboxClient(url, desk.sandbox_api_key, setting.dialect)
        self._sandbox.set_switches(setting.undocumented, **setting.profile.switches)
        self._token = setting.profile.naive_token(self._sandbox.url, self._sandbox.api_key)
        self._records: list[Record] = []
        self._standings: dict[str, Standing] = {}

    def play(self, deal: Transaction) -> None:
        self._sandbox.add_payment(deal.payment, deal.on_wire(deal.captured_minor), deal.currency)
        for arm in deal.arms:
            self._sandbox.arm(deal.payment, arm.fault, arm.times, arm.seconds)
        operation_id = str(uuid4())
        self._records.append(Record(deal, [Ask(deal.amount_minor, [operation_id], [operation_id])]))
        self._standings[operation_id] = self._pay(deal, operation_id)

    def judgement(self) -> Judgement:
        self._sandbox.run_delayed()
        return judge(self._records, self._sandbox.refunds(), self._standings)

    def _pay(self, deal: Transaction, operation_id: str) -> Standing:
        profile, amount = PROFILES[deal.processor], deal.on_wire(deal.amount_minor)
        with requests.Session() as session:
            session.trust_env = False
            for _ in range(TRIES):
                # A new key for each try, which is what an SDK makes when it is given none.
                asked = NaiveRefund(self._token, deal.payment, amount, deal.currency, operation_id, str(uuid4()))
                path, arguments = profile.naive_request(asked)
                try:
                    reply = session.post(self._sandbox.url + path, timeout=PACE.request_timeout_seconds, **arguments)
                    reply.raise_for_status()
                    refund = profile.refund_in(reply.json())
                    status, reference = refund["status"], refund[profile.id_field]
                    return Standing(state="pending" if status == "pending" else "succeeded", reference=reference)
                except (requests.RequestException, KeyError, TypeError):
                    time.sleep(PAUSE_SECONDS)
        return Standing(state="failed", has_open_exception=True)  # It shows the error to whoever asked.
