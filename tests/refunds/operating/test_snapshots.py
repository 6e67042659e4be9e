"""A copy of the database is really put back, and nobody runs `after_restore`. The sandbox's books are the judge."""

from datetime import timedelta
from urllib.parse import urlsplit

import psycopg
import pytest
import redis
import time_machine
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone

from approvals import execution
from approvals.manual import hand_offs
from ledger import sending
from ledger.accounts import high_water, restores, switch
from ledger.db import history
from ledger.settlement import lookups
from refunds.compliance.audit import watching
from refunds.operating import doctor, first_start, home, tasks
from tests.refunds.operating.test_restore import run
from tests.support.console import text_of
from tests.support.money_scenes import gift_card, line, refused, together
from tests.support.world import SET_UP, SHOP_SYSTEM, World

# Half of the order stays refundable, so that the balance alone would not stop a second refund.
TWO_LAMPS = [line("a", 10000, 2)]


class Snapshot:
    """A copy of the database's files, as a disk's snapshot is. Unlike a dump, it leaves no trace of its own."""

    def __init__(self, server):
        self._server, self._name = server, connection.settings_dict["NAME"]

    def take(self):
        home.settle_in()
        self._copy(self._name, f"{self._name}_snapshot")

    def put_back(self):
        self._copy(f"{self._name}_snapshot", self._name)
        assert not home.was_restored()

    def _copy(self, source, target):
        connection.close()
        ending = "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = %s"
        self._server.execute(ending, [source])
        self._server.execute(f"DROP DATABASE IF EXISTS {target} WITH (FORCE)")
        self._server.execute(f"CREATE DATABASE {target} TEMPLATE {source}")


@pytest.fixture
def snapshot(database, services):
    services.stop("web")  # Its pool would hold the database open.
    with psycopg.connect(urlsplit(services.database_url)._replace(path="postgres").geturl(), autocommit=True) as server:
        yield Snapshot(server)
        server.execute(f"DROP DATABASE IF EXISTS {connection.settings_dict['NAME']}_snapshot")


@pytest.fixture
def lose(services):
    def lose(*places):
        if "redis" in places:
            with redis.Redis.from_url(services.redis_url) as broker:
                broker.delete(*broker.keys("*high-water-mark"))
        if "file" in places:
            high_water.file().unlink()

    return lose


def recover(world):
    """Returns a later time, at which the switch is on again."""
    by_hand = [f"--checked={name}" for name in run("after_restore")["check_by_hand"]]
    later = timezone.now() + timedelta(hours=73)
    with time_machine.travel(later):
        run("after_restore", "--finish", *by_hand)
        assert run("switch", "on")["on"]
    return later + timedelta(minutes=1)


def test_a_forgotten_refund_at_the_processor_holds_the_switch_off_and_says_what_to_run(
    world, snapshot, lose, client_for
):
    history.change(world.admin, actor=SET_UP, reason="Set up", runs_installation=True)
    order = world.order(lines=TWO_LAMPS)
    snapshot.take()
    world.refunded(order)
    snapshot.put_back()
    lose("redis", "file")  # As when the whole machine is put back.

    again = world.propose(order)
    world.approve(again, by=world.supervisor)
    world.execute(again)

    assert world.paid(order) == [5000]
    (stop,) = run("switch", "status")["off"]
    assert stop["shop"] is None and stop["reason"].endswith("run `refund-desk after_restore`.")
    for command in (("switch", "on"), ("after_restore", "--finish")):
        with pytest.raises(CommandError, match="run `refund-desk after_restore`"):
            run(*command)
    page = text_of(client_for(world.admin).get("/switch/on/?scope=installation"))
    assert "cannot be turned on yet" in page and "--finish" not in page
    changes = text_of(client_for(world.admin).get("/history/"))
    assert "“refund-desk after_restore” is run" in changes


def test_a_forgotten_refund_of_an_order_that_is_forgotten_too_is_noticed(world, snapshot, lose):
    snapshot.take()
    world.refunded(world.order())
    snapshot.put_back()
    lose("redis", "file")

    lookups.read_account(world.stripe)

    assert switch.awaits_after_restore()


def test_a_refund_by_another_desk_on_the_same_account_is_only_a_refund_made_elsewhere(world, database):
    """The other desk has even the same keys, Redis and folder."""
    theirs = world.order(lines=TWO_LAMPS)
    world.refunded(theirs)
    marks = high_water.file().read_bytes()
    database.empty()
    high_water.file().write_bytes(marks)
    ours = World(world.sandbox)
    order = ours.order(lines=TWO_LAMPS)

    lookups.read_account(ours.stripe, deep=True)
    tasks.sweep()

    assert (ours.payment(order).refundable_minor, switch.is_on(ours.shop.id)) == (5000, True)


@pytest.mark.parametrize("lost", ["redis", "file"])
def test_adyen_which_cannot_be_asked_is_not_paid_twice(adyen, snapshot, lose, lost):
    order = adyen.order(lines=TWO_LAMPS)
    snapshot.take()
    adyen.refunded(order)
    snapshot.put_back()
    lose(lost)

    adyen.refunded(order)

    assert (len(adyen.sent(order)), switch.awaits_after_restore()) == (1, True)


def test_a_hand_off_is_not_given_out_twice(world, snapshot):
    hand_off = world.refunded(world.order(payments=[gift_card(10000)]))
    snapshot.take()
    execution.claim_hand_off(proposal_id=hand_off.id, member=world.staff)
    snapshot.put_back()

    with refused("not_claimed"):
        execution.claim_hand_off(proposal_id=hand_off.id, member=world.staff2)


def test_a_robot_is_not_told_twice_to_pay(world, snapshot):
    hand_off = world.refunded(world.order(payments=[gift_card(10000)]))
    operation = execution.claim_hand_off(proposal_id=hand_off.id, member=world.staff, for_robot=True)
    take = {"shop": world.shop, "operation_id": operation.id, "actor": SHOP_SYSTEM}
    snapshot.take()
    hand_offs.take_for_robot(**take)
    assert restores.lost_attempt() is None
    snapshot.put_back()

    with refused("switched_off"):
        hand_offs.take_for_robot(**take)
    assert switch.awaits_after_restore()


def test_an_idle_desk_notices_and_after_restore_ends_the_alarm_until_the_next_time(world, snapshot):
    snapshot.take()
    world.refunded(world.order())
    snapshot.put_back()
    assert "after_restore" in str(*doctor._switch())

    tasks.sweep()
    assert switch.awaits_after_restore()

    with time_machine.travel(recover(world)):
        # The forgotten refund is still at the processor, and still in the high-water mark.
        lookups.read_account(world.stripe, deep=True)
        order = world.order()
        world.refunded(order)
        assert (world.paid(order), switch.is_on(world.shop.id)) == ([10000], True)

        snapshot.take()
        world.refunded(world.order())
        snapshot.put_back()
        tasks.sweep()
        assert switch.awaits_after_restore()


def test_a_switch_whose_last_turn_is_forgotten_too_stops_neither_the_sweep_nor_the_way_back(adyen, snapshot):
    order = adyen.order(lines=TWO_LAMPS)
    snapshot.take()
    adyen.refunded(order)
    run("switch", "off", "--reason", "Restoring")
    watching.watch()
    snapshot.put_back()

    doubts = watching.watch()
    tasks.sweep()
    adyen.refunded(order)

    assert doubts and switch.awaits_after_restore()
    assert len(adyen.sent(order)) == 1
    recover(adyen)


def test_after_restore_and_doctor_name_the_settings_that_need_repair(world, snapshot):
    waiting = world.approved(world.order())
    snapshot.take()
    world.set_policy(approval_hours=2)
    watching.watch()
    snapshot.put_back()
    watching.watch()
    record = f"approvals_policy:{world.shop.policy.id}"

    assert record in str(*doctor._authority())
    assert run("after_restore")["repair"] == [record]
    run("repair", record)

    assert [each.level for each in doctor._authority()] == ["ok"]
    assert (run("after_restore")["repair"], world.paid(waiting.order)) == ([], [])


def test_a_new_row_does_not_take_the_id_of_one_that_a_snapshot_lost(world, snapshot):
    snapshot.take()
    world.add_member("lost", "staff")
    watching.watch()
    snapshot.put_back()
    lost = {each.record for each in watching.watch() if each.table == "approvals_member"}
    opening = {"name": "Other", "admin_email": world.admin.user.email, "actor": SET_UP}

    with refused("record_not_verified"):
        first_start.open_shop(**opening)
    first_start.open_shop(**opening)

    assert lost and lost <= {each.record for each in watching.watch()}


def test_a_new_database_under_the_same_keys_and_redis_is_believed(world, database, services):
    """As when a rehearsal's database is dropped, and `init` is run again."""
    watching.watch()
    with redis.Redis.from_url(services.redis_url) as broker:
        (key,) = broker.keys("*revisions")
        notes = broker.hgetall(key)
        database.empty()
        broker.hset(key, mapping=notes)

    first_start.open_shop(name="Real", admin_email="owner@example.com", actor=SET_UP)

    assert watching.watch() == []


def test_a_copy_that_lacks_no_attempt_raises_no_alarm(world, snapshot):
    world.refunded(world.order())
    snapshot.take()
    world.order()
    snapshot.put_back()

    order = world.order()
    world.refunded(order)

    assert world.paid(order) == [10000]


def test_no_alarm_comes_of_a_crash_before_commit_of_racing_workers_or_of_garbage(world, services, monkeypatch):
    orders = [world.order() for _ in range(6)]
    proposals = [world.approved(order) for order in orders]
    begin_attempt = sending.begin_attempt

    def crashing(*arguments, **options):
        begin_attempt(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sending, "begin_attempt", crashing)
        world.execute(proposals[0])
    for number, garbage in enumerate(["", "\0ÿ", f"999999 {proposals[0].operation_id} 0 {'0' * 32}", "1 2 3 4"]):
        high_water.write(number, garbage)

    together(*[lambda each=each: world.execute(each) for each in proposals], restores.notice_lost_attempts)
    tasks.sweep()

    assert [world.paid(order) for order in orders] == [[10000]] * 6
    assert switch.is_on(world.shop.id)


def test_a_refund_goes_though_neither_place_for_the_mark_can_be_reached(world, settings, tmp_path):
    order = world.order()
    (tmp_path / "state").touch()
    settings.DATA_DIR, settings.REDIS_URL = tmp_path, f"unix://{tmp_path}/no-redis"

    world.refunded(order)

    assert world.paid(order) == [10000]
