from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from approvals import execution
from approvals.admin import controls
from approvals.decisions import deciding
from approvals.manual import exception_desk, hand_offs
from approvals.proposals import proposing
from refunds.access.callers.managing import add_caller
from refunds.access.callers.models import Kind
from refunds.agent.harness import call_tool
from refunds.cases.inputs import NewCase
from refunds.cases.intake import open_case
from refunds.console.models import Opening
from refunds.console.reports import summaries
from refunds.console.reports.charts import BASELINE, TOP, column_chart
from refunds.console.reports.decisions import decisions
from refunds.console.reports.period import Period
from refunds.console.reports.pilot import pilot
from refunds.console.reports.scorecards import Scorecard, scorecards
from refunds.console.reports.unresolved import unresolved
from refunds.console.reports.volume import volume
from refunds.console.templatetags.reports import duration, share_of
from tests.refunds.console import mishaps
from tests.refunds.console.mishaps import later
from tests.support.console import text_of
from tests.support.world import SHOP_SYSTEM, World

REPORTS = ["/reports/", "/reports/agents/", "/reports/pilot/"]
# In the future, since the database checks an approval's expiry against its own clock.
START = datetime(2090, 3, 10, 12, tzinfo=UTC)
MARCH = Period(date(2090, 3, 1), date(2090, 3, 31), ZoneInfo("UTC"))


def at(**offset):
    return time_machine.travel(START + timedelta(**offset), tick=False)


def around_now(world):
    today = datetime.now(UTC).date()
    return Period(today - timedelta(days=6), today + timedelta(days=6), world.shop.zone)


def test_volume_follows_the_shops_days_and_keeps_currencies_apart(world, sandbox):
    with at(hours=2, minutes=59):  # 23:59 in Tokyo.
        world.refunded(world.order(1000))
        world.refunded(world.order(4500, "JPY"))
        other = World(sandbox, "other")
        other.refunded(other.order(7))
    with at(hours=3):
        world.refunded(world.order(250))
        mishaps.confirmed(world, 18400)
        mishaps.still_owed(world)
        first = world.propose(world.order(), 900)
        world.propose(first.order, 800, supersedes=first.id, by=world.staff)

    tokyo = ZoneInfo("Asia/Tokyo")
    counted = volume(world.shop, Period(date(2090, 3, 10), date(2090, 3, 12), tokyo))
    assert [(each.requested, each.paid, each.paid_minor) for each in counted.buckets] == [
        (2, 2, {"JPY": 4500, "USD": 1000}),
        (4, 2, {"USD": 18650}),
        (0, 0, {}),
    ]
    assert volume(world.shop, Period(date(2090, 3, 10), date(2090, 3, 10), tokyo)).paid == 2
    for days_before in (100, 400):
        longer = volume(world.shop, Period(date(2090, 3, 10) - timedelta(days_before), date(2090, 3, 12), tokyo))
        assert (longer.requested, longer.paid, longer.paid_minor) == (6, 4, {"JPY": 4500, "USD": 19650})


def test_waits_run_from_the_request_or_parcel_and_reviews_from_the_first_opening(world):
    def opened(proposal, member, **offset):
        moment = START + timedelta(**offset)
        Opening.objects.create(proposal=proposal, user=member.user, first_opened_at=moment, last_seen_at=moment)

    with at():
        quick, edited, parcel, undecided = (world.propose(world.order(), 900) for _ in range(4))
    opened(quick, world.staff, minutes=9, seconds=50)
    opened(edited, world.staff, minutes=58)
    opened(edited, world.staff2, minutes=59)
    opened(undecided, world.staff, minutes=1)
    opened(parcel, world.staff, days=9)
    with at(minutes=10):
        world.approve(quick)
        world.arm(quick.order, "declined")
        world.execute(quick)
    with at(hours=1):
        world.approve(world.propose(edited.order, 800, supersedes=edited.id, by=world.staff))
    with at(days=3):
        deciding.mark_parcel_received(proposal_id=parcel.id, member=world.staff)
    with at(days=3, hours=5):
        deciding.reject(proposal_id=parcel.id, member=world.staff, reason="Empty box.")
        # Approving a replacement is not a second decision on the request.
        world.approve(exception_desk.draft_replacement(exception_id=world.exceptions()[0].id, member=world.supervisor))

    found = decisions(world.shop, MARCH)
    assert (found.approved, found.rejected) == (2, 1)
    assert (found.wait.median, found.wait.nine_in_ten) == (timedelta(hours=1), timedelta(hours=4, minutes=12))
    assert [band.count for band in found.wait.bands] == [1, 0, 1, 1, 0]
    assert found.review.median == timedelta(seconds=65)
    assert [band.count for band in found.review.bands] == [1, 0, 1, 0, 0]


def test_unresolved_outcomes_are_aged_and_unclear_sends_are_followed_to_their_end(world):
    healed = mishaps.faulty(world, "reset_after_commit")
    mishaps.look(world, healed.order)
    mishaps.after_release(world)
    controls.turn_on(member=world.admin)
    mishaps.faulty(world, "error_before_commit")
    with later(days=2):
        world.arm(order := world.order(4500, "JPY"), "pending")
        world.refunded(order)
        found = unresolved(world.shop, around_now(world))
    assert [band.count for band in found.ages.bands] == [1, 0, 1, 0, 0]
    assert [tuple(vars(each).values()) for each in found.standing] == [
        ("pending", "JPY", 1, 4500),
        ("unknown", "USD", 1, 6000),
    ]
    assert (found.unclear, found.settled_unattended, found.settled_by_people, found.still_unclear) == (3, 1, 1, 1)


def test_a_scorecard_counts_each_request_once_under_its_outcome(world):
    agent = add_caller(shop=world.shop, kind=Kind.AGENT, name="Helpdesk", actor=SHOP_SYSTEM)

    def propose(order=None, amount=900, **options):
        order = order or world.order()
        return proposing.propose(
            order=order, request=world.request(order, amount), actor=agent.actor, **options
        ).proposal

    self_corrected, edited, rejected, withdrawn, replaced = (propose() for _ in range(5))
    world.approve(propose(self_corrected.order, 800, supersedes=self_corrected.id))
    world.approve(world.propose(edited.order, 800, supersedes=edited.id, by=world.staff))
    deciding.reject(proposal_id=rejected.id, member=world.staff, reason="No.")
    deciding.withdraw(shop=world.shop, proposal_id=withdrawn.id, actor=agent.actor)
    world.approve(replaced)
    world.arm(replaced.order, "declined")
    world.execute(replaced)
    exception_desk.draft_replacement(exception_id=world.exceptions()[0].id, member=world.supervisor)
    world.propose(world.order(), 900, by=world.staff)

    case, _ = open_case(shop=world.shop, data=NewCase(customer_id="c1", message="It broke."), actor=SHOP_SYSTEM)
    asked = {"case_id": str(case.id), "order": world.order().number, "reason": "damaged", "justification": "Broken."}
    asked["lines"] = [{"id": "a", "quantity": 1}]
    for arguments in (asked, asked, asked | {"order": "nothing"}):
        call_tool(agent=agent, name="propose_refund", arguments=arguments)

    (card,) = scorecards(world.shop, around_now(world))
    outcomes = {"proposed": 6, "unchanged": 2, "edited": 1, "rejected": 1, "waiting": 1}
    assert card == Scorecard("Helpdesk", **outcomes, calls=3, repeated=1, refused=1)
    assert card.withdrawn == 1
    assert scorecards(world.shop, MARCH) == []


def test_the_pilot_report_sets_the_two_routes_side_by_side(world, client_for):
    with at():
        world.refunded(world.order(1000))
        mishaps.faulty(world, "declined")
        mishaps.faulty(world, "pending")
        mishaps.reported(world, "wrong_refund")
        slow, cancelled, _unclaimed = (mishaps.hand_off(world) for _ in range(3))
        deciding.withdraw(shop=world.shop, proposal_id=cancelled.proposal.id, actor=world.staff.actor)
        mishaps.confirmed(world, 18400)
    with at(minutes=50):
        execution.claim_hand_off(proposal_id=slow.proposal.id, member=world.staff)
    with at(hours=1):
        hand_offs.confirm(operation_id=slow.id, member=world.staff, reference="R", amount_minor=1840, currency="USD")

    automatic, by_hand = pilot(world.shop, MARCH)
    assert tuple(vars(automatic).values()) == (4, 1, 1, 1, 1, 2, timedelta(0), None, {"USD": 3500})
    medians = (timedelta(minutes=30), timedelta(minutes=5))
    assert tuple(vars(by_hand).values()) == (3, 1, 1, 0, 1, 3, *medians, {"USD": 20240})

    caps = {"count_per_day": 10, "per_refund_minor": {"USD": 2500}, "per_day_minor": {}}
    controls.set_caps(member=world.admin, account=world.stripe, **caps)
    text = text_of(client_for(world.finance).get("/reports/pilot/?first=2090-03-01&last=2090-03-31"))
    for phrase in (
        "in the next row. 1 (25%) 1 (33%)",
        "$35.00 $202.40",
        "stripe Test $25.00 10 refunds",
        "Always by hand",
    ):
        assert phrase in text


def test_pages_take_the_same_queries_however_much_they_count(world, client_for):
    def queries():
        summaries.bring_up_to_date()
        with CaptureQueriesContext(connection) as made:
            assert {client.get(path).status_code for path in REPORTS} == {200}
        return len(made)

    client = client_for(world.finance)
    when_empty = queries()
    world.refunded(world.order())
    mishaps.confirmed(world, 1000)
    mishaps.faulty(world, "pending")
    assert queries() == when_empty
    assert {client_for(world.staff).get(path).status_code for path in REPORTS} == {403}


def test_a_bad_period_is_named_and_shows_no_figures(world, client_for):
    client = client_for(world.admin)
    for query, phrase in [
        ("first=2026-02-02&last=2026-02-01", "cannot be before the first"),
        ("first=2020-01-01&last=2026-01-01", "at most three years"),
        ("first=9999-12-30&last=9999-12-31", "between the years"),
        ("first=yesterday&last=2026-01-01", "Enter a valid date"),
        ("first=2026-01-01", "required"),
    ]:
        response = client.get(f"/reports/?{query}")
        assert response.status_code == 422
        assert phrase in text_of(response)
        assert "Time to decision" not in text_of(response)


@given(st.lists(st.integers(0, 10**7), min_size=1, max_size=45))
def test_columns_stay_inside_the_chart_and_only_zero_is_invisible(values):
    for column in column_chart([("", value) for value in values]).columns:
        assert TOP <= float(column.y) <= BASELINE
        assert float(column.x[:-1]) + float(column.width[:-1]) <= 100
        assert (float(column.height) > 0) == (column.value > 0)


@pytest.mark.parametrize(("seconds", "written"), [(0, "0 s"), (65, "1 min 5 s"), (3600, "1 h"), (90061, "1 d 1 h")])
def test_durations_keep_two_units(seconds, written):
    assert duration(timedelta(seconds=seconds)).replace("\u00a0", " ") == written


def test_a_share_is_never_rounded_to_all_or_nothing():
    assert [share_of(part, 1000) for part in (0, 1, 500, 999, 1000)] == ["0%", "<1%", "50%", ">99%", "100%"]
