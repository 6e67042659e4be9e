"""Erasing a customer. Amounts, references and ids stay, so the books still add up and still verify."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Concat
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import WAITING, Proposal, Recall, RecallOrder, Role, Status
from approvals.policy.authority import require_of_person
from ledger.books import locking
from ledger.core.actors import Actor
from ledger.core.states import RESERVING
from ledger.db import history
from ledger.errors import Conflict
from ledger.models import Customer, ExceptionKind, Note, Operation, Order, Payment, RefundException, Shop, Switch
from ledger.orders import erased, sources
from refunds.cases.lookup import lock_case
from refunds.cases.models import Case, Message, Photo, Remark, Run
from refunds.channels.models import Post, Ticket
from refunds.compliance.privacy.models import Erasure
from refunds.finance.closing.models import SignOff
from refunds.finance.closing.owed import debts_of
from refunds.finance.statements import uploads as statement_files
from refunds.notices.models import Delivery, Receipt
from refunds.orders.imports import uploads as order_files
from refunds.recalls import uploads as recall_files
from refunds.teamwork.models import InternalNote

ERASED = "[erased]"
# Longer than any draft, mail or webhook that was under way can take to store what it had read.
STRAGGLERS = timedelta(minutes=30)
UNSENT = Q(status__in=WAITING) | Q(status=Status.APPROVED, operation__state__isnull=True)
# These only ask someone to look. The others may need the customer to be paid, or asked for money.
_FOR_INFORMATION = (ExceptionKind.SEVERAL_REFUNDS, ExceptionKind.MADE_ELSEWHERE, ExceptionKind.SHOP_DIFFERS)


@transaction.atomic
def erase_customer(customer: Customer, *, actor: Actor, cause: str = Erasure.Cause.REQUEST) -> Customer:
    """It may be repeated, and then erases whatever staff have written since."""
    require_of_person(actor, customer.shop_id, Role.ADMIN)
    customer = lock_everything_of(customer)
    if reasons := why_not_yet(customer):
        raise Conflict("money_in_flight", _("This customer cannot be erased yet. {why}"), why=" ".join(reasons))
    if customer.email:
        for case in unmatched_cases_from(customer.shop, customer.email).select_related("customer"):
            erase_customer(case.customer, actor=actor, cause=cause)
    erased.remember(customer)
    _erase_from_the_shops_notes(customer)
    _erase_from_recalls(customer)
    details = {"external_id": "", "email": "", "name": "", "locale": ""}
    history.change(customer, actor=actor, reason="Erased", erased_at=customer.erased_at or timezone.now(), **details)
    for order_id in customer.orders.filter(source_facts__parcels__0__isnull=False).values_list("id", flat=True):
        if facts := sources.facts_of(order := locking.lock_order(order_id)):
            sources.keep_facts(order, facts)  # Now without its tracking numbers.
    for case in customer.cases.all():
        close_case(case, actor=actor)
    (erasure := Erasure(customer=customer, cause=cause, **actor.columns())).save()
    _finish(erasure)
    return customer


def why_not_yet(customer: Customer) -> list[str]:
    """Until these are over, staff may need to reach the customer, or to read what they wrote."""
    theirs = {"order__customer": customer}
    obstacles = {
        _("A refund is in flight on order {orders}."): Operation.objects.filter(state__in=RESERVING, **theirs),
        _("A refund is waiting to be approved or sent on order {orders}."): Proposal.objects.filter(UNSENT, **theirs),
        _("A dispute is open on order {orders}."): Payment.objects.filter(has_open_dispute=True, **theirs),
        _("An exception is open on order {orders}."): RefundException.objects.filter(
            ~Q(kind__in=_FOR_INFORMATION), resolved_at=None, **theirs
        ),
        _("The customer is still owed a refund on order {orders}."): Payment.objects.filter(
            order__in=orders_owed(customer.shop), **theirs
        ),
    }
    return [
        sentence.format(orders=", ".join(numbers))
        for sentence, rows in obstacles.items()
        if (numbers := list(rows.order_by("order__number").values_list("order__number", flat=True).distinct()[:5]))
    ]


def unmatched_cases_from(shop: Shop, email: str) -> QuerySet[Case]:
    return shop.cases.filter(is_unmatched=True, sender__iexact=email).exclude(sender="")


def orders_owed(shop: Shop) -> QuerySet[Order]:
    """From the very list that finance reads. A debt can outlive its exception, or never have had one."""
    return shop.orders.filter(pk__in={debt.payment.order_id for debt in debts_of(shop)})


def erase_stragglers() -> None:
    lately = Erasure.objects.filter(created_at__gt=timezone.now() - STRAGGLERS)
    for erasure in lately.select_related("customer").iterator():
        _finish(erasure)


def close_case(case: Case, *, actor: Actor) -> None:
    """With its messages gone there is nothing to draft or to answer. The caller holds the case's lock."""
    history.change(case, actor=actor, reason="Messages erased", waiting_since=None, handed_over_at=None, due_at=None)


def erase_conversations(case_ids: list[UUID]) -> None:
    """All that was written in these cases, here and on its way to a helpdesk."""
    Case.objects.filter(id__in=case_ids).update(sender="")
    Message.objects.filter(case__in=case_ids).update(text=ERASED, attachments=[])
    Photo.objects.filter(message__case__in=case_ids).delete()
    Remark.objects.filter(case__in=case_ids).update(text=ERASED, sender="")
    Note.objects.filter(id__in=InternalNote.objects.filter(case__in=case_ids).values("note")).update(text=ERASED)
    Ticket.objects.filter(case__in=case_ids).update(subject="", mail_ids=[], readers=[])
    posts = Post.objects.filter(ticket__case__in=case_ids)
    posts.filter(state__in=[Post.State.WAITING, Post.State.TRIED]).update(state=Post.State.OVERTAKEN)
    posts.update(text=ERASED, problem="")  # A mail server's refusal may quote the address.
    Delivery.objects.filter(case_id__in=case_ids).exclude(body="").update(body="")


def lock_everything_of(customer: Customer) -> Customer:
    """In the order that every other writer takes them: cases, orders, the customer."""
    while True:
        with transaction.atomic():
            cases, orders = _belongings(customer)
            for case_id in cases:
                lock_case(Case(pk=case_id))
            for order_id in orders:
                locking.lock_order(order_id)
            customer = Customer.objects.select_for_update().get(pk=customer.pk)
            if _belongings(customer) == (cases, orders):
                return customer
            transaction.set_rollback(True)  # One was added meanwhile. This lets go, to lock again in order.


def _belongings(customer: Customer) -> tuple[list[UUID], list[int]]:
    return sorted(customer.cases.values_list("id", flat=True)), sorted(customer.orders.values_list("id", flat=True))


def _finish(erasure: Erasure) -> None:
    _erase_words(erasure.customer)
    # Files cannot be searched, and go within a day in any case, which is soon enough for a period of years.
    if erasure.cause == Erasure.Cause.REQUEST:
        order_files.discard_older(erasure.customer.shop_id, erasure.created_at)
        recall_files.discard_older(erasure.customer.shop_id, erasure.created_at)
        statement_files.discard_older(erasure.customer.shop_id, erasure.created_at)


def _erase_words(customer: Customer) -> None:
    """None of these columns is in history."""
    Note.objects.filter(customer=customer).exclude(text=ERASED).update(text=ERASED)
    customer.cases.update(external_id="", ticket_url="")
    Message.objects.filter(case__customer=customer).update(external_id="")
    erase_conversations(list(customer.cases.values_list("id", flat=True)))
    # A run with no name would clash with the message's own.
    Run.objects.filter(case__customer=customer).exclude(name="").update(name=Concat(Value(f"{ERASED} "), "id"))
    customer.orders.filter(tracking__isnull=False).update(tracking=None)
    Payment.objects.filter(order__customer=customer).exclude(label="").update(label="")
    Receipt.objects.filter(operation__order__customer=customer).update(text="")
    order_ids = list(customer.orders.values_list("id", flat=True))
    Delivery.objects.filter(order_id__in=order_ids).exclude(body="").update(body="")


def _erase_from_the_shops_notes(customer: Customer) -> None:
    """The switch's reasons, the notes on sign-offs and recalls' names belong to no customer, and so may name any."""
    reasons = Switch.history.filter(Q(shop_id=customer.shop_id) | Q(shop_id=None)).values("note_id")
    sign_offs = SignOff.objects.filter(shop_id=customer.shop_id).values("note_id")
    titles = Recall.objects.filter(shop_id=customer.shop_id).values("title_id")
    for note in Note.objects.filter(Q(id__in=reasons) | Q(id__in=sign_offs) | Q(id__in=titles)):
        if (text := erased.without_mentions(note.text, customer.email, customer.name, instead=ERASED)) != note.text:
            Note.objects.filter(pk=note.pk).update(text=text)


def _erase_from_recalls(customer: Customer) -> None:
    """A list may have held addresses or names where the order numbers should be."""
    unknown = RecallOrder.objects.filter(recall__shop=customer.shop_id, order=None)
    for detail in filter(None, (customer.email, customer.name)):
        unknown.filter(number__icontains=detail).update(number=ERASED)
