"""What makes a ticket or a card due: an event of the desk's, or a helpdesk's word that something has changed."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from approvals.models import WAITING, Proposal
from ledger.db.due_work import enqueue
from ledger.models import Event, RefundException
from refunds.cases.lookup import cases_about
from refunds.cases.models import Remark
from refunds.channels.connecting import connections
from refunds.channels.contract import Chat, kinds_of
from refunds.channels.models import Card, Connection, Post, Ticket


def wake_tickets(connection: Connection, references: Iterable[str]) -> None:
    """A webhook is only a hint. Whether a ticket is for the desk is learnt by reading it."""
    Ticket.objects.bulk_create(
        [Ticket(connection=connection, reference=each) for each in sorted(set(references))],
        update_conflicts=True,
        unique_fields=["connection", "reference"],
        update_fields=["due_at"],
    )
    enqueue("channels.work", connection.id)


def follow_events(events: Sequence[Event]) -> None:
    open_ones = list(connections().filter(shop__in={each.shop_id for each in events}))
    if not open_ones:
        return

    def subjects(*names: str) -> set[UUID]:
        return {UUID(each.subject_id) for each in events if each.name.startswith(names)}

    moved = Proposal.objects.filter(Q(id__in=subjects("proposal.")) | Q(operation_id__in=subjects("refund.")))
    proposals = list(moved.only("shop_id", "order_id", "group", "status"))
    exceptions = list(RefundException.objects.filter(id__in=subjects("exception.")))
    tickets = Ticket.objects.filter(connection__in=open_ones)
    replies = Remark.objects.filter(id__in=subjects("case.replied"), case__ticket__in=tickets).select_related(
        "case__ticket"
    )
    Post.objects.bulk_create(
        Post(ticket=each.case.ticket, is_public=True, remark=each, text=each.text) for each in replies
    )
    cases = {*subjects("case."), *(each.case_id for each in replies)}
    cases.update(cases_about({each.group for each in proposals}).values_list("id", flat=True))
    tickets.filter(case__in=cases).update(due_at=timezone.now())
    for chat in (each for each in open_ones if each.kind in kinds_of(Chat)):
        _wake_cards(chat, proposals, exceptions)
    for connection in open_ones:
        enqueue("channels.work", connection.id)


def _wake_cards(chat: Connection, proposals: list[Proposal], exceptions: list[RefundException]) -> None:
    about = [(each.shop_id, each.order_id, each.group, False) for each in proposals if each.status in WAITING]
    about += [(each.shop_id, each.order_id, each.id, True) for each in exceptions if not each.resolved_at]
    Card.objects.bulk_create(
        [
            Card(connection=chat, order_id=order_id, subject_id=subject_id, is_exception=is_exception)
            for shop_id, order_id, subject_id, is_exception in about
            if shop_id == chat.shop_id
        ],
        ignore_conflicts=True,
    )
    # One refund changes the balance and the flags of the others on its order.
    orders = {each.order_id for each in proposals} | {each.order_id for each in exceptions}
    chat.cards.filter(order_id__in=orders).update(due_at=timezone.now())
