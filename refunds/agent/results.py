"""A tool call's result, in the one form that REST, MCP and the built-in drafters all get."""

from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any

from approvals.language.speaking import say
from approvals.models import Proposal, Status
from approvals.proposals.repeats import AlreadyRefunded
from ledger.errors import Refusal
from refunds.agent.presenters.presenting import show_linked, show_proposal
from refunds.agent.presenters.problems import problem_of
from refunds.agent.tools import answers, next_steps
from refunds.agent.tools.looking import still_looking
from refunds.cases.replies import hand_over_sentence

RUN_ENDED = "run_ended"
REPEAT_WARNING = (
    "You already made this exact call, and this is the same result. Nothing was done twice. "
    "A third time will end the run and hand the case to staff."
)


@dataclass(frozen=True)
class Result:
    status: int
    # The tool's answer, or an RFC 9457 problem. Both have money_moved, next_step and customer_message.
    body: dict[str, Any]
    # The proposal that it is about, if there is one.
    proposal_id: str | None = None

    @property
    def is_refusal(self) -> bool:
        return self.status >= HTTPStatus.BAD_REQUEST

    @property
    def code(self) -> str:
        return str(self.body["code"]) if self.is_refusal else ""

    @property
    def ends_run(self) -> bool:
        return self.code in (RUN_ENDED, "paused", "case_closed", "customer_erased", "case_not_found")

    def with_warning(self) -> "Result":
        return replace(self, body={**self.body, "warning": REPEAT_WARNING})


def answered(answer: answers.Answer, *, creates: bool) -> Result:
    body = answer.model_dump(mode="json", exclude={"warning"})
    if not isinstance(answer, answers.ProposalAnswer):
        return Result(HTTPStatus.OK.value, body)
    status = HTTPStatus.CREATED if creates and not answer.replayed else HTTPStatus.OK
    return Result(status.value, body, str(answer.id))


def refused(refusal: Refusal, *, about: Proposal | None = None) -> Result:
    """A refusal about a proposal shows it as it stands, since "refused" alone could be read as "not paid"."""
    problem = problem_of(refusal)
    body = problem.model_dump(mode="json") | {"next_step": next_steps.after_refusal(problem.code, problem.status)}
    shown = show_proposal(about) if about else None
    if isinstance(refusal, AlreadyRefunded):
        # The parts that failed are shown too, or half a refund would pass for the whole.
        first = refusal.proposals[0]
        shown = show_linked(refusal.proposals) if first.status == Status.SUPERSEDED else show_proposal(first)
        if shown.money_moved == "partly":
            body["next_step"] = next_steps.after_proposal(shown)
        elif refusal.units_remain:
            body["next_step"] = next_steps.UNITS_REMAIN if refusal.another_would_help else next_steps.FOR_STAFF
        body["units_remain"] = refusal.units_remain
        body["receipt"] = {
            "proposal_id": str(shown.id),
            "amount_minor": sum(
                each.operation_or_none.paid_minor for each in refusal.proposals if each.operation_or_none
            ),
            "currency": shown.currency,
            "reference": shown.refund.reference if shown.refund else None,
        }
    if shown:
        body["proposal"] = shown.model_dump(mode="json")
    sentences = [shown.customer_message if shown else "", hand_over_sentence() if problem.code == RUN_ENDED else ""]
    body["customer_message"] = " ".join(filter(None, sentences)) or still_looking()
    body["money_moved"] = shown.money_moved if shown else "no"
    return Result(problem.status, body, str(shown.id) if shown else None)


def without_details(result: Result) -> Result:
    """For a sender who is not the customer. The agent still sees the order, but is given nothing about it to quote."""
    sentence = say("Thank you for your message. We give details of an order only to the address that is on it.")

    def withheld(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: sentence if name == "customer_message" else withheld(each) for name, each in value.items()}
        return [withheld(each) for each in value] if isinstance(value, list) else value

    return replace(result, body=withheld(result.body))
