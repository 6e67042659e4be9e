"""The database's superuser, with every trigger off, against `verify` and the guard."""

import json
from datetime import timedelta

import pytest
import time_machine
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.core import mail
from django.db import transaction
from django.utils import timezone

from approvals.models import Approval
from ledger.models import Entry
from refunds.compliance.audit import hashing, keys, report, sealing, tasks
from refunds.compliance.audit.book_checks import check_approvals, check_balances, check_live_rows
from refunds.compliance.audit.chain_checks import check_blocks, check_rows
from refunds.compliance.audit.models import Block, Leaf, Suspect, Verification
from refunds.compliance.audit.signed_rows import all_of, signed_tables
from refunds.compliance.audit.verifying import verify
from tests.refunds.compliance.audit.scenes import command, copy_row, fill_empty_tables, problems, without_constraints
from tests.refunds.console import mishaps
from tests.refunds.console.every_record import make_every_record
from tests.support.money_scenes import kinds, tamper

TAMPERINGS = [
    ("UPDATE approvals_member SET roles = '{admin,supervisor}'", "approvals_member", "differs", check_live_rows),
    ("UPDATE ledger_account SET base_url = 'https://other.invalid'", "ledger_account", "differs", check_live_rows),
    ("DELETE FROM ledger_line", "ledger_line", "deleted", check_live_rows),
    ("UPDATE ledger_line SET id = -id", "ledger_line", "unrecorded", check_live_rows),
    ("UPDATE ledger_payment SET elsewhere_minor = 1", "ledger_payment", "balance", check_balances),
    ("UPDATE ledger_operation SET state = 'failed'", "ledger_payment", "balance", check_balances),
    ("UPDATE ledger_operation SET terms = '[]'", "ledger_operation", "terms", check_approvals),
    ("UPDATE ledger_operation SET request = '[]'", "ledger_operation", "terms", check_approvals),
    ("UPDATE approvals_proposal SET goods_json = '7'", "approvals_proposal", "terms", check_approvals),
    ("UPDATE approvals_approval SET solo = true", "approvals_approval", "signature", check_approvals),
    ("DELETE FROM approvals_approval", "ledger_operation", "unapproved", check_approvals),
    ("UPDATE ledger_entry SET created_at = 'infinity'", "ledger_entry", "changed", check_rows),
    ("UPDATE ledger_entry SET disputed_minor = 9007199254740993", "ledger_entry", "changed", check_rows),
    ("UPDATE audit_block SET sealed_at = now() WHERE number = 1", "audit_block", "signature", check_blocks),
    ("UPDATE audit_block SET sealed_at = 'infinity' WHERE number = 1", "audit_block", "unreadable", check_blocks),
    (
        "DELETE FROM audit_block WHERE number = 1; DELETE FROM audit_leaf WHERE block = 1",
        "audit_block",
        "missing",
        check_blocks,
    ),
    (
        "DELETE FROM ledger_reply; DELETE FROM audit_leaf WHERE source = 'ledger_reply'",
        "audit_block",
        "root",
        check_blocks,
    ),
]


def test_a_changed_forged_copied_or_deleted_row_is_named_in_every_sealed_table(world, monkeypatch):
    monkeypatch.setattr(report, "MAX_LISTED", 10_000)
    make_every_record(world)
    mishaps.confirmed(world, 1900)
    mishaps.after_release(world)
    fill_empty_tables()
    assert problems() == set()
    victims = {table: all_of(table).first() for table in signed_tables()}
    assert len(victims) > 30

    def to_each(statement):
        for table, row in victims.items():
            tamper(f"{statement.format(table)} WHERE {row._meta.pk.column} = %s", row.pk)

    def each_victim(code):
        return {(table, str(row.pk), code) for table, row in victims.items()}

    to_each("UPDATE {} SET actor_id = actor_id || '9'")
    assert problems() == each_victim("changed") | {("ledger_shop", str(world.shop.id), "not_believed")}
    to_each("UPDATE {} SET actor_id = left(actor_id, -1)")

    for code, changes in [("signature", {"actor_id": "nobody"}), ("copy", {})]:
        with without_constraints():
            added = {(table, str(copy_row(table, row.pk, **changes)), code) for table, row in victims.items()}
            assert problems() >= added
    assert problems() == set()

    to_each("DELETE FROM {}")
    assert problems() >= each_victim("deleted")


def test_the_command_names_the_earliest_bad_record_and_fails(world):
    for _ in range(2):
        world.refunded(world.order())
        sealing.seal_new_rows()
    assert command("verify")["ok"]
    first, *_, last = Entry.objects.all()
    tamper("UPDATE ledger_entry SET reference = 're_other' WHERE id IN (%s, %s)", last.id, first.id)
    tamper("UPDATE ledger_payment SET disputed_minor = 1 WHERE id = %s", first.payment_id)

    answer = command("verify")

    assert [each["code"] for each in answer["problems"]] == ["changed", "changed", "differs", "balance"]
    assert (answer["first_bad"]["table"], answer["first_bad"]["id"]) == ("ledger_entry", str(first.id))


def test_tampering_with_live_rows_or_with_the_chain_itself_is_found(world, monkeypatch):
    monkeypatch.setattr(report, "MAX_LISTED", 10_000)
    sealing.seal_new_rows()
    world.refunded(world.order())
    sealing.seal_new_rows()
    for statement, table, code, check in TAMPERINGS:
        found = report.Report()
        with transaction.atomic():
            tamper(statement)
            check(found)
            transaction.set_rollback(True)
        assert (table, code) in {(each.table, each.code) for each in found.problems}, statement
    assert problems() == set()


def test_a_cut_off_tail_is_found_against_an_exported_head_even_after_the_chain_has_grown_again(world, tmp_path):
    order = world.order()
    sealing.seal_new_rows()
    command("export_customer", tmp_path / "customer.json", "--order", order.number)
    command("export_head", head := tmp_path / "head.json")
    assert command("verify", "--head", head)["ok"]

    tamper("DELETE FROM audit_export; DELETE FROM audit_leaf WHERE block = 2; DELETE FROM audit_block WHERE number = 2")

    assert command("verify")["ok"], "Nothing inside the database can show this."
    assert command("verify", "--head", head)["first_bad"]["code"] == "cut_off"
    world.refunded(order)
    assert command("verify", "--head", head)["first_bad"]["code"] == "rewritten"
    head.write_text(head.read_text().replace('"block": 2', '"block": 1'))
    assert command("verify", "--head", head)["code"] == "head_altered"


def test_an_old_row_deleted_with_the_whole_chain_is_found_only_by_a_head_from_before(world, tmp_path):
    command("export_customer", tmp_path / "customer.json", "--order", world.order().number)
    sealing.seal_new_rows()
    world.order()
    sealing.seal_new_rows()
    command("export_head", before := tmp_path / "before.json")

    tamper("DELETE FROM audit_export; DELETE FROM audit_leaf; DELETE FROM audit_block")
    sealing.seal_everything()
    command("export_head", after := tmp_path / "after.json")

    assert command("verify", "--head", after)["ok"], "The desk sealed what was left, and vouches for that."
    assert command("verify", "--head", after, before)["first_bad"]["code"] == "cut_off"


def test_a_head_that_someone_else_signed_vouches_for_nothing(world, tmp_path):
    said, key = {**command("export_head")["head"], "exported_at": "2020-01-01"}, Ed25519PrivateKey.generate()
    signatures = {hashing.public_key(key): hashing.sign(key, "head", said)}
    (head := tmp_path / "head.json").write_text(json.dumps({"head": said, "signatures": signatures}))

    assert command("verify", "--head", head)["first_bad"]["code"] == "foreign_head"


def test_the_desk_never_adds_to_a_chain_that_was_made_with_another_key(world, monkeypatch):
    with monkeypatch.context() as forger:
        key = Ed25519PrivateKey.generate()
        forger.setattr(keys, "private_keys", lambda: [key])
        sealing.seal_new_rows()
    world.order()

    assert problems() == {("audit_block", "1", "key")}
    assert (Block.objects.count(), Leaf.objects.filter(source="ledger_historicalorder").count()) == (1, 0)
    assert Suspect.objects.get().flaw == "chain"
    assert command("export_head")["code"] == "chain_not_ours"


@pytest.mark.parametrize("forgery", ["made up", "borrowed", "prolonged"])
def test_a_forged_approval_is_never_sent(world, forgery):
    genuine = world.approved(world.order(), 100).approvals.get()
    proposal = world.propose(order := world.order())
    if forgery == "prolonged":
        world.approve(proposal)
        tamper("UPDATE approvals_approval SET expires_at = %s", genuine.expires_at + timedelta(days=9))
    else:
        signature = genuine.signature if forgery == "borrowed" else "k1:" + "0" * 64
        tamper(
            "UPDATE approvals_approval SET proposal_id = %s, terms_digest = %s, signature = %s",
            *(proposal.id, proposal.terms_digest, signature),
        )
        approved = "status = 'approved', decided_at = now(), approval_expires_at = now() + '1 hour', due_at = now()"
        tamper(f"UPDATE approvals_proposal SET {approved} WHERE id = %s", proposal.id)
    forged = Approval.objects.get(proposal=proposal)
    assert ("approvals_approval", str(forged.id), "signature") in problems()

    world.execute(proposal)

    assert (world.sent(order), kinds(world)) == ([], ["tampered"])


def test_a_stored_request_that_was_changed_under_a_true_approval_is_never_sent(world):
    world.arm(order := world.order(), "error_before_commit")
    proposal = world.refunded(order, 100)
    world.sandbox.forget_keys()
    request = [[name, 9000 if name == "amount" else value] for name, value in proposal.operation_or_none.request]
    tamper("UPDATE ledger_operation SET request = %s", json.dumps(request))

    with mishaps.later(minutes=1):
        world.execute(proposal)

    assert (len(world.sent(order)), world.paid(order)) == (1, [])
    assert "tampered" in kinds(world)
    assert not verify().ok


def test_the_records_are_checked_each_night_unasked(world):
    world.refunded(world.order())
    tasks.seal()
    tamper("UPDATE ledger_entry SET reference = 'other'")
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        for _ in range(2):
            tasks.queue_heads()
            world.run_due_work()
    assert Verification.objects.get().report["ok"] is False
    assert "Shop: Some records do not verify" in [each.subject for each in mail.outbox]
