"""The shapes and limits of what a helpdesk sends."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from ledger.core.inputs import Email, Input, LongRef, Storable

MAX_MESSAGE_LENGTH = 50_000
MAX_ATTACHMENTS = 50


def _web_address(text: str) -> str:
    # Staff will click these, so a javascript: or data: address must never be stored.
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or not text.isprintable() or " " in text:
        raise ValueError("must be an http or https address")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


NotBlank = AfterValidator(_not_blank)
Link = Annotated[str, Field(max_length=2000, examples=["https://help.example/t/17"]), AfterValidator(_web_address)]


class Attachment(Input):
    url: Link = Field(description="Shown to staff as a link.")
    name: Annotated[str, Field(max_length=300), Storable]
    is_photo: Annotated[bool, Field(strict=True)] | None = Field(
        default=False, description="Only then does the desk fetch it, with no credentials, to show it on the review."
    )


class NewMessage(Input):
    message: Annotated[str, Field(min_length=1, max_length=MAX_MESSAGE_LENGTH), Storable, NotBlank]
    external_id: LongRef | None = Field(default=None, description="Your own id for it. A repeat stores nothing twice.")
    attachments: Annotated[list[Attachment], Field(max_length=MAX_ATTACHMENTS)] | None = None
    draft: Annotated[bool, Field(strict=True)] | None = Field(default=False, description="Run the built-in drafter.")


class NewCase(NewMessage):
    customer_id: LongRef | None = Field(
        default=None, description="As on the customer's orders. It wins over the address."
    )
    customer_email: Email | None = None
    ticket_url: Link | None = None
    keep_unmatched: Annotated[bool, Field(strict=True)] | None = Field(
        default=False, description="Open a case even if no one customer fits. Staff can then attach it to one."
    )

    @model_validator(mode="after")
    def _names_a_customer(self) -> Self:
        if not (self.customer_id or self.customer_email or self.keep_unmatched):
            raise ValueError("give customer_id or customer_email")
        return self
