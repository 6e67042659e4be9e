"""The one way to call a tool, so that outside agents and built-in drafters meet the same guards.

A call commits its record, prepares with no transaction open, and then runs under the case's lock. No answer comes from
a cache: a repeated call runs again, and counts as a repeat only if it comes to the same result. So nobody is given a
stale word about money, and a retry after something has changed is not taken for a loop.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import ValidationError

from approvals.language.speaking import speaking_to
from approvals.models import Proposal
from approvals.proposals.repeats import AlreadyRefunded
from ledger.core import tracing
from ledger.core.actors import WORKER
from ledger.db import history
from ledger.db.revisions import believe
from ledger.errors import Conflict, Forbidden, NotFound, Refusal
from refunds.access.callers import managing, scopes
from refunds.access.callers.models import Caller
from refunds.agent import results, runs
from refunds.agent.presenters.problems import invalid_fields
from refunds.agent.redaction import Redactor
from refunds.agent.results import Result
from refunds.agent.tools import TOOLS, further_claims
from refunds.agent.tools.arguments import Arguments
from refunds.agent.tools.definition import Context, Tool
from refunds.cases import lookup, outcomes
from refunds.cases.models import Case, Message, Run, ToolCall, ToolResult

# Several times what the longest honest draft takes. Polls are not counted.
MAX_STEPS = 100


@dataclass(frozen=True)
class _Valid:
    tool: Tool
    given: Arguments


def call_tool(*, agent: Caller, name: str, arguments: Mapping[str, Any], message: Message | None = None) -> Result:
    """`arguments` are the tool's own, with `case_id`. A refusal is returned as a result, never raised.

    Call it with no transaction open. `message` is the one being answered: by default, the case's latest.
    """
    with tracing.step(f"tool {name if name in TOOLS else 'unknown'}"):
        result = _call(agent, name, dict(arguments), message)
        tracing.note(status=int(result.status), code=result.code)
        return result


def _call(agent: Caller, name: str, arguments: dict[str, Any], message: Message | None) -> Result:
    try:
        scopes.require(agent, "cases", is_reading=name in TOOLS and TOOLS[name].is_read_only)
        case = _admit(agent, arguments.pop("case_id", None))
    except Refusal as refusal:
        return results.refused(refusal)
    request = _read(name, arguments)
    redactor = Redactor(list(case.customer.orders.values_list("number", flat=True)))
    call = _record_call(case, message, agent, name, arguments, request, redactor)
    if isinstance(request, _Valid) and request.tool.prepare and not call.run.ended_because:
        with suppress(Refusal):  # The tool itself will meet it again, and answer for it.
            request.tool.prepare(case, request.given)
    with transaction.atomic(), speaking_to(case.customer, case.shop):
        context = Context(lookup.lock_case(case), call.message, agent.actor, redactor.text)
        result, is_repeat = _guarded(context, call, request)
        runs.record_result(call, result, is_repeat=is_repeat, redactor=redactor)
    return result


def _admit(agent: Caller, case_id: object) -> Case:
    # A drafter's copy may date from before staff paused it.
    agent = Caller.objects.select_related("shop").get(pk=agent.pk)
    believe(agent)
    managing.admit(agent)
    try:
        case = lookup.find_case(agent.shop, UUID(str(case_id)))
    except ValueError:
        raise lookup.no_such_case() from None
    lookup.refuse_if_erased(case.customer)
    if timezone.now() >= lookup.closes_to_agents_at(case):
        sentence = _("This case closed to agents after {days} days with no message. A new message reopens it.")
        raise Forbidden("case_closed", sentence, days=lookup.QUIET_SPELL.days)
    return case


def _read(name: str, arguments: dict[str, Any]) -> _Valid | Refusal:
    """A call that makes no sense is still recorded and counted, or a confused model could go on for ever."""
    if name not in TOOLS:
        return NotFound("unknown_tool", _("There is no such tool. There are: {tools}."), tools=", ".join(TOOLS))
    try:
        return _Valid(TOOLS[name], TOOLS[name].arguments.model_validate(arguments))
    except ValidationError as error:
        return invalid_fields(error.errors())


@transaction.atomic
def _record_call(
    case: Case,
    message: Message | None,
    agent: Caller,
    name: str,
    arguments: dict[str, Any],
    request: _Valid | Refusal,
    redactor: Redactor,
) -> ToolCall:
    case = lookup.lock_case(case)
    message = message or lookup.latest_message(case)
    run = runs.find_or_start(case, message, agent=agent.actor, name=_run_name(arguments.get("run_id")))
    if isinstance(request, _Valid):
        arguments = request.given.model_dump(mode="json", exclude_defaults=True)
    arguments = {key: value for key, value in arguments.items() if key != "run_id"}
    is_poll = isinstance(request, _Valid) and request.tool.is_poll
    return runs.record_call(run, message, tool=name, arguments=arguments, is_counted=not is_poll, redactor=redactor)


def _run_name(run_id: object) -> str:
    try:
        return Arguments.model_validate({"run_id": run_id}).run_id or ""
    except ValidationError:
        return ""


def _guarded(context: Context, call: ToolCall, request: _Valid | Refusal) -> tuple[Result, bool]:
    """The result, and whether it repeats an earlier one."""
    if not call.fingerprint:
        return _run(context, request), False
    call.run.refresh_from_db()
    earlier = runs.earlier_result(call)
    if not call.run.ended_because and runs.counted_steps(call) > MAX_STEPS:
        _end(context, call, Run.Ending.STEPS)
    if call.run.ended_because:
        return _ended(context, call, request, earlier), False
    with transaction.atomic():
        result = _run(context, request)
        if earlier is None or not runs.is_unchanged(earlier, call, result):
            return result, False
        transaction.set_rollback(True)  # Whatever a repeat did, such as queue a second receipt, is undone.
    if not earlier.is_repeat:
        return result.with_warning(), True
    _end(context, call, Run.Ending.LOOP)
    return _ended(context, call, request, earlier), True


def _run(context: Context, request: _Valid | Refusal) -> Result:
    return _for_the_sender(context.case, _result_of(context, request))


def _for_the_sender(case: Case, result: Result) -> Result:
    return results.without_details(result) if case.is_from_another_address else result


def _result_of(context: Context, request: _Valid | Refusal) -> Result:
    if isinstance(request, Refusal):
        return results.refused(request)
    try:
        with transaction.atomic():
            answer = request.tool.run(context, request.given)
    except Refusal as refusal:
        if isinstance(refusal, AlreadyRefunded) and not request.tool.is_read_only:
            further_claims.after_refusal(context, refusal)
        return results.refused(refusal, about=_named_proposal(context.case, request))
    return results.answered(answer, creates=request.tool.name == "propose_refund")


def _end(context: Context, call: ToolCall, because: Run.Ending) -> None:
    history.change(call.run, actor=WORKER, reason="Ended", ended_because=because)
    why = _("The desk stopped the agent at {tool}. {because}.").format(tool=call.tool, because=because.label)
    outcomes.hand_over(case=context.case, why=why, actor=WORKER)


def _ended(context: Context, call: ToolCall, request: _Valid | Refusal, earlier: ToolResult | None) -> Result:
    because = call.run.ended_because
    sentence = _("This run has ended, and the case was handed to staff. {why}.")
    refusal = Conflict(results.RUN_ENDED, sentence, why=str(Run.Ending(because).label), because=str(because))
    about = (earlier and earlier.proposal) or _named_proposal(context.case, request)
    return _for_the_sender(context.case, results.refused(refusal, about=about))


def _named_proposal(case: Case, request: _Valid | Refusal) -> Proposal | None:
    given = request.given if isinstance(request, _Valid) else None
    if proposal_id := getattr(given, "proposal_id", None) or getattr(given, "supersedes", None):
        with suppress(NotFound):
            return lookup.customers_proposal(case, proposal_id)
    return None
