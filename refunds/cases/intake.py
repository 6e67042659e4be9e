"""Taking in a customer's message, once however often the helpdesk sends it."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.core.actors import Actor
from ledger.core.card_numbers import without_card_numbers
from ledger.core.timings import pace
from ledger.db import history, locks
from ledger.db.due_work import enqueue
from ledger.errors import Conflict, NotFound
from ledger.models import Customer, Shop
from ledger.orders.customers import find_customer
from refunds.cases import photos
from refunds.cases.inputs import NewCase, NewMessage
from refunds.cases.lookup import lock_case, refuse_if_erased, tell_of
from refunds.cases.models import Case, Doubt, Photo

MAX_MESSAGES = 200


@dataclass(frozen=True)
class Written:
    """A message, however it came."""

    text: str
    # Each has a `url` and a `name`.
    attachments: Sequence[dict[str, str]] = ()
    photos: Sequence[Photo] = ()
    external_id: str = ""
    is_confirmed: bool = False
    doubts: Sequence[Doubt] = ()


@transaction.atomic
def open_case(*, shop: Shop, data: NewCase, actor: Actor) -> tuple[Case, bool]:
    """Says whether the case is new. A known `external_id` gives its case, and adds the message if that is new."""
    named = {"external_id": data.customer_id, "email": data.customer_email}
    customer = matching_customer(shop, **named) if data.keep_unmatched else find_customer(shop, **named)
    case = _known_case(shop, data.external_id) if data.external_id else None
    is_new, sender, written = case is None, data.customer_email or "", _written(data)
    if case is None:
        case = new_case(shop, customer, sender="" if customer else sender, actor=actor)
        case.external_id, case.ticket_url = data.external_id or "", data.ticket_url or ""
    elif not _is_theirs(case, customer, sender):
        raise Conflict("external_id_taken", _("That external_id already names another customer’s case."))
    if is_new or not case.messages.filter(text=clean(written.text), attachments=_attachments(written)).exists():
        store_message(case, written, actor=actor)
    if data.draft:
        ask_for_a_draft(case)
    return case, is_new


@transaction.atomic
def add_message(*, case: Case, data: NewMessage, actor: Actor) -> tuple[Case, bool]:
    """Says whether the message is new. A new one reopens the case to agents, and awaits its own outcome."""
    case = lock_case(case)
    is_new = not data.external_id or not case.messages.filter(external_id=data.external_id).exists()
    if is_new:
        store_message(case, _written(data, data.external_id or ""), actor=actor)
    if data.draft:
        ask_for_a_draft(case)
    return case, is_new


def matching_customer(shop: Shop, *, external_id: str | None = None, email: str | None = None) -> Customer | None:
    try:
        return find_customer(shop, external_id=external_id, email=email)
    except (NotFound, Conflict):
        return None


def new_case(shop: Shop, customer: Customer | None, *, sender: str, name: str = "", actor: Actor) -> Case:
    """Not saved until its first message is. With no customer, it gets one that has no id or address to be found by."""
    if customer:
        return Case(shop=shop, customer=customer, sender=sender)
    stand_in = history.save(
        Customer(shop=shop, name=(name or sender)[:200]), actor=actor, reason="Wrote, with no order"
    )
    return Case(shop=shop, customer=stand_in, sender=sender, is_unmatched=True)


def store_message(case: Case, written: Written, *, actor: Actor) -> None:
    """The caller holds the case's lock, unless the case is new."""
    is_first, now = case._state.adding, timezone.now()
    hold_off_erasure(case.customer_id)
    if not is_first and case.messages.count() >= MAX_MESSAGES:
        raise Conflict("too_many_messages", _("A case holds {limit} messages. Open a new one."), limit=MAX_MESSAGES)
    history.change(
        case,
        actor=actor,
        reason="Opened" if is_first else "Message received",
        last_message_at=now,
        waiting_since=case.waiting_since or now,
        outcome="",
        question=None,
        reply_groups=[],
    )
    message = case.messages.create(
        text=clean(written.text),
        attachments=_attachments(written),
        external_id=written.external_id,
        is_confirmed=written.is_confirmed,
        doubts=list(written.doubts),
        created_at=now,
    )
    photos.keep(message, written.photos)
    tell_of(case, "opened" if is_first else "message")


def hold_off_erasure(customer_id: int) -> None:
    """An erasure then either has finished or will find what follows. An import of their orders doesn't hold this up."""
    (customer,) = Customer.objects.raw("SELECT * FROM ledger_customer WHERE id = %s FOR KEY SHARE", [customer_id])
    refuse_if_erased(customer)


def ask_for_a_draft(case: Case) -> None:
    # A drafter that is at work already finds the newer message when it finishes.
    if not (case.outcome or case.is_drafting or case.is_unmatched):
        case.due_at = timezone.now() + pace().lost_task
        Case.objects.filter(pk=case.pk).update(due_at=case.due_at)
        enqueue("agent.draft", str(case.id))


def clean(text: str) -> str:
    return without_card_numbers(text.strip())


def _known_case(shop: Shop, external_id: str) -> Case | None:
    # A new case has no row to lock yet, and may be sent twice at once.
    locks.lock_name(f"case:{shop.id}:{external_id}")
    case = shop.cases.filter(external_id=external_id).first()
    return lock_case(case) if case else None


def _is_theirs(case: Case, customer: Customer | None, sender: str) -> bool:
    """A retry of an unmatched case's opening may come after staff have attached it, or its sender has ordered."""
    if customer and customer.id == case.customer_id:
        return True
    return case.sender.lower() == sender.lower() and case.history.filter(is_unmatched=True).exists()


def _written(data: NewMessage, external_id: str = "") -> Written:
    given = data.attachments or ()
    return Written(
        data.message,
        attachments=[{"url": each.url, "name": each.name} for each in given],
        photos=[photos.to_fetch(each.name, each.url) for each in given if each.is_photo],
        external_id=external_id,
    )


def _attachments(written: Written) -> list[dict[str, str]]:
    return [{"url": each["url"], "name": clean(each["name"])} for each in written.attachments]
