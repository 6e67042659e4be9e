"""What the customer and the agent said, which the review keeps apart from the records."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from approvals.models import Proposal
from ledger.core.actors import Actor
from ledger.models import Note
from refunds.cases.models import Case, Message, Remark, ToolCall
from refunds.console.inbox.conversation import with_photos

# The case's own page has the rest.
MESSAGES_SHOWN = 6
CALLS_SHOWN = 20


@dataclass(frozen=True)
class Words:
    """A note on the proposal, under the name of whoever first wrote it."""

    author: Actor
    note: Note
    is_on_deduction: bool


@dataclass(frozen=True)
class Conversation:
    words: list[Words]
    messages: Sequence[Message]
    calls: list[ToolCall]
    has_earlier_messages: bool
    has_earlier_calls: bool
    has_third_parties: bool

    @property
    def cases(self) -> list[Case]:
        return list({message.case_id: message.case for message in self.messages}.values())


def conversation_about(proposal: Proposal) -> Conversation:
    cases = Case.proposals.through.objects.filter(proposal__group=proposal.group).values("case_id")
    others = Exists(Remark.objects.filter(case=OuterRef("case"), kind=Remark.Kind.THIRD_PARTY))
    written = with_photos(Message.objects.filter(case__in=cases)).annotate(has_third_party=others)
    messages = list(written.select_related("case__customer").order_by("-id")[: MESSAGES_SHOWN + 1])
    all_calls = ToolCall.objects.filter(run__case__in=cases).select_related("arguments", "result").order_by("-id")
    calls = list(all_calls[: CALLS_SHOWN + 1]) if messages else []
    return Conversation(
        _words_on(proposal),
        messages[:MESSAGES_SHOWN][::-1],
        calls[:CALLS_SHOWN][::-1],
        has_earlier_messages=len(messages) > MESSAGES_SHOWN,
        has_earlier_calls=len(calls) > CALLS_SHOWN,
        has_third_parties=any(each.has_third_party for each in messages),
    )


def _words_on(proposal: Proposal) -> list[Words]:
    """An edit or a replacement has a new author, but what was said for earlier versions still explains it."""
    versions = [proposal]
    if proposal.supersedes_id:
        earlier = Proposal.objects.filter(order_id=proposal.order_id, group=proposal.group).order_by("created_at")
        versions = list(earlier.select_related("justification", "deduction_note"))
    found: dict[int, Words] = {}
    for version in versions:
        if note := version.justification:
            found.setdefault(note.id, Words(version.author, note, is_on_deduction=False))
        if (note := version.deduction_note) and note.id == proposal.deduction_note_id:
            found.setdefault(note.id, Words(version.author, note, is_on_deduction=True))
    return list(found.values())
