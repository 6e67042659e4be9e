"""What each tool gives back. A model reads these, so each says whether money moved and what to do next."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from approvals.proposals.wording import MoneyMoved
from refunds.agent.presenters import outputs
from refunds.cases.models import CaseOutcome


class Answer(BaseModel):
    money_moved: MoneyMoved = Field(description="For the refunds that this answer is about. No tool moves any.")
    next_step: str
    customer_message: str = Field(description="Rendered from the ledger, and safe to quote.")
    warning: str | None = Field(default=None, description="Present only when the call repeats an earlier one.")


class RecordedReply(BaseModel):
    message_id: int = Field(description="The customer's message that it replied to.")
    outcome: Literal["asked", "answered"]
    summary: str


class CaseAnswer(Answer, outputs.Case):
    recorded_replies: list[RecordedReply] = Field(
        description="The latest that agents gave to record_reply, oldest first. A short answer needs its question."
    )


class OrderList(Answer):
    orders: list[outputs.OrderSummary] | list[outputs.OrderBrief]
    next_offset: int | None


class QuoteAnswer(Answer, outputs.Quote):
    pass


class ProposalAnswer(Answer, outputs.Proposal):
    pass


class HandOver(Answer):
    outcome: Literal["handed_over"]
    handed_over_at: datetime


class Recorded(Answer):
    outcome: CaseOutcome | None = Field(description="Null if a newer message awaits its answer.")
