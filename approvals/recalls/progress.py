"""How a recall stands, order by order, in the same few queries however many it has."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.db.models import Case, Count, Exists, Max, OuterRef, Q, QuerySet, Subquery, Sum, When
from django.utils.translation import gettext_lazy as _

from approvals.models import WAITING, Cause, Proposal, Recall, RecallOrder, Status
from approvals.recalls.records import UNSENT
from ledger.core.states import State
from ledger.models import ExceptionKind, RefundException


class Standing(models.IntegerChoices):
    """An order whose refund goes to several payments stands as the highest of them."""

    PAID = 1, _("Paid")
    LEFT_OUT = 2, _("Left out")
    ON_ITS_WAY = 3, _("On its way")
    WAITING = 4, _("Waiting")
    BEFORE_A_PERSON = 5, _("Before a person")


_STUCK = (ExceptionKind.UNKNOWN_OUTCOME, ExceptionKind.STILL_PENDING, ExceptionKind.CANNOT_SEND)
# Another preview would say the same of these.
FOR_GOOD = (Cause.UNKNOWN_NUMBER, Cause.LISTED_TWICE, Cause.NOT_CHOSEN, Cause.ALREADY_REFUNDED)


@dataclass(frozen=True)
class Progress:
    # Orders. Until the recall is approved, those on its list are `WAITING`.
    counts: Counter[Standing]
    unchecked: int
    # Of those left out, the ones that never became a proposal. The others were withdrawn or rejected.
    causes: Counter[Cause]
    paid_minor: dict[str, int]

    @property
    def total(self) -> int:
        return self.counts.total() + self.unchecked

    @property
    def withdrawn(self) -> int:
        return self.counts[Standing.LEFT_OUT] - self.causes.total()

    @property
    def is_settled(self) -> bool:
        """Each order is paid, left out or before a person."""
        return not (self.unchecked or self.counts[Standing.WAITING] or self.counts[Standing.ON_ITS_WAY])


def progress_of(recall: Recall) -> Progress:
    states: Counter[str] = Counter()
    causes: Counter[Cause] = Counter()
    for state, cause, count in recall.orders.values_list("state", "cause").annotate(Count("id")):
        states[state] += count
        if state == RecallOrder.State.LEFT_OUT:
            causes[Cause(cause)] = count
    tallies = {each.name: Count("order", filter=Q(standing=each)) for each in Standing}
    counts = Counter({Standing[name]: count for name, count in _by_order(recall).aggregate(**tallies).items()})
    # A batch may have been released between the two queries, and must not count twice.
    counts[Standing.WAITING] += states[RecallOrder.State.LISTED] + states[RecallOrder.State.PROPOSED] - counts.total()
    counts[Standing.LEFT_OUT] += causes.total()
    paid = _present(recall).filter(operation__state=State.SUCCEEDED).values_list("currency")
    paid_minor = {code: int(total) for code, total in paid.annotate(Sum("operation__paid_minor"))}
    return Progress(counts, states[RecallOrder.State.UNCHECKED], causes, paid_minor)


def orders_that_are(recall: Recall, standing: Standing) -> QuerySet[RecallOrder]:
    is_wanted = Q(order__in=_by_order(recall).filter(standing=standing).values("order"))
    if standing == Standing.WAITING:
        is_wanted |= Q(state=RecallOrder.State.LISTED)
    elif standing == Standing.LEFT_OUT:
        is_wanted |= Q(state=RecallOrder.State.LEFT_OUT)
    return recall.orders.filter(is_wanted)


def with_their_refunds(recall: Recall, rows: QuerySet[RecallOrder]) -> QuerySet[Any]:
    """Adds `standing`, `proposal_id` and `remark`, of the leg that speaks for the order. None without a proposal."""
    legs = _present(recall).filter(order=OuterRef("order")).annotate(standing=_standing()).order_by("-standing", "leg")
    columns = {"standing": "standing", "proposal_id": "id", "remark": "explanation"}
    return rows.annotate(**{name: Subquery(legs.values(column)[:1]) for name, column in columns.items()})


def standing_of(row: Any) -> Standing:
    """For a row of `with_their_refunds`."""
    return Standing(
        row.standing or (Standing.LEFT_OUT if row.state == RecallOrder.State.LEFT_OUT else Standing.WAITING)
    )


def worth_another_try(recall: Recall) -> QuerySet[RecallOrder]:
    return orders_that_are(recall, Standing.LEFT_OUT).exclude(cause__in=FOR_GOOD).order_by("id")


def _present(recall: Recall) -> QuerySet[Proposal]:
    """An edit or a new try stays with the recall, and takes the first one's place."""
    return Proposal.objects.filter(recall=recall).exclude(status=Status.SUPERSEDED)


def _by_order(recall: Recall) -> QuerySet[Any, Any]:
    return _present(recall).values("order").annotate(standing=Max(_standing()))


def _standing() -> Case:
    stuck = RefundException.objects.filter(operation_id=OuterRef("operation_id"), kind__in=_STUCK, resolved_at=None)
    needs_a_person = (
        Q(status__in=WAITING)
        | Q(operation__is_hand_off=True)
        | Q(operation__state__in=[State.FAILED, State.RETURNED, State.IN_REPAIR])
        | Exists(stuck)
    )
    return Case(
        When(operation__state=State.SUCCEEDED, then=Standing.PAID.value),
        When(status__in=[Status.REJECTED, Status.WITHDRAWN], then=Standing.LEFT_OUT.value),
        When(needs_a_person, then=Standing.BEFORE_A_PERSON.value),
        When(UNSENT, then=Standing.WAITING.value),
        default=Standing.ON_ITS_WAY.value,
    )
