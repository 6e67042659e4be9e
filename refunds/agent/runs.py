"""The record of a run: each call before it runs, its result after, and what it cost. Writers hold the case's lock."""

import json
import re
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Max

from ledger.core import signing
from ledger.core.actors import Actor
from ledger.db import history
from ledger.models import Note
from refunds.agent.redaction import Redactor
from refunds.agent.results import Result
from refunds.cases.lookup import lock_case
from refunds.cases.models import Case, Message, Run, ToolCall, ToolResult

MAX_LOGGED_LENGTH = 20_000


def find_or_start(case: Case, message: Message, *, agent: Actor, name: str = "") -> Run:
    runs = case.runs.filter(agent_id=agent.id, name=name)
    run = (runs if name else runs.filter(message=message)).first()
    return run or history.save(
        Run(case=case, agent_id=agent.id, name=name, message=message), actor=agent, reason="Started"
    )


def record_call(
    run: Run, message: Message, *, tool: str, arguments: dict[str, Any], is_counted: bool, redactor: Redactor
) -> ToolCall:
    logged = redactor.json(arguments)
    # Only a refund's `reason` is a code. For the other tools it is the justification.
    why = logged.pop("justification", None) or (logged.pop("reason", None) if "order" not in logged else None)
    return ToolCall.objects.create(
        run=run,
        step=run.calls.aggregate(last=Max("step", default=0))["last"] + 1,
        message=message,
        # The column is permanent, and a made-up name could be any text.
        tool=tool if re.fullmatch(r"[A-Za-z_.-]{1,64}", tool) else "unknown",
        arguments=_note(_as_json(logged), run.case) if logged else None,
        justification=_note(str(why), run.case) if why else None,
        fingerprint=_fingerprint([tool, arguments]) if is_counted else "",
        **run.agent.columns(),
    )


def record_result(call: ToolCall, result: Result, *, is_repeat: bool, redactor: Redactor) -> None:
    # The messages are stored already, and every poll would copy them.
    logged = redactor.json({name: value for name, value in result.body.items() if name != "messages"})
    ToolResult.objects.create(
        call=call,
        http_status=result.status,
        code=result.code,
        money_moved=result.body["money_moved"],
        proposal_id=result.proposal_id,
        body=_note(_as_json(logged), call.run.case),
        fingerprint=_result_fingerprint(call, result) if call.fingerprint else "",
        is_repeat=is_repeat,
        **call.actor.columns(),
    )


def earlier_result(call: ToolCall) -> ToolResult | None:
    """What the same call last came to in this run."""
    same = ToolResult.objects.filter(call__run=call.run, call__fingerprint=call.fingerprint)
    return same.order_by("id").last()


def is_unchanged(earlier: ToolResult, call: ToolCall, result: Result) -> bool:
    return earlier.fingerprint == _result_fingerprint(call, result)


def counted_steps(call: ToolCall) -> int:
    """Up to and including this call."""
    return call.run.calls.filter(step__lte=call.step).exclude(fingerprint="").count()


@transaction.atomic
def record_usage(
    *,
    case: Case,
    message: Message,
    agent: Actor,
    duration: timedelta,
    model: str = "",
    input_tokens: int | None = None,
    output_tokens: int | None = None,
) -> None:
    run = find_or_start(lock_case(case), message, agent=agent)
    usage = {"model": model[:200], "input_tokens": input_tokens, "output_tokens": output_tokens}
    history.change(
        run, actor=agent, reason="Usage recorded", duration_ms=duration // timedelta(milliseconds=1), **usage
    )


def _result_fingerprint(call: ToolCall, result: Result) -> str:
    # The same answer to a newer message is news: that message has still to get its outcome.
    return _fingerprint([call.message_id, _substance(result.body)])


def _substance(body: dict[str, Any]) -> dict[str, Any]:
    """A proposal and its replay are the same answer."""
    kept = {name: value for name, value in body.items() if name not in ("replayed", "next_step", "warning")}
    return kept | {"linked": [_substance(each) for each in body.get("linked", ())]}


def _fingerprint(value: Any) -> str:
    # Keyed, so that erased words cannot be recovered from it by guessing.
    return signing.sign("tool call", json.dumps(value, sort_keys=True, default=str))


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _note(text: str, case: Case) -> Note:
    storable = text[:MAX_LOGGED_LENGTH].replace("\x00", "").encode(errors="replace").decode()
    return Note.objects.create(text=storable, customer_id=case.customer_id)
