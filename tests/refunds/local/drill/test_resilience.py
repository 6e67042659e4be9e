"""Real workers, a real scheduler and a real web server, with Redis and PostgreSQL taken from under them."""

import re
import runpy
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from threading import Barrier

import pytest
import redis
from django.db import connection
from django.db.utils import load_backend
from django.utils import timezone
from kombu.exceptions import KombuError

from approvals import backlog
from approvals.decisions.approving import EXECUTE_TASK
from approvals.models import Proposal
from ledger.db import due_work
from ledger.models import Attempt, Operation, Reply
from refunds.common.queues import queue_lengths
from refunds.config import celery
from refunds.config import settings as product_settings
from refunds.local import python_children
from refunds.operating import tasks
from refunds.sandbox.client import Fault
from tests.support.waiting import wait_for

CELERY = ("worker", "worker-2", "scheduler")
PREFIX = product_settings.REDIS_PREFIX


@pytest.fixture
def desk(world, services, settings, monkeypatch):
    """The session's desk at the drill's pace, with a second worker. Each test starts what it needs."""
    settings.PACE = "drill"
    monkeypatch.setitem(services.env, "REFUND_DESK_PACE", "drill")
    if "worker-2" not in services.children:
        services.add(
            "worker-2", lambda _: python_children.worker(services.env, name="worker-2", folder=services.folder)
        )
    yield services
    services.stop(*CELERY, crash=True)
    services.start(*(name for name in ("postgres", "redis") if name in services.children))
    connection.close()
    due_work._broker_failed_at = float("-inf")


def needs_private(desk, name):
    if name not in desk.children:
        pytest.skip(f"The {name} server is not this session's own to crash.")


def wait_until_refunded(*proposals):
    paid = Operation.objects.filter(pk__in=[each.operation_id for each in proposals], state="succeeded")
    wait_for(lambda: paid.count() == len(proposals), seconds=120)


def states_of(world, proposal):
    return list(world.operation(proposal).history.order_by("history_id").values_list("state", flat=True))


def test_a_task_delivered_three_times_to_two_workers_makes_one_request(world, desk):
    desk.start("worker", "worker-2")
    order = world.order(10000)
    proposal = world.propose(order, 2500)
    world.arm(order, Fault.TIMEOUT_AFTER_COMMIT, seconds=1)  # So that the copies meet it in flight, too.
    for name in ("worker", "worker-2"):
        desk.signal(name, signal.SIGSTOP)
    world.approve(proposal)
    for _ in range(2):
        celery.app.send_task(EXECUTE_TASK, [str(proposal.id)])
    for name in ("worker", "worker-2"):
        desk.signal(name, signal.SIGCONT)

    wait_for(lambda: Reply.objects.exists() and not queue_lengths()["refunds"])
    desk.stop("worker", "worker-2")  # Gracefully, so that every copy has run to its end.
    world.execute(proposal)

    assert len(world.sent(order)) == 1
    assert world.paid(order) == [2500]
    assert world.payment(order).refundable_minor == 7500


def test_refunds_whose_worker_is_killed_are_looked_up_or_resent_and_paid_once(world, desk):
    desk.start("worker", "scheduler")
    paid, unpaid = world.order(10000), world.order(10000)
    proposals = [world.propose(order, 2500) for order in (paid, unpaid)]
    world.arm(paid, Fault.TIMEOUT_AFTER_COMMIT, seconds=30)
    world.arm(unpaid, Fault.TIMEOUT_BEFORE_COMMIT, seconds=30)
    for proposal in proposals:
        world.approve(proposal)
    wait_for(lambda: world.sent(paid) and world.sent(unpaid))

    desk.stop("worker", crash=True)

    assert (world.paid(paid), world.paid(unpaid)) == ([2500], [])
    assert [world.payment(order).reserved_minor for order in (paid, unpaid)] == [2500, 2500]
    assert Attempt.objects.filter(operation__order=unpaid, reply=None).exists()
    desk.start("worker")
    wait_until_refunded(*proposals)
    assert states_of(world, proposals[0])[-2:] == ["unknown", "succeeded"]
    assert (world.paid(paid), len(world.sent(paid))) == ([2500], 1)
    assert world.paid(unpaid) == [2500]
    assert [request.key for request in world.sent(unpaid)] == [str(proposals[1].operation_id)] * 2


def test_approvals_are_saved_while_redis_is_down_and_sent_once_when_it_comes_back_empty(world, desk, client):
    needs_private(desk, "redis")
    desk.start("worker", "scheduler")
    wait_until_refunded(world.approved(world.order()))
    order = world.order(10000)

    desk.stop("redis", crash=True)
    proposals = [world.approved(order, amount) for amount in (1000, 2000, 3000)]
    assert [each.status for each in proposals] == ["approved"] * 3
    # The scheduler meets the outage too, in sending or, if it had sent nothing yet, in connecting.
    wait_for(lambda: re.search("Message Error|Connection error", desk.children["scheduler"].log.read_text()))
    assert world.sent(order) == []
    assert client.get("/health").json()["oldest_waiting_seconds"] is not None
    pids = [desk.children[name].pid for name in ("worker", "scheduler")]
    desk.start("redis")

    wait_until_refunded(*proposals)
    assert client.get("/health").json() == {"database": True, "oldest_waiting_seconds": None}
    assert sorted(world.paid(order)) == [1000, 2000, 3000]
    assert len(world.sent(order)) == 3
    assert world.payment(order).refundable_minor == 4000
    assert [desk.children[name].pid for name in ("worker", "scheduler")] == pids


@pytest.mark.lengthy
def test_tasks_are_queued_again_after_more_failures_than_the_broker_has_connections(desk):
    needs_private(desk, "redis")
    desk.stop("redis", crash=True)
    for _ in range(2 * celery.app.conf.broker_pool_limit):
        with pytest.raises((KombuError, redis.RedisError)):
            celery.app.send_task("desk.sweep", retry=False, ignore_result=True)
        with pytest.raises((KombuError, redis.RedisError)):
            queue_lengths()
    desk.start("redis")

    celery.app.send_task("desk.sweep", retry=False, ignore_result=True)

    assert queue_lengths()["sweep"] == 1


def test_an_approval_returns_while_redis_hangs(world, desk):
    needs_private(desk, "redis")
    world.approved(world.order())  # Leaves a connection open.
    desk.signal("redis", signal.SIGSTOP)
    try:
        assert world.approved(world.order()).status == "approved"
    finally:
        desk.signal("redis", signal.SIGCONT)


def test_a_crash_of_postgres_loses_neither_a_refund_in_flight_nor_an_approval(world, desk):
    needs_private(desk, "postgres")
    desk.start("worker", "scheduler")
    in_flight, approved = world.order(10000), world.order(10000)
    proposals = [world.propose(order, 2500) for order in (in_flight, approved)]
    world.arm(in_flight, Fault.TIMEOUT_AFTER_COMMIT, seconds=30)
    reference, pid = world.payment(in_flight).reference, desk.children["worker"].pid
    world.approve(proposals[0])
    wait_for(lambda: world.sandbox.paid(reference))
    world.approve(proposals[1])

    desk.stop("postgres", crash=True)
    desk.start("postgres")
    connection.close()

    wait_until_refunded(*proposals)
    assert (world.paid(in_flight), world.paid(approved)) == ([2500], [2500])
    assert desk.children["worker"].pid == pid


def test_the_web_servers_pool_serves_its_first_request_after_postgres_restarts(desk, monkeypatch):
    """psycopg's own check would sleep 1, 2, 4 and 8 seconds between the dead connections, and then time out."""
    needs_private(desk, "postgres")
    monkeypatch.setenv("REFUND_DESK_POOL_CONNECTIONS", "true")
    database = {**connection.settings_dict, "CONN_MAX_AGE": 0, "CONN_HEALTH_CHECKS": False}
    database |= runpy.run_path(product_settings.__file__)["DATABASES"]["default"]
    together = Barrier(8)

    def request(meanwhile=lambda: None):
        pooled = load_backend(database["ENGINE"]).DatabaseWrapper(database)
        with closing(pooled), pooled.cursor() as cursor:
            cursor.execute("SELECT pg_backend_pid()")
            meanwhile()
            return cursor.fetchone()[0]

    try:
        with ThreadPoolExecutor(together.parties) as threads:
            before = set(threads.map(request, [lambda: together.wait(60)] * together.parties))
        desk.stop("postgres", crash=True)
        desk.start("postgres")

        assert len(before) == together.parties
        assert request() not in before
    finally:
        load_backend(database["ENGINE"]).DatabaseWrapper(database).close_pool()


def test_the_sweep_adds_nothing_to_a_queue_that_is_backed_up_and_forgets_nothing(world, desk):
    proposal = world.approved(world.order())
    Proposal.objects.update(due_at=timezone.now() - timedelta(minutes=1))
    for _ in range(due_work.SWEEP_BATCH):
        celery.app.send_task(backlog.TASK, [proposal.payment.account_id])

    tasks.sweep()
    assert queue_lengths()["backlog"] == due_work.SWEEP_BATCH

    with redis.Redis.from_url(desk.redis_url) as broker:
        broker.delete(f"{PREFIX}backlog")
    tasks.sweep()
    assert queue_lengths()["backlog"] == 1


def test_every_source_of_due_work_has_a_queue_whose_backlog_holds_it_back():
    assert set(tasks.SOURCES) == set(celery.QUEUES) - {"sweep", "refunds"}  # A lost click joins the backlog.


def test_the_sweep_runs_ahead_of_a_backlog_in_another_queue(world, desk):
    proposal = world.approved(world.order())
    Proposal.objects.update(due_at=timezone.now())
    with redis.Redis.from_url(desk.redis_url) as broker:
        broker.delete(f"{PREFIX}refunds")  # Only a sweep can find it now.
        celery.app.send_task("ledger.apply_webhook", [0])
        broker.lpush(f"{PREFIX}processors", *[broker.lindex(f"{PREFIX}processors", 0)] * 50_000)
    celery.app.send_task("desk.sweep")

    desk.start("worker")

    wait_until_refunded(proposal)
    assert queue_lengths()["processors"] > 0
