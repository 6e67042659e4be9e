"""A real dump, more refunds, a real restore. The sandbox's books say whether anything was paid twice."""

import json
import subprocess
from datetime import timedelta
from io import StringIO

import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from approvals import execution
from approvals.admin import controls, restoring
from approvals.manual import hand_offs
from approvals.models import WAITING, Approval, Proposal
from ledger.accounts import configuring, switch
from ledger.books import claims
from ledger.db import history
from ledger.models import Operation
from refunds.operating import home
from refunds.sandbox.client import Fault
from tests.support.console import text_of
from tests.support.money_scenes import gift_card, line, refused
from tests.support.world import SET_UP


def run(*arguments):
    out = StringIO()
    call_command(*arguments, "--json", stdout=out, stderr=StringIO())
    return json.loads(out.getvalue())


def restore(dump, services):
    connection.close()
    command = ["pg_restore", "--clean", "--if-exists", "--single-transaction", "--no-owner"]
    subprocess.run([*command, f"--dbname={services.database_url}", dump], check=True)


def waiting_on(order):
    return list(Proposal.objects.filter(order=order, status__in=WAITING))


def after_the_quiet_period():
    return time_machine.travel(timezone.now() + timedelta(hours=25))


def test_a_restore_pays_nothing_twice_and_books_what_it_had_lost(world, services, postgres_programs, tmp_path):
    names = ["paid", "waiting", "approved", "reserved", "unknown", "late", "unseen", "untouched"]
    # Half of each order stays refundable, so that the balance alone would not stop a second refund.
    orders = {name: world.order(lines=[line("a", 10000, 2)]) for name in names}
    by_hand = world.order(payments=[gift_card(10000)])
    world.refunded(orders["paid"])
    proposals = {"waiting": world.propose(orders["waiting"]), "untouched": world.propose(orders["untouched"])}
    proposals |= {name: world.approved(orders[name]) for name in ("approved", "late")}
    for name, fault in (("reserved", Fault.RATE_LIMITED), ("unknown", Fault.RESET_BEFORE_COMMIT)):
        world.arm(orders[name], fault)
        proposals[name] = world.refunded(orders[name])
        assert world.operation(proposals[name]).state == name
    hand_off = world.refunded(by_hand, 1000)
    home.settle_in()

    dump = run("backup", str(tmp_path))["file"]

    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        world.approve(proposals["waiting"])
        for name in ("waiting", "approved", "reserved", "unknown"):
            assert world.execute(proposals[name]).state == "succeeded"
        world.refunded(orders["unseen"])
        world.arm(orders["late"], Fault.LATE_COMMIT, seconds=3600)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("django.conf.settings.PACE", "drill")  # For its short timeout.
            assert world.execute(proposals["late"]).state == "unknown"
        execution.claim_hand_off(proposal_id=hand_off.id, member=world.staff)
        hand_offs.confirm(
            operation_id=hand_off.operation_id, member=world.staff, reference="G1", amount_minor=1000, currency="USD"
        )
    requests_before = len(world.sandbox.requests())

    restore(dump, services)
    assert home.was_restored()
    assert world.payment(orders["approved"]).paid_back_minor == 0
    begun = run("after_restore")

    assert (begun["unknown"], begun["reissued"], begun["check_by_hand"]) == (3, 4, ["shop/manual"])
    assert not home.was_restored()
    assert set(Approval.objects.filter(voided_at=None).values_list("proposal__order", flat=True)) == {orders["paid"].id}
    world.sandbox.forget_keys()  # From here on, the processor would pay a resend.
    world.run_due_work()
    # Its refund has yet to land, so nothing tells staff that it was sent. They approve it again.
    (again,) = waiting_on(orders["late"])
    assert again.operation_id != proposals["late"].operation_id
    world.approve(again)
    world.execute(again)
    world.sandbox.run_delayed()
    with pytest.raises(CommandError, match="could still go through"):
        run("after_restore", "--finish", "--checked", "shop/manual")

    with after_the_quiet_period():
        with pytest.raises(CommandError, match="after_restore --finish"):
            run("switch", "on")
        with pytest.raises(CommandError, match="shop/manual"):
            run("after_restore", "--finish")
        assert run("after_restore", "--finish", "--checked", "shop/manual") == {"reconciled": True, "unknown": 1}
        assert not switch.is_on(world.shop.id)
        assert run("switch", "on")["on"]
        world.run_due_work()
        assert len(world.sandbox.requests()) == requests_before
        for name in ("waiting", "approved", "late"):
            assert waiting_on(orders[name]) == []
            with refused("policy_refused"):
                world.propose(orders[name])
            assert claims.taken_on(orders[name]).units == {"a": [proposals[name].goods.units[0].numbers]}
        with refused("supervisor_needed"):
            world.approve(world.propose(orders["unseen"]))
        (untouched,) = waiting_on(orders["untouched"])
        world.approve(untouched)
        world.execute(untouched)

    assert {name: world.paid(order) for name, order in orders.items()} == {name: [5000] for name in names}
    assert {name: world.payment(order).paid_back_minor for name, order in orders.items()} == dict.fromkeys(names, 5000)
    assert [world.operation(proposals[name]).state for name in ("reserved", "unknown")] == ["succeeded"] * 2
    assert (world.operation(hand_off).state, world.payment(by_hand).reserved_minor) == ("unknown", 1000)
    assert run("verify")["ok"]


def test_a_refund_that_never_left_stays_reserved_and_is_never_sent(world, client_for):
    order = world.order()
    world.arm(order, Fault.RESET_BEFORE_COMMIT)
    proposal = world.refunded(order)
    hand_off = world.refunded(world.order(payments=[gift_card(10000)]))
    unknown_at = world.operation(proposal).state_at

    restoring.distrust(actor=SET_UP)

    assert world.operation(proposal).state_at > unknown_at  # Its quiet period starts again.
    client = client_for(world.supervisor)
    assert world.exceptions()
    for exception in world.exceptions():
        assert "restored from a backup" in text_of(client.get(f"/exceptions/{exception.id}/"))
    assert client.get(f"/proposals/{hand_off.id}/", follow=True).status_code == 200
    with after_the_quiet_period():
        restoring.reconcile(checked_by_hand=["shop/manual"], actor=SET_UP, report=print)
        controls.resume(shop_id=None, actor=SET_UP)
        world.run_due_work()
        with refused("not_claimed"):
            execution.claim_hand_off(proposal_id=hand_off.id, member=world.staff)
    assert (len(world.sent(order)), world.paid(order), world.payment(order).reserved_minor) == (1, [], 10000)
    assert set(Operation.objects.values_list("state", "may_resend")) == {("unknown", False)}


def test_the_switch_is_held_until_every_processor_has_been_read(world, client_for):
    history.change(world.admin, actor=SET_UP, reason="Set up", runs_installation=True)
    restoring.distrust(actor=SET_UP)
    configuring.set_credentials(world.stripe, key="sk_test_revoked", actor=SET_UP)

    with after_the_quiet_period(), refused("processor_unreachable"):
        restoring.reconcile(checked_by_hand=["shop/manual"], actor=SET_UP, report=print)

    with refused("held_after_restore"):
        controls.turn_on(member=world.admin, everywhere=True)
    assert "cannot be turned on yet" in text_of(client_for(world.admin).get("/switch/on/?scope=installation"))


def test_after_restore_changes_nothing_under_another_desks_keys(world, settings):
    proposal = world.approved(world.order())
    settings.SIGNING_KEYS = ["other:" + "a" * 64]

    with pytest.raises(CommandError, match="SIGNING_KEYS lacks"):
        run("after_restore")

    assert world.reload(proposal).status == "approved"


def test_a_dump_is_noticed_even_where_its_table_gets_the_old_number(database):
    home.settle_in()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM (FULL, FREEZE) operating_home")
        assert not home.was_restored()
        # As on a second new server: the same row, loaded into a table with the same number.
        cursor.execute(
            "WITH dump AS (DELETE FROM operating_home RETURNING *) INSERT INTO operating_home SELECT * FROM dump"
        )
    assert home.was_restored()


def test_a_database_with_no_desk_is_named_and_never_backed_up(database, tmp_path):
    with connection.cursor() as cursor:
        cursor.execute("SET search_path = ''")
    try:
        with pytest.raises(CommandError, match="no desk in it"):
            run("backup", str(tmp_path))
        with pytest.raises(CommandError, match="refund-desk init"):
            run("switch", "status")
    finally:
        connection.close()

    assert list(tmp_path.iterdir()) == []


def test_a_backup_that_fails_leaves_no_file(postgres_programs, tmp_path, monkeypatch):
    connection.ensure_connection()
    monkeypatch.setitem(connection.settings_dict, "NAME", "no_such_database")

    with pytest.raises(Exception, match="no backup was made"):
        run("backup", str(tmp_path))

    assert list(tmp_path.iterdir()) == []
