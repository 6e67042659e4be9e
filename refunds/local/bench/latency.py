"""How long one person waits for a page, and how long background work takes to find that nothing is due."""

import math
import random
import timeit
from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import cycle, islice
from statistics import median
from urllib.parse import urlencode
from uuid import UUID

from django.db.models import Min
from django.utils import timezone

from approvals.models import WAITING, Proposal
from ledger.models import Operation
from refunds.console.tasks import summarise
from refunds.finance.closing import tasks as closing
from refunds.finance.closing.periods import Period
from refunds.finance.statements import tasks as statements
from refunds.local.bench.console import Console
from refunds.operating import tasks
from refunds.orders.syncing import tasks as syncing

PAGE_VIEWS = 200
OVERVIEW_VIEWS = 40
CATCH_UPS = 20
SWEEPS = 200
_WARM_UPS = 10


def pages_ms(console: Console) -> dict[str, float]:
    """Each search and each refund is for a record picked from the whole history."""
    choose = random.Random(1)
    waiting = list(Proposal.objects.filter(status__in=WAITING).values_list("id", flat=True))
    paid = Proposal.objects.filter(operation__state="succeeded").select_related("order__customer", "operation")

    def any_refund() -> Proposal:
        return paid.filter(id__gte=UUID(int=choose.getrandbits(128))).order_by("id").first() or any_refund()

    paths: dict[str, Callable[[], str]] = {
        "queue": lambda: "/",
        "review": lambda: f"/proposals/{choose.choice(waiting)}/",
        "search": lambda: f"/search/?{urlencode({'q': choose.choice(_ways_to_find(any_refund()))})}",
        "refund": lambda: f"/refunds/{any_refund().id}/",
    }
    views = {name: [path() for _ in range(_WARM_UPS + PAGE_VIEWS)] for name, path in paths.items()}
    return _p95_of_each(console, views)


def overviews_ms(console: Console) -> dict[str, float]:
    """The pages that add up or list much. Each is viewed in its several forms in turn, so the slowest decides."""
    today = timezone.localdate()
    last_month = Period.month_of(today).previous
    long_ago = Operation.objects.aggregate(at=Min("created_at"))["at"].date() + timedelta(days=7)
    paths = {
        "reports": ["/reports/", "/reports/agents/", "/reports/pilot/"],
        "close": [f"/books/close/?period={period}" for period in (f"{today:%Y-%m}", last_month.name, today)],
        "exceptions": ["/exceptions/", "/exceptions/?show=closed"],
        "history": ["/history/", "/history/?kind=refund", "/history/?kind=settings", f"/history/?last_day={long_ago}"],
    }
    views = {name: list(islice(cycle(each), _WARM_UPS + OVERVIEW_VIEWS)) for name, each in paths.items()}
    return _p95_of_each(console, views)


def idle_sweep_ms() -> float:
    """The median time that it takes to find that nothing is due."""
    return _median_ms(lambda: list(tasks.due()), SWEEPS)


def idle_catching_up_ms() -> float:
    return _median_ms(catch_up, CATCH_UPS)


def catch_up() -> None:
    """The periodic work that follows the books."""
    for task in (statements.catch_up, syncing.merge_twins, closing.post, summarise):
        task()


def p95(times: Sequence[float]) -> float:
    return sorted(times)[math.ceil(0.95 * len(times)) - 1]


def _p95_of_each(console: Console, views: dict[str, list[str]]) -> dict[str, float]:
    return {name: p95([console.get(path) for path in each][_WARM_UPS:]) for name, each in views.items()}


def _median_ms(work: Callable[[], object], times: int) -> float:
    return 1000 * median(timeit.repeat(work, repeat=_WARM_UPS + times, number=1)[_WARM_UPS:])


def _ways_to_find(proposal: Proposal) -> list[str]:
    order, customer = proposal.order, proposal.order.customer
    reference = proposal.operation_or_none.reference if proposal.operation_or_none else ""
    surname = customer.name.rpartition(" ")[2]
    by_name = [customer.name, surname, surname[:3], f"{surname}zz"]
    return [order.number, customer.email, reference, str(proposal.id)[:8], *by_name]
