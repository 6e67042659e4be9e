"""What a ticket has not been told yet. It is worked out at each try, so a late post never carries stale words."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from approvals.language.speaking import speaking_to
from approvals.models import WAITING, Proposal, Status
from approvals.proposals import wording
from ledger.books.mismatches import settled_amount
from ledger.core.states import State
from refunds.cases import lookup, replies
from refunds.cases.models import Case, CaseOutcome, Message, Remark
from refunds.channels import summary
from refunds.channels.contract import Helpdesk, Replies
from refunds.channels.models import Ticket
from refunds.common.addresses import review_url
from refunds.notices.customer_wording import frame_of

# A customer is not written to at every step, but when there is a result or something for them to do.
_WORTH_A_REPLY = {State.SUCCEEDED, Status.REJECTED, Status.AWAITING_RETURN}
_NO_LONGER_PAID = {State.FAILED, State.RETURNED, State.IN_REPAIR}


@dataclass(frozen=True)
class News:
    text: str
    # For `Ticket.told`.
    tells: dict[str, str]


def framed(case: Case, facts: str) -> str:
    with speaking_to(case.customer, case.shop):
        return frame_of(case.shop).around(facts)


def is_said(facts: str, texts: Iterable[str]) -> bool:
    """However it was spaced, since the desk's own replies have a paragraph for each refund."""
    return any(" ".join(facts.split()) in " ".join(text.split()) for text in texts)


def reaches_only_the_customer(case: Case, readers: list[str]) -> bool:
    return bool(case.customer.email) and {each.lower() for each in readers} == {case.customer.email.lower()}


@dataclass
class Telling:
    helpdesk: Helpdesk
    ticket: Ticket
    case: Case

    def reply(self) -> News | None:
        case, told, tells = self.case, self.ticket.told, dict[str, str]()
        has_answer = case.outcome == CaseOutcome.ANSWERED or (case.question and case.outcome != CaseOutcome.HANDED_OVER)
        if has_answer and told.get("answer") != (answer := f"{self._message.id}:{case.question_id}"):
            tells["answer"] = answer
        sentences = []
        for group, legs in self._refunds.items():
            stages, before = [_stage(leg) for leg in legs], told.get(f"reply:{group}", "")
            is_result = _WORTH_A_REPLY.issuperset(stages) or (State.SUCCEEDED in before and _NO_LONGER_PAID & {*stages})
            if (is_result and before != " ".join(stages)) or ("answer" in tells and group in case.reply_groups):
                tells[f"reply:{group}"] = " ".join(stages)
                sentences.append(wording.customer_message(legs))
        if "answer" in tells and case.question:
            sentences.append(case.question.text)
        if sentences and "answer" in tells and not self._staff_have_replied():
            sentences.insert(0, case.where_the_money_goes())
        return News("\n\n".join(filter(None, sentences)), tells) if sentences else None

    def why_not_automatic(self) -> str:
        if self.helpdesk.option("replies") != Replies.AUTOMATIC:
            return _("Automatic replies are off.")
        if not reaches_only_the_customer(self.case, self.helpdesk.readers(self.ticket)):
            return _("A reply would reach an address that is not the order’s own.")
        if self._message.doubts:
            return _("The sender is in doubt.")
        return ""

    def note(self) -> News | None:
        """For the shop's staff alone: it has flags, and an agent's unchecked words."""
        case, told, tells, paragraphs = self.case, self.ticket.told, dict[str, str](), list[str]()
        for group, legs in self._refunds.items():
            state = " ".join(f"{leg.id.hex[:8]}:{_stage(leg)}" for leg in legs)
            if told.get(f"note:{group}") != state:
                tells[f"note:{group}"] = state
                paragraphs.append(self._about_a_refund(legs))
        state = "unmatched" if case.is_unmatched else f"{self._message.id}:{case.outcome}:{case.question_id}"
        if told.get("note") != state and (about := self._about_the_case()):
            tells["note"] = state
            paragraphs.append(f"{about}\n{lookup.case_url(case)}")
        if not paragraphs:
            return None
        if doubts := self._message.doubt_labels:
            paragraphs.append(_("About the sender: {doubts}.").format(doubts=". ".join(doubts)))
        return News("\n\n".join(paragraphs), tells)

    def _staff_have_replied(self) -> bool:
        """A sentence that they left out must not make the same answer look new."""
        return self.case.remarks.filter(kind=Remark.Kind.REPLY, created_at__gt=self.case.last_message_at).exists()

    def _about_a_refund(self, legs: list[Proposal]) -> str:
        lines = [summary.headline(legs), *summary.details(legs)]
        if why := self.why_not_automatic():
            lines.append(f"{why} {_('To tell the customer:')} {wording.customer_message(legs)}")
        where = _("Review it:") if legs[0].status in WAITING else _("See it:")
        return "\n".join([*lines, where, review_url(legs[0])])

    def _about_the_case(self) -> str:
        case = self.case
        if case.is_unmatched:
            return _("No one customer has the sender’s address. Staff can attach the case to a customer:")
        if case.outcome == CaseOutcome.HANDED_OVER:
            why = case.hand_over_note.text if case.hand_over_note else ""
            return _("Handed over to staff. The agent’s note, unverified: {why}").format(why=why or "–")
        is_answer = case.question or case.outcome == CaseOutcome.ANSWERED
        if is_answer and case.reply and (why := self.why_not_automatic()):
            return f"{why} {_('To tell the customer:')} {case.reply}"
        return ""

    @cached_property
    def _message(self) -> Message:
        return lookup.latest_message(self.case)

    @cached_property
    def _refunds(self) -> dict[UUID, list[Proposal]]:
        groups = lookup.groups_of(self.case)
        return dict(zip(groups, replies.present_versions(groups), strict=True))


def _stage(leg: Proposal) -> str:
    """Sending is too brief to tell of."""
    operation = leg.sent_operation
    if operation is None or operation.state == State.SENDING:
        return leg.status
    return "in_question" if operation.state == State.SUCCEEDED and not settled_amount(operation) else operation.state
