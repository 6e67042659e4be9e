"""What each tool takes, beside the case's id. None has a place for a destination, a key or a reference (G7)."""

from datetime import date
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from ledger.books.notes import MAX_NOTE_LENGTH
from ledger.core.inputs import Input, LongRef, Ref, RefundRequest, Storable
from refunds.cases.inputs import NotBlank

Words = Annotated[str, Field(max_length=MAX_NOTE_LENGTH), Storable]


class Arguments(Input):
    run_id: LongRef | None = Field(
        default=None, description="Your own id for this run. Without one, a run is your work on the latest message."
    )


class Reasoned(Arguments):
    reason: Words | None = Field(
        default=None, description="Why, in a sentence or two for staff. The customer never sees it."
    )


class Reply(Arguments):
    outcome: Literal["asked", "answered"] = Field(
        description="asked: you put a question, and await the answer. answered: nothing more is to be done."
    )
    summary: Annotated[Words, Field(min_length=1), NotBlank] = Field(description="What you said, for staff.")


class OrderSearch(Arguments):
    order: Ref | None = Field(default=None, description="Only the order with this number.")
    item: Ref | None = Field(default=None, description="Only orders with this text in an item's name or SKU.")
    placed_from: date | None = Field(default=None, description="Only orders placed on this day or later.")
    placed_to: date | None = Field(default=None, description="Only orders placed on this day or earlier.")
    full: bool = Field(default=False, description="Show every order in full, however many there are. This is long.")
    offset: int = Field(0, ge=0, le=1_000_000, description="The `next_offset` of the page before.")


class QuoteRequest(RefundRequest, Arguments):
    supersedes: UUID | None = Field(default=None, description="The id of an unsent proposal that this one replaces.")
    justification: Words | None = None

    def replay_id(self, case_id: UUID) -> UUID | None:
        """A further claim looks like the first in every other way, so its retries are known by their case."""
        return case_id if self.another else None


class ProposalRequest(QuoteRequest):
    justification: Annotated[Words, Field(min_length=1), NotBlank] = Field(
        description="For the person who reviews it: what the customer asked for, and the evidence that you found."
    )


class AboutProposal(Arguments):
    proposal_id: UUID = Field(description="From propose_refund, get_case or list_orders.")


class ReasonedAboutProposal(AboutProposal, Reasoned):
    pass
