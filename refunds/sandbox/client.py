"""Sets up the sandbox processor's payments and faults, and reads its books. See README.md here."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import requests
from requests import Response
from requests.adapters import HTTPAdapter

from refunds.sandbox.server.adyen.objects import MERCHANT_ACCOUNT as ADYEN_MERCHANT_ACCOUNT  # noqa: F401
from refunds.sandbox.server.dialects import DIALECTS
from refunds.sandbox.server.faults import ANY_PAYMENT, Fault  # noqa: F401
from refunds.sandbox.server.paypal.objects import CLIENT_ID as PAYPAL_CLIENT_ID  # noqa: F401
from refunds.sandbox.server.razorpay.objects import KEY_ID as RAZORPAY_KEY_ID  # noqa: F401
from refunds.sandbox.server.shopify.events import CLIENT_ID as SHOPIFY_CLIENT_ID  # noqa: F401
from refunds.sandbox.server.stripe.objects import sign
from refunds.sandbox.server.switches import Temper

TIMEOUT_SECONDS = 30


class SandboxError(Exception):
    """The sandbox refused a command, or could not be reached."""


@dataclass(frozen=True)
class Refund:
    id: str
    payment: str
    amount: int
    currency: str  # Lower case.
    status: str
    metadata: dict[str, str]
    idempotency_key: str | None
    listable: bool
    created: int
    reason: str | None
    failure_reason: str | None
    bank_reference: str | None
    reference: str | None = None  # The sender's own name for it: a receipt, reference or invoice id.

    @property
    def is_paid(self) -> bool:
        """Whether the money has left or is on its way."""
        return self.status not in ("failed", "canceled", "reversed")


@dataclass(frozen=True)
class Request:
    payment: str | None
    key: str | None
    body: str
    status: int | None  # None when the sandbox dropped the connection.
    received_at: float


@dataclass(frozen=True)
class Traffic:
    requests: dict[str, int]  # By endpoint, such as "POST /v1/refunds".
    throttled: int  # How many of them were answered 429.

    @property
    def total(self) -> int:
        return sum(self.requests.values())


@dataclass(frozen=True)
class Armed:
    payment: str
    fault: Fault
    times: int  # Still to come.
    seconds: float | None


@dataclass(frozen=True)
class Fired:
    by_fault: Counter[Fault]
    by_payment: dict[str, Counter[Fault]]


class ControlClient:
    """Calls the control API of one stand-in."""

    def __init__(self, url: str, api_key: str) -> None:
        self.url = url
        self.api_key = api_key
        # Its connection pool is thread-safe, and nothing else in the session changes after this.
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.headers["Authorization"] = f"Bearer {api_key}"
        self._session.mount("http://", HTTPAdapter(pool_maxsize=64))

    def close(self) -> None:
        self._session.close()

    def _call(self, command: str, **arguments: object) -> Any:
        reply = self._request("POST", f"control/{command}", arguments)
        try:
            return reply.json()
        except requests.JSONDecodeError as error:
            raise SandboxError(f"What answers at {self.url} is not the sandbox.") from error

    def _request(self, method: str, path: str, arguments: dict[str, object] | None = None) -> Response:
        try:
            reply = self._session.request(method, f"{self.url}/{path}", json=arguments, timeout=TIMEOUT_SECONDS)
            if not reply.ok:
                raise SandboxError(reply.json()["error"])
        except requests.RequestException as error:
            command = path.removeprefix("control/")
            raise SandboxError(f"The sandbox at {self.url} did not answer {command}: {error}") from error
        return reply


class SandboxClient(ControlClient):
    """Amounts are minor units, as on the wire. A `reference` of None means every payment. Threads may share one."""

    def __init__(self, url: str, api_key: str, dialect: str = "stripe") -> None:
        if dialect not in DIALECTS:
            raise SandboxError(f"The sandbox does not speak {dialect}. Choose from: {', '.join(DIALECTS)}.")
        self._root, self._dialect = url.rstrip("/"), DIALECTS[dialect]
        self.dialect = dialect
        super().__init__(self._root + self._dialect.path, api_key)

    def speaking(self, dialect: str) -> "SandboxClient":
        """A client for another processor in the same sandbox. Each has its own books, faults and webhooks."""
        client = SandboxClient(self._root, self.api_key, dialect)
        client._session = self._session
        return client

    def add_payment(
        self, reference: str, amount: int, currency: str, captured: int | None = None, enforce_balance: bool = False
    ) -> None:
        self._call(
            "add_payment",
            reference=reference,
            amount=amount,
            currency=currency,
            captured=captured,
            enforce_balance=enforce_balance,
        )

    def put_order(self, *, enforce_balance: bool = True, is_announced: bool = True, **order: object) -> None:
        """At Shopify: make or change an order, with the fields of the stand-in's `Order`."""
        self._call("put_order", order=order, enforce_balance=enforce_balance, is_announced=is_announced)

    def refund_in_admin(self, reference: str, amount: int, lines: dict[int, int] | None = None, **more: object) -> str:
        """At Shopify: refund as a colleague would, with quantities by line. Returns the transaction's id."""
        return self._call("refund_in_admin", reference=reference, amount=amount, lines=lines or {}, **more)

    def times_throttled(self) -> int:
        return self._call("throttled")

    def describe_payment(self, reference: str, created: int | None = None, **purchase: object) -> None:
        """Say when a payment was made, as a Unix time, and give the fields of `Purchase`."""
        self._call("describe_payment", reference=reference, purchase=purchase, created=created)

    def backdate_refund(self, refund_id: str, created: int) -> None:
        self._call("backdate_refund", refund_id=refund_id, created=created)

    def arm(self, reference: str, fault: Fault | str, times: int = 1, seconds: float | None = None) -> None:
        """Arm a fault on one payment, or on `ANY_PAYMENT`."""
        self._call("arm", reference=reference, fault=fault, times=times, seconds=seconds)

    def set_traits(self, reference: str, *traits: str) -> None:
        """Replace the traits of one payment or, under `ANY_PAYMENT`, of the account and its key."""
        self._call("set_traits", reference=reference, traits=traits)

    def set_switches(self, temper: Temper = "kind", **overrides: object) -> None:
        """Take all that the processor leaves undocumented the kind way or the harsh way, except as overridden."""
        self._call("set_switches", temper=temper, overrides=overrides)

    def switches(self) -> dict[str, Any]:
        return self._call("switches")

    def set_latency(self, seconds: float) -> None:
        """Delay every reply of the processor's own routes, look-ups included. Other requests go on meanwhile."""
        self._call("set_latency", seconds=seconds)

    def set_limits(self, mode: str | None) -> None:
        """Stripe only: enforce the rate limits of a "live" or a "test" account, or none, and count `traffic` afresh."""
        self._call("set_limits", mode=mode)

    def traffic(self) -> Traffic:
        return Traffic(**self._call("traffic"))

    def clear(self, reference: str | None = None) -> None:
        """Disarm faults and end outages. Delayed work stays."""
        self._call("clear", reference=reference)

    def armed(self) -> list[Armed]:
        return [Armed(**row | {"fault": Fault(row["fault"])}) for row in self._call("armed")]

    def fired(self) -> Fired:
        fired = Fired(Counter(), {})
        for row in self._call("fired"):
            fault = Fault(row["fault"])
            fired.by_fault[fault] += row["times"]
            fired.by_payment.setdefault(row["payment"], Counter())[fault] = row["times"]
        return fired

    def refunds(self, reference: str | None = None) -> list[Refund]:
        """The true books, oldest first, whatever the lists show. The released part of a capture is left out."""
        return [Refund(**row) for row in self._call("refunds", reference=reference)]

    def paid(self, reference: str) -> list[int]:
        return [refund.amount for refund in self.refunds(reference) if refund.is_paid]

    def requests(self, reference: str | None = None) -> list[Request]:
        """Every request to create a refund, oldest first."""
        return [Request(**row) for row in self._call("requests", reference=reference)]

    def refund_elsewhere(
        self,
        reference: str,
        amount: int,
        metadata: dict[str, str] | None = None,
        currency: str | None = None,
        our_reference: str | None = None,
    ) -> Refund:
        """Refund as a person would in the processor's dashboard."""
        row = self._call(
            "refund_elsewhere",
            reference=reference,
            amount=amount,
            metadata=metadata,
            currency=currency,
            our_reference=our_reference,
        )
        return Refund(**row)

    def set_status(self, refund_id: str, status: str, failure_reason: str | None = None) -> None:
        self._call("set_status", refund_id=refund_id, status=status, failure_reason=failure_reason)

    def set_bank_reference(self, refund_id: str, text: str) -> None:
        self._call("set_bank_reference", refund_id=refund_id, text=text)

    def open_dispute(self, reference: str, amount: int, currency: str | None = None, stage: str = "open") -> str:
        return self._call("open_dispute", reference=reference, amount=amount, currency=currency, stage=stage)

    def move_dispute(self, dispute_id: str, stage: str) -> None:
        self._call("move_dispute", dispute_id=dispute_id, stage=stage)

    def close_dispute(self, dispute_id: str, won: bool) -> None:
        self._call("close_dispute", dispute_id=dispute_id, won=won)

    def forget_keys(self, reference: str | None = None) -> None:
        self._call("forget_keys", reference=reference)

    def run_delayed(self, reference: str | None = None) -> None:
        """Do delayed commits and status changes now, end list lags, and make waiting webhooks due."""
        self._call("run_delayed", reference=reference)

    def pending_work(self) -> int:
        """The number of delayed actions and undelivered webhooks."""
        return self._call("pending_work")

    def set_webhook(self, url: str | None, secret: str | None = None) -> None:
        """Send later events to a loopback URL. None removes the endpoint, with what was still owed to it."""
        self._call("set_webhook", url=url, secret=secret)

    def events(self, reference: str | None = None) -> list[dict[str, Any]]:
        """Every event as a webhook would carry it, oldest first, whether or not it was delivered."""
        return self._call("events", reference=reference)

    @staticmethod
    def signed(event: dict[str, Any], secret: str, at: int | None = None) -> tuple[bytes, str]:
        """The body and Stripe-Signature header of a webhook, signed now or at a Unix time."""
        return sign(event, secret, at)

    def sealed(self, event: dict[str, Any], secret: str) -> tuple[bytes, dict[str, str]]:
        """The body and headers of a webhook, signed as this processor signs."""
        return self._dialect.seal(event, secret)

    def settlement_report(self) -> bytes:
        """All that has settled so far, as the CSV file that the processor's dashboard would give."""
        return self._request("GET", "settlement-report.csv").content

    def reset(self) -> None:
        """Forget everything of this processor's, its switches and webhook endpoint included."""
        self._call("reset")
