"""How a worker shares its threads: at the guard, and beside a processor that has stopped answering."""

import signal
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import psutil
import pytest
from django.db import connection

from ledger.accounts import bulkhead, configuring
from ledger.db import history
from ledger.models import Reply
from refunds.local import python_children
from refunds.operating.serving import WORKER_THREADS
from refunds.operating.tasks import sweep
from refunds.sandbox.client import Fault
from tests.refunds.notices.servers import Receiver
from tests.support.money_scenes import card
from tests.support.waiting import wait_for
from tests.support.world import SET_UP


@pytest.mark.parametrize("guards_ahead", ["finish", "are stuck"])
def test_a_refund_waits_its_turn_at_the_guard_but_not_for_ever(world, monkeypatch, guards_ahead):
    proposal = world.approved(world.order())
    payment = proposal.payment.reference

    def execute():
        world.execute(proposal)
        connection.close()

    monkeypatch.setattr(bulkhead, "TURN_SECONDS", 60 if guards_ahead == "finish" else 0.01)
    with ThreadPoolExecutor(1) as pool, ExitStack() as turns:
        for _ in range(bulkhead.GUARDS_AT_ONCE):
            turns.enter_context(bulkhead.turn_at_the_guard())
        running = pool.submit(execute)
        if guards_ahead == "finish":
            assert wait([running], timeout=1).not_done and not world.sandbox.refunds(payment)
            turns.close()
        running.result(30)
    assert len(world.sandbox.refunds(payment)) == 1


def test_a_processor_that_hangs_delays_no_other_and_sigterm_lets_the_send_in_hand_finish(world, services):
    with Receiver().running() as hanging:
        slow = configuring.add_account(
            shop=world.shop, name="slow", processor="stripe", key="sk_test_slow", base_url=hanging.url, actor=SET_UP
        )
        history.change(slow, actor=SET_UP, reason="Set up", requests_per_second=None, due_at=None)
        stuck = world.approved(world.order(payments=[card("pi_slow", 10000, account="slow")]))
        hanging.requests.clear()
        hanging.gate.clear()
        # More than the worker has threads, and all ahead of the other processor's refund.
        for _ in range(2 * WORKER_THREADS):
            sweep.app.send_task("approvals.execute", [str(stuck.id)])
        order = world.order()
        world.arm(order, Fault.TIMEOUT_AFTER_COMMIT, seconds=2)
        proposal = world.approved(order)

        services.start("worker")
        try:
            wait_for(lambda: world.paid(order))
            # None has timed out yet, or the next would have taken its place.
            assert len(hanging.requests) == bulkhead.THREADS_PER_PROCESSOR
            assert world.reload(stuck).due_at
            worker = psutil.Process(services.children["worker"].pid)
            worker.send_signal(signal.SIGTERM)
            hanging.gate.set()
            wait_for(lambda: services.children["worker"].pid != worker.pid)
        finally:
            services.stop("worker", crash=True)

    assert Reply.objects.get().attempt.operation_id == proposal.operation_id
    assert world.paid(order) == [10000]


def test_a_worker_of_two_processes_pays_and_ends_with_either(world, services):
    services.add(
        "pair", lambda _: python_children.worker(services.env, name="pair", folder=services.folder, processes=2)
    )
    services.start("pair")
    try:
        parent = psutil.Process(services.children["pair"].pid)
        first, second = parent.children()
        order = world.order()
        world.approved(order)
        wait_for(lambda: world.paid(order))
        first.kill()
        wait_for(lambda: not second.is_running() and services.children["pair"].pid != parent.pid)
    finally:
        services.stop("pair", crash=True)
    assert world.paid(order) == [10000]
