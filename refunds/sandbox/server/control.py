"""The control API, `POST /control/<command>` with JSON arguments: sets up payments and faults, and opens the books."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field, StringConstraints, ValidationError, validate_call
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from refunds.sandbox.server.books import MAX_AMOUNT, NotFound, Refund, RefundStatus
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.faults import Fault
from refunds.sandbox.server.intake import Intake
from refunds.sandbox.server.outbox import Endpoint
from refunds.sandbox.server.processor import Processor
from refunds.sandbox.server.purchases import Purchase
from refunds.sandbox.server.stages import Stage
from refunds.sandbox.server.store import Store
from refunds.sandbox.server.switches import Seconds, Temper
from refunds.sandbox.server.traits import Trait
from refunds.sandbox.server.wire import BadBody, Wire

Text = Annotated[str, StringConstraints(min_length=1, max_length=255)]
Url = Annotated[str, StringConstraints(max_length=2000)]
Currency = Annotated[str, StringConstraints(pattern="^[A-Za-z]{3}$", to_lower=True)]
Amount = Annotated[int, Field(strict=True, ge=1, le=MAX_AMOUNT)]
Captured = Annotated[int, Field(strict=True, ge=0, le=MAX_AMOUNT)]
Times = Annotated[int, Field(strict=True, ge=1, le=10**9)]
Moment = Annotated[int, Field(strict=True, ge=0, lt=2**32)]
Metadata = Annotated[dict[Text, Annotated[str, StringConstraints(max_length=500)]], Field(max_length=50)]


def control_route(processor: Processor, intake: Intake, wire: Wire, own: dict[str, Callable[..., Any]]) -> Route:
    instance = Commands(processor, intake, wire)
    usual = {name: getattr(instance, name) for name in vars(Commands) if not name.startswith("_")}
    return commands_route(usual | own, processor.store, wire)


def commands_route(methods: dict[str, Callable[..., Any]], store: Store, wire: Wire) -> Route:
    commands: dict[str, Callable[..., Any]] = {name: validate_call(each) for name, each in methods.items()}

    async def endpoint(request: Request) -> Response:
        if not wire.is_authorized(request):
            return _refusal("The sandbox's API key is missing or wrong.", 401)
        if (command := commands.get(request.path_params["command"])) is None:
            return _refusal(f"There is no such command. Choose from: {', '.join(commands)}.", 404)
        try:
            arguments = json.loads(await wire.read(request) or b"{}")
            if not isinstance(arguments, dict):
                return _refusal("The arguments must be a JSON object.", 400)
            with store.transaction():
                return JSONResponse(command(**arguments))
        except ValidationError as error:
            return _refusal("; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors()), 400)
        except (ValueError, RecursionError, BadBody) as error:
            return _refusal(str(error), 400)
        except NotFound as error:
            return _refusal(str(error), 404)

    return Route("/control/{command}", endpoint, methods=["POST"])


def report_route(processor: Processor, wire: Wire) -> Route:
    async def endpoint(request: Request) -> Response:
        if not wire.is_authorized(request):
            return _refusal("The sandbox's API key is missing or wrong.", 401)
        attachment = f'attachment; filename="{processor.dialect.name}-settlement-report.csv"'
        report = processor.dialect.settlement_report(processor.books)
        return Response(report, headers={"Content-Disposition": attachment}, media_type="text/csv")

    return Route("/settlement-report.csv", endpoint)


class Commands:
    """Each public method is a command, and its annotations are the checks on its arguments."""

    def __init__(self, processor: Processor, intake: Intake, wire: Wire) -> None:
        self._wire = wire
        self._processor = processor
        self._dialect = processor.dialect
        self._intake = intake

    def add_payment(
        self,
        reference: Text,
        amount: Amount,
        currency: Currency,
        captured: Captured | None = None,
        enforce_balance: bool = False,
    ) -> None:
        captured = amount if captured is None else captured
        self._processor.add_payment(reference, amount, currency, captured, enforce_balance)

    def describe_payment(self, reference: Text, purchase: Purchase, created: Moment | None = None) -> None:
        self._processor.books.describe(reference, purchase, created)

    def backdate_refund(self, refund_id: Text, created: Moment) -> None:
        self._processor.books.set_created(refund_id.removeprefix(self._dialect.refund_prefix), created)

    def arm(self, reference: Text, fault: Fault, times: Times = 1, seconds: Seconds | None = None) -> None:
        if fault not in Fault.of(self._dialect.name):
            raise ValueError(f"{fault} is not among the faults of {self._dialect.name}.")
        self._processor.arming.arm(reference, fault, times, seconds)

    def set_traits(self, reference: Text, traits: list[Trait]) -> None:
        if foreign := [trait for trait in traits if trait not in self._dialect.traits]:
            raise ValueError(f"{foreign[0]} is not among the traits of {self._dialect.name}.")
        self._processor.traits.set(reference, traits)

    def set_switches(self, temper: Temper, overrides: dict[Text, Any]) -> None:
        self._processor.switches.set(temper, overrides)

    def switches(self) -> Json:
        return self._processor.switches.shown()

    def set_latency(self, seconds: Seconds) -> None:
        self._wire.latency_seconds = seconds

    def clear(self, reference: Text | None = None) -> None:
        self._intake.clear_faults(reference)

    def armed(self) -> list[Json]:
        fields = ("payment", "fault", "times", "seconds")
        return [{name: row[name] for name in fields} for row in self._processor.arming.armed()]

    def fired(self) -> list[Json]:
        return [dict(row) for row in self._processor.arming.fired()]

    def refunds(self, reference: Text | None = None) -> list[Json]:
        return [self._booked(each) for each in self._processor.books.refunds(reference) if not each.is_release]

    def requests(self, reference: Text | None = None) -> list[Json]:
        fields = ("payment", "key", "body", "status", "received_at")
        return [{name: row[name] for name in fields} for row in self._processor.store.rows_of("requests", reference)]

    def refund_elsewhere(
        self,
        reference: Text,
        amount: Amount,
        metadata: Metadata | None = None,
        currency: Currency | None = None,
        our_reference: Text | None = None,
    ) -> Json:
        refund = self._processor.refund_elsewhere(reference, amount, metadata or {}, currency, our_reference)
        return self._booked(refund)

    def set_status(self, refund_id: Text, status: RefundStatus, failure_reason: Text | None = None) -> None:
        self._processor.set_status(refund_id.removeprefix(self._dialect.refund_prefix), status, failure_reason)

    def set_bank_reference(self, refund_id: Text, text: Text) -> None:
        self._processor.set_bank_reference(refund_id.removeprefix(self._dialect.refund_prefix), text)

    def open_dispute(
        self, reference: Text, amount: Amount, currency: Currency | None = None, stage: Stage = Stage.OPEN
    ) -> str:
        return self._dialect.dispute_prefix + self._processor.open_dispute(reference, amount, currency, stage).token

    def move_dispute(self, dispute_id: Text, stage: Stage) -> None:
        self._processor.move_dispute(dispute_id.removeprefix(self._dialect.dispute_prefix), stage)

    def close_dispute(self, dispute_id: Text, won: bool) -> None:
        self.move_dispute(dispute_id, Stage.WON if won else Stage.LOST)

    def forget_keys(self, reference: Text | None = None) -> None:
        self._processor.keys.forget(reference)

    def run_delayed(self, reference: Text | None = None) -> None:
        self._intake.run_delayed(reference)

    def pending_work(self) -> int:
        return self._processor.agenda.size() + self._processor.outbox.size()

    def set_webhook(self, url: Url | None, secret: Text | None = None) -> None:
        if url is not None and secret is None:
            raise ValueError("A webhook endpoint needs a secret.")
        if secret is not None and self._dialect.secret_is_hex and not re.fullmatch("([0-9A-Fa-f]{2})+", secret):
            raise ValueError(f"A webhook secret for {self._dialect.name} is written in hexadecimal.")
        self._processor.outbox.set_endpoint(None if url is None or secret is None else Endpoint(url, secret))

    def events(self, reference: Text | None = None) -> list[Json]:
        switches = self._processor.switches.read()
        return [self._dialect.event_object(event, switches) for event in self._processor.outbox.events(reference)]

    def reset(self) -> None:
        self._processor.store.empty()
        self._wire.latency_seconds = 0

    def _booked(self, refund: Refund) -> Json:
        internal = ("token", "is_release", "times_paid", "changed")
        fields = {name: value for name, value in vars(refund).items() if name not in internal}
        return {"id": self._dialect.refund_prefix + refund.token, **fields}


def _refusal(message: str, status: int) -> Response:
    return JSONResponse({"error": message}, status)
