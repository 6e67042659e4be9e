"""One drafter's work on one message: its only way to act, and what the work has come to so far."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from ledger.books.notes import MAX_NOTE_LENGTH
from refunds.access.callers.models import Caller
from refunds.agent.harness import call_tool
from refunds.agent.results import RUN_ENDED, Result
from refunds.agent.tools import TOOLS, further_claims, unmet_requests
from refunds.cases import outcomes
from refunds.cases.models import Case, Message

# The server's to say. A drafter that named its own run could start a new one to escape the harness's limits.
FIXED_ARGUMENTS = ("case_id", "run_id")
# A match is unique only among all of a customer's orders, so a longer list is never read in part.
MAX_ORDERS = 500


class GaveUp(Exception):
    """The case goes to staff, who are shown this sentence."""


@dataclass
class Draft:
    case: Case
    message: Message
    agent: Caller
    model: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    # Every order that list_orders has shown in full, by number.
    orders: dict[str, dict[str, Any]] = field(default_factory=dict)
    has_seen_briefs: bool = False
    is_handed_over: bool = False
    has_asked: bool = False
    _has_acted: bool = False
    _looked_up: list[UUID] = field(default_factory=list)
    # Why an action was refused, for as long as no later call has made it good.
    _unmet: dict[tuple[str, str], str] = field(default_factory=dict)

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Result:
        own = {key: value for key, value in (arguments or {}).items() if key not in FIXED_ARGUMENTS}
        result = call_tool(agent=self.agent, name=name, arguments=own | {"case_id": self.case.id}, message=self.message)
        if result.ends_run or result.code == "rate_limited":
            self.is_handed_over |= result.code == RUN_ENDED  # The harness has done that, with its own reason.
            raise GaveUp(result.body["detail"])
        self._note(name, own, result)
        return result

    def read_every_order(self) -> None:
        offset = 0
        while offset is not None:
            if offset >= MAX_ORDERS:
                raise GaveUp(_("This customer has over {limit} orders, too many to match.").format(limit=MAX_ORDERS))
            offset = self.call("list_orders", {"offset": offset, "full": True}).body["next_offset"]
        self.has_seen_briefs = False

    def ask(self, question: str) -> None:
        """The customer reads these very words, so only the desk may have written them."""
        outcomes.conclude_asked(
            case=self.case, message=self.message, question=question[:MAX_NOTE_LENGTH], actor=self.agent.actor
        )
        self.has_asked = True

    def hand_over(self, why: str) -> None:
        """Not through the tool, which a paused or stopped drafter can no longer call."""
        if not self.is_handed_over:
            outcomes.hand_over(case=self.case, why=why[:MAX_NOTE_LENGTH], actor=self.agent.actor)

    def conclude(self) -> None:
        """Sets the outcome by what the tools did. What the drafter says that it did counts for nothing."""
        only_looked = self._looked_up and not (self._has_acted or self.has_asked)
        if only_looked and unmet_requests.asks_for_a_new_refund(self.case):
            raise GaveUp(unmet_requests.why_for_staff())
        if self._looked_up:
            outcomes.conclude_answered(
                case=self.case, message=self.message, proposal_ids=self._looked_up, actor=self.agent.actor
            )
        if self._unmet:
            raise GaveUp(_("The desk refused part of the draft.") + " " + " ".join(dict.fromkeys(self._unmet.values())))
        if not (self._has_acted or self.has_asked or self._looked_up):
            raise GaveUp(_("The drafter stopped without proposing, answering or asking anything."))

    def _note(self, name: str, arguments: Mapping[str, Any], result: Result) -> None:
        if name in TOOLS and TOOLS[name].is_read_only:
            if name == "list_orders" and not result.is_refusal:
                in_full = {order["number"]: order for order in result.body["orders"] if "lines" in order}
                self.orders |= in_full
                self.has_seen_briefs |= len(in_full) < len(result.body["orders"])
            if name == "get_refund_status" and not result.is_refusal:
                self._looked_up.append(UUID(result.proposal_id))
            return
        subject = (name, str(arguments.get("order") or arguments.get("proposal_id")))
        is_answered_by_receipt = result.code == "already_refunded" and not result.body["units_remain"]
        if result.is_refusal and not is_answered_by_receipt:
            is_further = result.code == "already_refunded"
            self._unmet[subject] = further_claims.why_for_staff() if is_further else result.body["detail"]
            return
        self._unmet.pop(subject, None)
        self._has_acted = True
        self.is_handed_over |= name == "hand_over"
