"""What a connector to a helpdesk or a chat offers. One that calls out raises `Down`, and holds no transaction."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar

from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from approvals.decisions.approving import Place
from ledger.core.money import parse_amount
from ledger.errors import Conflict
from ledger.processors.setup import Field
from refunds.cases.intake import Written
from refunds.channels.models import Connection, Post, Ticket

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

TIMEOUT_SECONDS = 15


class Down(Conflict):
    """The other end did not do it, and may later. The sentence is ours, since a server's may quote an address."""

    def __init__(self, sentence: object, *, wait_seconds: int = 0) -> None:
        super().__init__("not_connected", "{why}", why=str(sentence))
        self.wait_seconds = wait_seconds


class Unanswered(Down):
    """It may have been done."""


class Declined(Down):
    """This one post will never be taken."""


class Outdated(Exception):
    """The ticket has changed since it was read, and nothing was posted."""


@dataclass(frozen=True)
class Setup:
    """What connecting asks for. The settings pages and `refund-desk connect` are drawn from it."""

    steps: tuple["StrOrPromise", ...]
    secrets: tuple[Field, ...]
    options: tuple[Field, ...]


class Connector(ABC):
    label: ClassVar["StrOrPromise"]
    setup: ClassVar[Setup]
    # For an operator's address in place of the vendor's.
    url_pattern: ClassVar[str] = r"https://[\w.:/-]+|http://(127\.0\.0\.1|localhost)(:\d+)?(/[\w./-]*)?"

    def __init__(self, connection: Connection, secrets: Mapping[str, str]) -> None:
        self.connection, self.secrets = connection, secrets

    def option(self, name: str) -> str:
        """One that has choices is the first of them until it is set."""
        (declared,) = (each for each in self.setup.options if each.name == name)
        return str(self.connection.options.get(name) or (declared.choices[0][0] if declared.choices else ""))

    @classmethod
    def to_paste(cls, webhook_url: str, shop_slug: str) -> dict[Any, str]:
        """By label, what an admin takes to the other end."""
        return {}

    def source(self) -> str:
        """What it reads, from its options alone. Two connections with one source would each answer everything."""
        return ""

    @abstractmethod
    def check(self) -> str:
        """Tries the secrets and options without posting, and says what it found."""

    @abstractmethod
    def send_test(self, admins_address: str) -> str:
        """Says where to look for it."""

    def is_signed(self, request: HttpRequest) -> bool:
        return False

    def receive(self, request: HttpRequest) -> dict[str, Any] | None:
        """The answer to a webhook that `is_signed`. Raises `Invalid` for one that cannot be read."""
        raise NotImplementedError


@dataclass(frozen=True)
class Comment:
    reference: str
    written: Written
    sender: str


@dataclass(frozen=True)
class Thread:
    """A ticket as it stands, or one mail."""

    reference: str
    # Who it claims to be from.
    sender: str = ""
    name: str = ""
    locale: str = ""
    subject: str = ""
    url: str = ""
    # What people outside the shop wrote, oldest first.
    comments: Sequence[Comment] = ()
    # Why a person must read it where it is.
    trouble: str = ""
    is_chosen: bool = True
    is_solved: bool = False
    readers: Sequence[str] = ()
    # Those of the desk's posts that are on it, and the version that a new post must still find.
    markers: frozenset[str] = frozenset()
    version: str = ""
    # A mail's own id, and those of the mails that it answers.
    mail_id: str = ""
    answers: Sequence[str] = ()


@dataclass(frozen=True)
class Swept:
    """What lies before `cursor` in the helpdesk's stream of changes."""

    cursor: str
    # Tickets to read, each with whether it is one that the shop has chosen for the desk.
    changed: Mapping[str, bool] = field(default_factory=dict)
    mail: Thread | None = None
    passed_over: str = ""
    # The id of a mail that came back undelivered.
    bounced: str = ""


def storable(text: object) -> str:
    """An outsider's text, without what the database cannot hold."""
    return text.replace("\x00", "").encode(errors="replace").decode() if isinstance(text, str) else ""


def locale_in(text: object) -> str:
    found = re.match(r"([a-z]{2})(?:[-_]([a-z]{2})\b)?(?![a-z])", storable(text).strip().lower())
    return "" if not found else f"{found[1]}-{found[2].upper()}" if found[2] else found[1]


class Replies:
    OFF, STAFF, AUTOMATIC = "off", "staff", "automatic"
    LABELS = {
        OFF: _("Off: the desk writes only internal notes"),
        STAFF: _("Staff send them from the desk"),
        AUTOMATIC: _("Automatic, for the desk’s own wording"),
    }


def helpdesk_options(*replies: str) -> tuple[Field, Field]:
    def choice(name: str, label: Any, hint: Any, choices: Mapping[str, Any]) -> Field:
        problem, offered = _("Choose one of those that are offered."), tuple(choices.items())
        return Field(name, label, hint, "|".join(choices), problem, is_required=False, is_secret=False, choices=offered)

    drafters = {"built-in": _("The desk’s built-in drafter"), "own": _("Our own agent, told by a webhook")}
    return (
        choice(
            "replies",
            _("Replies to customers"),
            _("Automatic ones go only to the order’s own address, and never to a sender who is in doubt."),
            {each: Replies.LABELS[each] for each in replies},
        ),
        choice(
            "drafter", _("Who drafts"), _("The built-in rules read English only, and hand over the rest."), drafters
        ),
    )


class Helpdesk(Connector):
    """Its options include `helpdesk_options`."""

    sweep_seconds: ClassVar[int]
    takes_notes: ClassVar[bool] = False

    @abstractmethod
    def start(self) -> str:
        """The cursor for now. What came before is left alone."""

    @abstractmethod
    def sweep(self, cursor: str) -> Iterator[Swept]: ...

    def read(self, reference: str) -> Thread | None:
        """None where a thread cannot be read again, so that a post whose answer was lost cannot be looked for."""
        return None

    def readers(self, ticket: Ticket) -> list[str]:
        """Who would get a reply, as far as is known without asking."""
        return ticket.readers

    @abstractmethod
    def post_reply(self, ticket: Ticket, post: Post, version: str) -> None:
        """Makes one request that the customer may see. It may also raise `Outdated`."""

    def post_note(self, ticket: Ticket, post: Post, version: str) -> None:
        """Likewise, but only the shop's staff can see it."""
        raise NotImplementedError


@dataclass(frozen=True)
class Offer:
    """What a card's buttons decide on."""

    # Comes back with the click.
    token: str
    # Empty if approving needs the console.
    approve: str
    question: str


@dataclass(frozen=True)
class Drawing:
    """What a card shows. None of it is a customer's name, address or words."""

    headline: str
    lines: Sequence[str]
    url: str
    link: str
    offer: Offer | None = None


class Chat(Connector):
    """Its options include `limits`, such as "USD 50.00, EUR 40"."""

    def place(self) -> Place:
        """With no limits, nothing is decided here. Raises `Invalid` for an amount that its currency cannot have."""
        pairs = re.findall(r"([A-Z]{3}) *([0-9.]+)", self.option("limits"))
        return Place(str(self.label), {currency: parse_amount(amount, currency) for currency, amount in pairs})

    @abstractmethod
    def post_card(self, drawing: Drawing, marker: str) -> str:
        """Makes at most one post, and returns where it is."""

    @abstractmethod
    def find_card(self, marker: str, since: datetime) -> str:
        """Where it is, or nothing."""

    @abstractmethod
    def redraw_card(self, reference: str, drawing: Drawing) -> None: ...

    @abstractmethod
    def whisper(self, user_reference: str, text: str) -> None: ...

    @abstractmethod
    def how_to_link(self, code: str) -> str:
        """What a member types in the chat."""


# Each connector's app adds its own as it starts.
CONNECTORS: dict[str, type[Connector]] = {}


def kinds_of(role: type[Any]) -> list[str]:
    return [kind for kind, connector in CONNECTORS.items() if issubclass(connector, role)]
