import json
from uuid import uuid4

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.utils import timezone

from approvals.decisions import deciding
from ledger.accounts import switch
from ledger.errors import Refusal
from ledger.models import Customer, Note
from refunds.cases import inbox
from refunds.cases.inputs import NewCase
from refunds.cases.intake import open_case
from refunds.cases.models import Message
from refunds.channels.models import Post, Ticket
from refunds.common.tables.options import Options
from refunds.compliance.privacy import tasks
from refunds.compliance.privacy.erasing import ERASED, erase_customer
from refunds.compliance.privacy.retention import set_retention
from refunds.finance.closing.figures import digest_of, sheets_of
from refunds.finance.closing.periods import Period
from refunds.finance.closing.signing_off import sign_off
from refunds.finance.statements import uploads
from refunds.notices import endpoints
from refunds.orders.imports import uploads as order_uploads
from refunds.recalls.models import ListUpload
from tests.approvals.recalls.scene import preview
from tests.refunds.channels.scene import Channels
from tests.refunds.compliance.audit.scenes import command, problems
from tests.refunds.compliance.privacy import columns
from tests.refunds.console import mishaps
from tests.refunds.notices.conftest import (
    receiver,  # noqa: F401
)
from tests.refunds.orders.imports.files import importer, plain
from tests.refunds.orders.syncing.conftest import Stripe
from tests.support.money_scenes import card, refused, together
from tests.support.world import SET_UP, SHOP_SYSTEM, World

# Everything about her holds this word, and nothing else does.
HER = "quillon"
ZELDA = {"id": "quillon-77", "email": "Zelda.Quillon@example.com", "name": "Zelda Quillon", "locale": "en-quillon"}
PARCELS = [{"number": "QUILLON-1"}]


def tables_holding(word):
    """Every column of every table, whatever its type and whichever app made it."""
    spellings = [word, word.encode().hex(), word.title().encode().hex()]  # Bytes are written in hex.
    with connection.cursor() as cursor:
        each_table = [
            f"""SELECT '{table}' WHERE EXISTS (SELECT FROM "{table}" row WHERE row::text ILIKE ANY(%(words)s))"""
            for table in connection.introspection.table_names()
        ]
        cursor.execute(" UNION ALL ".join(each_table), {"words": [f"%{each}%" for each in spellings]})
        return {table for (table,) in cursor.fetchall()}


def her_order(world, number, **fields):
    payment = card(f"pi_{world.slug}_{number}", 10000, label="Wallet of Z. Quillon")
    return world.order(number=number, **{"customer": ZELDA, "payments": [payment], **fields})


def her_ticket(world, customer):
    channels = Channels(world, clock=None)
    channels.connect("zendesk")
    number = channels.ticket("Quillon on Zendesk.", {"email": ZELDA["email"], "name": ZELDA["name"]})
    channels.zendesk.comment(number, {"email": "mr.quillon@example.com"}, "Zelda Quillon is my wife.")
    channels.settle()
    message = customer.cases.get(ticket__reference=number).messages.get()
    words = {"reply_id": uuid4(), "text": "Dear Ms Quillon.", "seen_message_id": message.id}
    inbox.write_reply(case_id=message.case_id, member=world.staff, **words)
    channels.settle()
    # As a mail would leave them.
    Ticket.objects.update(subject="Quillon’s lamp", mail_ids=["<1@quillon.example>"])
    Post.objects.update(problem="550 No mailbox for Quillon")
    message.photos.create(name="quillon.jpg", url="https://help.example/quillon.jpg", jpeg=b"quillon")


def test_an_erased_customer_is_in_no_table_and_the_books_still_verify(world, api, receiver, client_for, tmp_path):  # noqa: F811
    endpoints.add_endpoint(member=world.admin, url=receiver.url, name="Helpdesk")
    order, bystander = her_order(world, "1", tracking=PARCELS), world.order(number="2")
    api.open_case("Tara’s own words.")
    links = {"ticket_url": "https://help.example/quillon", "external_id": "ticket-quillon"}
    photo = {"url": "https://help.example/quillon.jpg", "name": "quillon.jpg"}
    case_id = api.open_case("Zelda Quillon here. It broke.", ZELDA["id"], attachments=[photo], **links)
    api.shop.post(f"/cases/{case_id}/messages", {"message": "Quillon again.", "external_id": "mail-quillon"})
    asked = {"justification": "Ms Quillon sent a photo.", "run_id": "run-quillon"}
    first = api.row(api.propose(case_id, order, **asked))
    deciding.reject(proposal_id=first.id, member=world.staff, reason="Ask Quillon.", for_customer="Sorry, Ms Quillon.")
    proposal = api.row(api.propose(case_id, order, **asked))
    world.approve(proposal)
    world.execute(proposal)
    api.agent.post(f"/cases/{case_id}/hand-over", {"reason": "Quillon wants a call."})
    world.run_due_work()
    her_ticket(world, order.customer)
    switch.turn_off(shop_id=world.shop.id, actor=SET_UP, reason="Checking zelda.quillon@example.com’s refunds")
    closed = Period.parse("2020-01")
    note = "The difference is Zelda Quillon’s lamp."
    sign_off(member=world.finance, period=closed, shown_digest=digest_of(sheets_of(world.shop, closed)), note=note)
    orders_file = SimpleUploadedFile(
        "orders.csv", plain({"customer_name": "Quillon"}, {"quantity": "Quillon"}).encode()
    )
    order_uploads.start(member=world.finance, file=orders_file)
    statement = b"balance_transaction_id,created_utc,currency,gross,fee,net,reporting_category,source_id\n"
    statement += b"txn_1,2026-01-05 10:00:00,usd,Quillon,0,0,refund,re_1\n"
    uploads.start(
        account=world.stripe, name="a.csv", content=statement, options=Options(), user_id=world.finance.user_id
    )
    her_list = {"member": world.supervisor, "choice": {"title": "Quillon"}, "options": {}, "problem": "“Quillon”"}
    ListUpload.objects.create(content=b"Zelda Quillon", **her_list)
    preview(world, [ZELDA["email"]], title="For Zelda Quillon")
    for label, names in columns.ERASED.items():
        for name in names.split():
            values = apps.get_model(label).objects.values_list(name, flat=True)
            holds_her = any(
                HER in str(bytes(each) if isinstance(each, memoryview) else each).lower() for each in values
            )
            assert holds_her, f"Put her in {label}.{name} above, to show that it is erased."

    command("export_customer", path := tmp_path / "zelda.json", "--email", ZELDA["email"].lower())
    (exported,) = json.loads(path.read_text())["customers"]
    assert exported["conversations"][0]["messages"][0]["attachments"] == [photo]
    assert [each["state"] for each in exported["orders"][0]["refunds"]] == [None, "succeeded"]
    assert "tara" not in path.read_text().lower()
    assert command("erase_customer", "--customer-id", ZELDA["id"], "--dry-run")["orders"] == 1
    assert "ledger_customer" in tables_holding(HER)

    assert command("erase_customer", "--customer-id", ZELDA["id"])["ok"]

    assert tables_holding(HER) == tables_holding("zelda") == set()
    assert problems() == set()
    assert world.payment(order).refunded_minor == sum(world.paid(order)) == 10000
    assert Customer.objects.get(orders=bystander).name == "Tara Singh"
    assert Message.objects.filter(text="Tara’s own words.").exists()
    assert command("export_evidence", tmp_path / "evidence.jsonl", "--refund", proposal.id)["ok"]
    pages = [f"/cases/{case_id}/", f"/refunds/{proposal.id}/", f"/customers/{order.customer_id}/", "/history/"]
    assert [client_for(world.supervisor).get(each).status_code for each in pages] == [200] * 4
    late_message = api.shop.post(f"/cases/{case_id}/messages", {"message": "Quillon, once more."})
    late_call = api.propose(case_id, order, **asked)
    assert [each.json()["code"] for each in (late_message, late_call)] == ["customer_erased"] * 2
    assert tables_holding(HER) == set()


def test_past_orders_sent_again_or_for_the_first_time_do_not_bring_her_back(world):
    nameless = her_order(world, "0", customer={}, payments=[card("pi_0", 10000)])
    erased = erase_customer(her_order(world, "1").customer, actor=SET_UP)

    her_order(world, "0", payments=[card("pi_0", 10000)])
    again = [
        her_order(world, "1", tracking=PARCELS),
        her_order(world, "2", tracking=PARCELS),
        her_order(world, "3", customer={"email": ZELDA["email"].upper(), "name": "Z Quillon"}),
        her_order(world, "4", customer={"id": ZELDA["id"], "email": "quillon@work.example"}),
    ]

    assert {each.customer_id for each in again} == {erased.id} != {nameless.customer_id}
    assert tables_holding(HER) == set()
    assert her_order(World(world.sandbox, "other"), "1").customer.name == ZELDA["name"]
    now = timezone.now().isoformat()
    returning = her_order(world, "5", placed_at=now, delivered_at=now).customer
    assert (returning.name, returning.id != erased.id) == (ZELDA["name"], True)
    assert her_order(world, "6").customer_id == erased.id


def test_neither_a_file_of_orders_nor_the_stripe_sync_brings_her_back(world, tmp_path):
    load, stripe = importer(world, tmp_path), Stripe(world)
    hers = {"customer_email": ZELDA["email"], "customer_name": ZELDA["name"], "customer_id": ""}
    buyer = {"email": ZELDA["email"], "name": ZELDA["name"], "description": f"Lamp for {ZELDA['email']}"}
    load(plain(hers))
    stripe.pay("pi_before", **buyer)
    stripe.sync()
    assert command("erase_customer", "--email", ZELDA["email"])["orders"] == 2

    load(plain({**hers, "status": "cancelled"}, hers))
    stripe.pay("pi_after", **buyer)
    stripe.sync()

    assert Customer.objects.get().orders.count() == 4
    assert (tables_holding(HER), problems()) == (set(), set())


def test_an_order_or_a_message_that_races_the_erasure_leaves_nothing_behind(world):
    for number in range(4):
        who = {**ZELDA, "id": f"quillon-{number}", "email": f"quillon{number}@example.com"}
        customer = her_order(world, f"A{number}", customer=who).customer
        message = NewCase(customer_id=who["id"], message="Quillon here.")
        erased, ordered, _ = together(
            lambda: erase_customer(customer, actor=SET_UP),  # noqa: B023
            lambda: her_order(world, f"B{number}", customer=who),  # noqa: B023
            lambda: open_case(shop=world.shop, data=message, actor=SHOP_SYSTEM),  # noqa: B023
        )
        assert not isinstance(ordered, Refusal)
        assert ordered.customer_id == erased.id
    assert tables_holding(HER) == set()


@pytest.mark.parametrize(
    ("mishap", "why"),
    [
        (lambda world: world.propose(world.order()), "waiting to be approved or sent on order 1001"),
        (lambda world: world.approved(world.order()), "waiting to be approved or sent on order 1001"),
        (lambda world: mishaps.faulty(world, "error_before_commit"), "in flight on order 1001"),
        (mishaps.still_owed, "An exception is open on order 1001"),
        (mishaps.dispute, "A dispute is open on order 1001"),
    ],
)
def test_erasure_is_refused_with_the_reason_while_money_is_in_flight(world, mishap, why):
    mishap(world)
    answer = command("erase_customer", "--email", "tara@example.com")
    assert (answer["code"], why in answer["message"]) == ("money_in_flight", True)
    assert Customer.objects.get().name == "Tara Singh"


def test_what_work_under_way_stores_just_after_an_erasure_is_erased_too(world):
    customer = erase_customer(her_order(world, "1").customer, actor=SET_UP)
    Note.objects.create(customer=customer, text="The draft for Ms Quillon.")
    tasks.erase_stragglers()
    assert tables_holding(HER) == set()


def test_messages_go_first_and_names_much_later_but_neither_while_a_refund_is_open(world, api):
    her_order(world, "1")
    case_id = api.open_case("Her hallway lamp broke.", ZELDA["id"])
    api.agent.post(f"/cases/{case_id}/hand-over", {"reason": "Her hallway is dark."})
    world.propose(world.order())
    api.open_case("Still waiting.")
    other = World(world.sandbox, "other")
    other.order(customer={"id": "c1", "name": "Kept Elsewhere"})
    with refused("books_shorter"):
        set_retention(member=world.admin, message_days=800, books_years=2)
    set_retention(member=world.admin, message_days=30, books_years=2)

    def left_after(days):
        with mishaps.later(days=days):
            tasks.apply_retention()
        return [word for word in ("hallway", HER, "Still waiting", "Tara Singh", "Kept Else") if tables_holding(word)]

    assert left_after(29) == ["hallway", HER, "Still waiting", "Tara Singh", "Kept Else"]
    assert left_after(31) == left_after(700) == [HER, "Still waiting", "Tara Singh", "Kept Else"]
    assert left_after(740) == ["Still waiting", "Tara Singh", "Kept Else"]
    assert Message.objects.get(case=case_id).text == ERASED
    assert problems() == set()
