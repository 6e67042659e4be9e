"""From what a helpdesk holds to cases and their messages. Each comment is taken once, however often it is read."""

from contextlib import suppress
from dataclasses import replace

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from approvals.language.speaking import LANGUAGES
from ledger.core.actors import WORKER
from ledger.db import history
from ledger.errors import Conflict, Refusal
from ledger.models import Customer
from refunds.cases import inbox, intake, outcomes
from refunds.cases.inputs import MAX_MESSAGE_LENGTH
from refunds.cases.lookup import lock_case
from refunds.cases.models import Case, Doubt, Remark
from refunds.cases.standing import Standing, standing_of
from refunds.channels.connecting import log
from refunds.channels.contract import Comment, Helpdesk, Thread
from refunds.channels.models import Arrival, Connection, Ticket
from refunds.orders.syncing.customer_orders import read_orders_of


def take_mail(helpdesk: Helpdesk, mail: Thread) -> None:
    """Whoever sends a mail chooses what it claims to answer, so it joins only a thread of their own."""
    connection = helpdesk.connection
    theirs = Q(case__sender__iexact=mail.sender) | Q(case__customer__email__iexact=mail.sender)
    answered = connection.tickets.filter(theirs, mail_ids__overlap=list(mail.answers), case__customer__erased_at=None)
    ticket = answered.order_by("-id").first() if mail.sender else None
    if ticket is None or ticket.case.messages.count() >= intake.MAX_MESSAGES:  # type: ignore[union-attr]
        ticket = Ticket(connection=connection, reference=mail.reference, due_at=None)
    if _unseen(connection, mail):
        take(helpdesk, ticket, mail)


def take(helpdesk: Helpdesk, ticket: Ticket, thread: Thread) -> None:
    """Call it with no transaction open. A ticket with nothing from its requester gets no case."""
    connection, comments = helpdesk.connection, _unseen(helpdesk.connection, thread)
    if ticket.case is None:
        if not any(each.sender == thread.sender for each in comments):
            return
        # If the shop is down and nobody else knows them, staff attach the case later.
        if thread.sender:
            with suppress(Refusal):
                read_orders_of(connection.shop, customer_id=None, email=thread.sender)
    with transaction.atomic():
        Arrival.objects.bulk_create(Arrival(connection=connection, reference=each.reference) for each in comments)
        case = lock_case(ticket.case) if ticket.case else _open(connection, thread)
        if case.customer.erased_at:
            if comments:
                sentence = _("Ticket {number} has a new comment, which was not taken: its customer has been erased.")
                log(connection, sentence.format(number=ticket.reference))
            return
        has_written, was_solved = _store(case, thread, comments), ticket.is_solved
        _remember(ticket, case, thread)
        if thread.trouble:
            outcomes.hand_over(case=case, why=thread.trouble, actor=WORKER)
        elif thread.is_solved:
            case = lock_case(case)
            # Whoever solved it earlier could not know that its refund would be withdrawn.
            if not (was_solved and standing_of(case) == Standing.REFUND_WITHDRAWN):
                inbox.take_out(case, actor=WORKER, reason=f"Solved: in {helpdesk.label}")
        elif has_written and helpdesk.option("drafter") == "built-in":
            intake.ask_for_a_draft(lock_case(case))


def _unseen(connection: Connection, thread: Thread) -> list[Comment]:
    known = connection.arrivals.filter(reference__in=[each.reference for each in thread.comments])
    seen = set(known.values_list("reference", flat=True))
    return [each for each in thread.comments if each.reference not in seen]


def _open(connection: Connection, thread: Thread) -> Case:
    customer = intake.matching_customer(connection.shop, email=thread.sender)
    case = intake.new_case(connection.shop, customer, sender=thread.sender, name=thread.name, actor=WORKER)
    case.ticket_url = thread.url
    is_sound = not any(each.written.doubts for each in thread.comments)
    # The language in which they shop says more than a helpdesk's guess or a mail program's setting.
    if is_sound and thread.locale[:2] in LANGUAGES and not case.customer.locale:
        theirs = case.customer = Customer.objects.select_for_update(no_key=True).get(pk=case.customer_id)
        if not theirs.erased_at:
            history.change(theirs, actor=WORKER, reason="Language set", locale=theirs.locale or thread.locale)
    return case


def _store(case: Case, thread: Thread, comments: list[Comment]) -> bool:
    """Says whether the customer wrote. Anyone else's words are evidence for staff, and start nothing."""
    theirs = {case.sender.lower(), *filter(None, [case.customer.email.lower()])}
    own = [each for each in comments if each.sender.lower() in theirs and each.sender == thread.sender]
    for comment in own:
        text = comment.written.text.strip()
        # The order's number is often only there.
        if case._state.adding and thread.subject not in text:
            text = f"{thread.subject}\n\n{text}"
        doubts = [*comment.written.doubts, *([Doubt.CUT] if len(text) > MAX_MESSAGE_LENGTH else [])]
        try:
            written = replace(comment.written, text=text[:MAX_MESSAGE_LENGTH] or "…", doubts=doubts)
            intake.store_message(case, written, actor=WORKER)
        except Conflict as refusal:
            if refusal.code != "too_many_messages":
                raise
            outcomes.hand_over(case=case, why=_("The case is full. Read the rest in the helpdesk."), actor=WORKER)
            return False
    room = intake.MAX_MESSAGES - case.remarks.count()
    for other in [each for each in comments if each not in own][: max(room, 0)]:
        words = {"sender": other.sender, "text": intake.clean(other.written.text[:MAX_MESSAGE_LENGTH])}
        case.remarks.create(kind=Remark.Kind.THIRD_PARTY, author_kind=WORKER.kind, author_id=WORKER.id, **words)
    return bool(own)


def _remember(ticket: Ticket, case: Case, thread: Thread) -> None:
    ticket.case, ticket.readers, ticket.is_solved = case, list(thread.readers), thread.is_solved
    if thread.mail_id:
        ticket.mail_ids = [*ticket.mail_ids, thread.mail_id]
    if ticket.pk:
        ticket.save(update_fields=["case", "readers", "is_solved", "mail_ids"])
    else:
        ticket.subject = intake.clean(thread.subject)[:300]
        ticket.save()
