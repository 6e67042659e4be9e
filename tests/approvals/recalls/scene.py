"""Orders with a faulty lamp, and short ways to take a recall of them through its steps."""

from django.utils import timezone

from approvals.models import Recall
from approvals.recalls import approving, drafting, progress, working
from tests.support.money_scenes import line


def lamp_order(world, lamps=1, **fields):
    """Lamps at 20.00 each, a mug at 10.00 and shipping at 5.00."""
    lines = [line("a", 2000 * lamps, lamps, sku="LMP-1"), line("b", 1000, sku="MUG-1")]
    return world.order(2000 * lamps + 1500, **{"lines": lines, "shipping_minor": 500, **fields})


def preview(world, numbers=None, by=None, **choice):
    choice = drafting.Choice(**{"title": "Lamps", "items": ["lmp-1"], **choice})
    return work(drafting.draft(member=by or world.supervisor, choice=choice, numbers=numbers))


def approve(recall, by, **options):
    return approving.approve(recall_id=recall.id, member=by, **{"shown_digest": recall.list_digest, **options})


def approve_twice(world, recall):
    for member in (world.staff, world.staff2):
        approve(recall, member, signed_in_at=timezone.now())
    return recall


def released(world, **choice):
    """Its refunds are approved proposals, and none is sent."""
    return work(approve_twice(world, preview(world, **choice)))


def work(recall):
    """The recall's own work, and no send. On a slow machine that takes several turns."""
    for _ in range(20):
        working.work_on(recall.id)
        recall = Recall.objects.get(pk=recall.pk)
        if not recall.due_at or recall.due_at > timezone.now():
            return recall
    raise AssertionError("The recall keeps falling due at once.")


def standings(recall):
    return {standing.name.lower(): count for standing, count in progress.progress_of(recall).counts.items() if count}


def left_out(recall):
    return dict(recall.orders.filter(state="left_out").values_list("number", "cause"))
