from datetime import timedelta
from threading import Barrier

import time_machine
from django.apps import apps
from django.db import connection, models, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from ledger.core import merkle
from ledger.db import history
from ledger.db.signed import Signed
from ledger.models import Customer, Entry
from refunds.compliance.audit import chain_checks, hashing, sealing, tasks
from refunds.compliance.audit.models import Block, Leaf, Mark, Suspect
from refunds.compliance.audit.signed_rows import all_of, signed_tables
from refunds.compliance.audit.verifying import verify
from tests.refunds.compliance.audit.scenes import command, copy_row, problems
from tests.support.money_scenes import tamper, together
from tests.support.waiting import wait_for
from tests.support.world import SET_UP

CUSTOMERS = "ledger_historicalcustomer"


def add_customer(world):
    return history.save(Customer(shop=world.shop), actor=SET_UP, reason="Added").history.get().pk


def sealed_ids(table):
    return set(Leaf.objects.filter(source=table).values_list("row_id", flat=True))


def test_every_append_only_table_is_sealed_and_has_ids_that_only_rise():
    for model in apps.get_models():
        is_append_only = "append_only" in [each.name for each in getattr(model._meta, "triggers", ())]
        if is_append_only and model not in (Block, Leaf):
            assert issubclass(model, Signed), f"{model._meta.label} must extend ledger.db.signed.AppendOnly."
    assert all(isinstance(model._meta.pk, models.AutoField) for model in signed_tables().values())


def test_a_row_that_commits_long_after_later_ones_is_still_sealed(world):
    step = Barrier(2, timeout=30)

    def slow_writer():
        with transaction.atomic():
            row_id = add_customer(world)
            step.wait()
            step.wait()
        return row_id

    def quick_writer_and_sealer():
        step.wait()
        quick_ids = set()
        for _ in range(4):
            quick_ids.add(add_customer(world))
            sealing.seal_new_rows()
        assert sealed_ids(CUSTOMERS) == quick_ids
        step.wait()
        return quick_ids

    slow_id, quick_ids = together(slow_writer, quick_writer_and_sealer)
    assert slow_id < min(quick_ids)

    assert sealing.seal_new_rows() == 1
    assert sealed_ids(CUSTOMERS) == {slow_id, *quick_ids}


def test_with_nothing_new_a_turn_reads_no_rows_even_after_a_rollback(world):
    with transaction.atomic():
        add_customer(world)
        transaction.set_rollback(True)
    world.refunded(world.order())
    sealing.seal_new_rows()

    def queries_of_a_turn():
        with CaptureQueriesContext(connection) as queries:
            assert sealing.seal_new_rows() == 0
        return len(queries)

    # A mark waits for whoever else holds its table, so it may take more than one turn to settle.
    wait_for(lambda: queries_of_a_turn() == 2)


def test_sealers_that_race_each_other_and_refunds_make_one_chain(world, monkeypatch):
    monkeypatch.setattr(sealing, "BLOCK_ROWS", 7)
    monkeypatch.setattr(chain_checks, "PAGE", 5)
    proposals = [world.approved(world.order()) for _ in range(2)]

    def seal():
        return sum(sealing.seal_new_rows() for _ in range(3))

    _, _, during, _ = together(seal, seal, verify, lambda: [world.execute(each) for each in proposals])
    sealing.seal_new_rows()

    assert during.ok
    assert Leaf.objects.count() == sum(all_of(table).count() for table in signed_tables())
    assert problems() == set()


def test_marks_from_another_server_or_none_at_all_lose_no_row(world):
    first = add_customer(world)
    sealing.seal_new_rows()
    Mark.objects.update(writers=["999/1"])
    second = add_customer(world)
    sealing.seal_new_rows()
    Mark.objects.all().delete()
    third = add_customer(world)

    assert sealing.seal_new_rows() == 1
    assert sealed_ids(CUSTOMERS) == {first, second, third}


def test_a_forged_row_is_refused_with_one_alarm_and_the_rest_are_sealed(world, mailoutbox):
    world.refunded(world.order())
    forged = copy_row("ledger_entry", Entry.objects.last().id, refunded_minor=1)
    tamper("UPDATE ledger_entry SET id = %s, created_at = 'infinity' WHERE id = %s", far_off := 2**62, forged)
    for _ in range(3):
        sealing.seal_new_rows()
    world.refunded(world.order())
    sealing.seal_new_rows()
    world.run_due_work()

    assert sealed_ids("ledger_entry") == set(Entry.objects.exclude(id=far_off).values_list("id", flat=True))
    assert list(Suspect.objects.values_list("source", "row_id")) == [("ledger_entry", far_off)]
    (alarm,) = [each for each in mailoutbox if "do not verify" in each.subject]
    assert alarm.to == ["admin@shop.example", "finance@shop.example"]


def test_the_head_is_mailed_once_a_day_and_the_saved_mail_serves_as_a_head(world, mailoutbox, tmp_path):
    sealing.seal_new_rows()
    for days in (0, 1, 1, 2):
        with time_machine.travel(timezone.now() + timedelta(days=days)):
            add_customer(world)
            tasks.queue_heads()
            world.run_due_work()

    assert [each.subject for each in mailoutbox] == ["Shop: Today’s seal on the records"] * 2
    (saved := tmp_path / "mail.eml").write_bytes(mailoutbox[-1].message().as_bytes())
    (pasted := tmp_path / "mail.txt").write_text(mailoutbox[-1].body, encoding="utf-16")
    assert command("verify", "--head", saved, "--head", pasted)["ok"]
    tamper("DELETE FROM audit_block WHERE number = 3")
    assert "cut_off" in {each["code"] for each in command("verify", "--head", saved)["problems"]}


@given(st.integers(1, 40), st.data())
def test_a_path_proves_its_own_row_and_no_other(size, data):
    leaves = [("table", row_id, bytes([row_id])) for row_id in range(size)]
    tree, row_id = hashing.Tree(data.draw(st.permutations(leaves))), data.draw(st.integers(0, size - 1))
    path = tree.path("table", row_id)
    assert merkle.root_from(hashing.leaf_hash(*leaves[row_id]), path) == tree.root == hashing.Tree(leaves).root
    assert merkle.root_from(hashing.leaf_hash("table", row_id + 1, bytes([row_id])), path) != tree.root
