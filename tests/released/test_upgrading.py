"""A desk that the released code made opens whole after `upgrade`. README.md says what it holds.

These tests share one upgrade, which is slow. Those that change the desk come last.
"""

import psycopg
import pytest
from django.contrib.auth.hashers import make_password
from django.test import Client
from django.urls import reverse

from approvals import execution
from approvals.models import User
from approvals.policy.rules import assess
from approvals.proposals import proposing
from approvals.snapshots import load_snapshot
from ledger.core.inputs import RefundRequest
from ledger.models import Order
from refunds.common.tables.options import Options
from refunds.orders.imports.importing import import_orders
from tests.refunds.access.devices import code_of, is_signed_in
from tests.refunds.compliance.audit.scenes import command
from tests.refunds.orders.imports.files import SHOPIFY
from tests.released import figures
from tests.released.desk import FOLDER
from tests.support.world import AGENT, SET_UP

SIGNED_OFF = "2091-03"


def as_released(rows, released_rows):
    """Later versions may add a figure or a column, but may not change or drop one."""
    return [{name: row.get(name) for name in released_rows[0]} for row in rows]


def assert_verifies():
    report = command("verify", "--head", FOLDER / "head.json")
    assert report["ok"], report


def type_password(released, name):
    client = Client(SERVER_NAME="localhost")
    client.post("/accounts/login/", {"login": f"{name}@lamps.example", "password": released.facts["password"]})
    return client


def test_the_chain_verifies_against_the_head_that_was_kept(released):
    assert_verifies()


def test_every_row_is_believed_after_the_upgrade(released):
    assert command("repair") == {"ok": True, "records": []}


def test_the_evidence_file_verifies_under_the_heads_key():
    evidence = command("verify_evidence", FOLDER / "evidence.jsonl", "--head", FOLDER / "head.json")
    assert evidence["ok"] and evidence["key_checked"], evidence
    assert [each["order"] for each in evidence["refunds"] if each["signed_with_passkeys"]] == ["passkey"]


@pytest.mark.parametrize("name", ["balances", "free_units", "refunds", "customers_owed"])
def test_the_figures_are_as_they_were(released, name):
    assert getattr(figures, name)(released.shop) == released.figures[name]


def test_the_signed_off_month_and_its_exports_are_as_they_were(released):
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get(email="finance@lamps.example"))
    signed = released.figures["close"]
    assert as_released(figures.close(released.shop, SIGNED_OFF), signed) == signed
    for part, rows in released.figures["close_exports"].items():
        assert as_released(figures.close_export(client, SIGNED_OFF, part), rows) == rows


def test_members_sign_in_with_their_passwords_and_factors(released):
    assert is_signed_in(type_password(released, "finance"))
    supervisor = type_password(released, "supervisor")
    assert not is_signed_in(supervisor)
    supervisor.post(reverse("mfa_authenticate"), {"code": code_of(released.facts["supervisor_totp_secret"])})
    assert is_signed_in(supervisor)


def test_every_order_and_refund_has_its_page(released):
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get(email="supervisor@lamps.example"))
    paths = [f"/orders/{each.id}/" for each in released.shop.orders.all()]
    paths += [f"/refunds/{each.id}/" for each in released.shop.proposals.all()]
    paths += [f"/exceptions/{each.id}/" for each in released.shop.exceptions.all()]
    assert [path for path in paths if client.get(path, follow=True).status_code != 200] == []


def test_the_api_key_still_works(released):
    client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {released.facts['shop_api_key']}"})
    assert client.get(f"/api/v1/cases/{released.facts['case']}").json()["id"] == released.facts["case"]


def test_the_approved_refund_is_paid_once_with_the_stored_key(released):
    approved, sandbox = released.shop.proposals.get(order__number="approved"), released.sandbox
    sandbox.add_payment("pi_approved", 10000, "usd")
    for _ in range(2):
        execution.execute(proposal_id=approved.id)
    assert (sandbox.paid("pi_approved"), len(sandbox.requests())) == ([5000], 1)
    assert_verifies()


def test_an_item_of_an_order_from_an_old_import_needs_a_supervisor_until_it_is_imported_again(released, tmp_path):
    """The released code could misread what a file's lines were worth."""
    order = released.shop.orders.get(number="#11")
    request = RefundRequest(order="#11", reason="damaged", lines=[{"id": "CUP", "quantity": 1}])
    proposal = proposing.propose(order=order, request=request, actor=AGENT, justification="Cracked.").proposal

    def doubts():
        snapshot = load_snapshot(Order.objects.get(pk=order.pk))
        return [
            each.sentence for each in assess(snapshot, snapshot.legs(proposal.group)).results if "doubt" in each.rule
        ]

    assert "Import its file again" in doubts()[0]
    (path := tmp_path / "orders.csv").write_text(SHOPIFY, encoding="utf-8")
    summary = import_orders(shop=released.shop, path=path, options=Options(), actor=SET_UP)
    assert (summary.updated, summary.set_aside, doubts()) == (4, [], [])
    assert command("verify")["ok"]


def test_making_the_database_look_older_gets_no_changed_password_signed(released, monkeypatch):
    """The upgrade signs rows of authority as it finds them, and cannot be made to do that twice. It ruins the desk."""
    with psycopg.connect(released.owner_url) as owner:
        owner.execute("UPDATE approvals_user SET password = %s", [make_password("the owner's own choice")])
        owner.execute("ALTER TABLE ledger_revision DISABLE TRIGGER USER; DELETE FROM ledger_revision")
        owner.execute("DELETE FROM django_migrations WHERE app = 'audit' AND name >= '0003'")
    monkeypatch.setenv("DATABASE_OWNER_URL", released.owner_url)

    assert "signed by an earlier upgrade" in command("upgrade")["message"]

    client, email = Client(SERVER_NAME="localhost"), User.objects.get(email__startswith="finance").email
    assert client.post("/accounts/login/", {"login": email, "password": "the owner's own choice"}).status_code == 403
    assert not is_signed_in(client)
