"""The benchmark's arithmetic and its copying. Its timings are no test."""

import pytest

from approvals.models import Proposal
from ledger.models import Customer, Operation, Switch
from refunds.local.bench import report
from refunds.local.bench.copying import Copier
from refunds.local.bench.latency import p95
from tests.refunds.console.review_scenes import cracked_lamp
from tests.support.console import text_of

AT_ANY_SIZE = {"overviews_p95_ms": {"reports": 200}, "idle_catching_up_ms": 30}
GOOD = {
    "requests": {"to_propose": 1, "to_pay": 2},
    "backlog": {"per_second": 23, "requests": 2000, "throttled": 19},
    "throughput": {"per_second": 30, "against": 20},
    "path": {"per_second": 3},
    "recall": {"refunds": 900, "seconds": 200, "paid_once": 899, "before_a_person": 1, "switch_trips": 0},
    "click_to_request_p95_ms": 80,
    "switch_off_ms": 200,
    "memory": {"seconds": 600, "refunds": 1200, "peak_mib": 450, "least_mib": 440, "most_mib": 445},
    "scale": [
        {**AT_ANY_SIZE, "refunds": 10_000, "pages_p95_ms": {"queue": 20}, "idle_sweep_ms": 4},
        {**AT_ANY_SIZE, "refunds": 1_000_000, "pages_p95_ms": {"queue": 25}, "idle_sweep_ms": 5},
    ],
}


@pytest.mark.parametrize(
    ("change", "missed"),
    [
        ({}, []),
        ({"requests": {"to_propose": 1, "to_pay": 3}}, ["Requests to pay"]),
        (
            {"backlog": {"per_second": 22, "requests": 2000, "throttled": 20}},
            ["Backlog at Stripe's limit", "Answered 429"],
        ),
        ({"path": {"per_second": 12, "against": 5}}, ["Whole path"]),
        ({"click_to_request_p95_ms": 1000}, ["Click to request"]),
        ({"memory": {**GOOD["memory"], "most_mib": 450}}, ["Memory growth"]),
        (
            {
                "scale": [
                    GOOD["scale"][0],
                    {**AT_ANY_SIZE, "refunds": 1_000_000, "pages_p95_ms": {"queue": 31}, "idle_sweep_ms": 9},
                ]
            },
            ["Queue page growth", "Idle sweep growth"],
        ),
    ],
)
def test_a_missed_target_is_named(change, missed):
    assert report.as_json(GOOD | change)["missed"] == missed
    assert report.as_text(GOOD | change).count("MISSED") == len(missed)


def test_the_95th_percentile_leaves_out_the_slowest_twentieth():
    assert (p95(range(1, 101)), p95([7]), p95([1, 9])) == (95, 7, 9)


def test_a_copied_refund_is_whole_and_has_its_own_names(world, client_for):
    original = cracked_lamp(world)
    world.approve(original)
    world.execute(original)

    with Copier() as copier:
        copier.copy(times=2, say=print)
        copier.copy(times=1, say=print)

    assert len(set(Operation.objects.values_list("reference", flat=True))) == 4
    assert len(set(Customer.objects.values_list("email", flat=True))) == 4
    assert Switch.objects.filter(shop=world.shop).count() == 1
    client = client_for(world.staff)
    for copy in Proposal.objects.exclude(pk=original.pk):
        assert copy.operation.entries.count() == 2
        assert copy.operation.payment == copy.payment == copy.order.payments.get()
        assert copy.cases.get().customer == copy.order.customer
        assert "Proposed a refund of $39.00" in text_of(client.get(f"/refunds/{copy.id}/"))
