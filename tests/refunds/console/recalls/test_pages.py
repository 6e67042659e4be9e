import csv
import io
from copy import deepcopy

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import passkeys
from approvals.admin import restoring
from approvals.models import Approval, Recall
from approvals.recalls import drafting
from ledger.accounts import caps
from ledger.models import Note
from refunds.compliance.privacy.erasing import erase_customer
from refunds.recalls.models import ListUpload
from tests.approvals.recalls.scene import approve, approve_twice, lamp_order, preview, released, work
from tests.refunds.access.devices import code_of, give_app, give_passkey
from tests.refunds.compliance.audit.scenes import command, problems
from tests.support.console import check_page, text_of
from tests.support.money_scenes import gift_card
from tests.support.world import SET_UP

CHOICE = {"title": "Lamps", "items": "LMP-1", "extent": "items", "reason": "damaged"}


def upload(client, content, **typed):
    return client.post("/recalls/new/", {**CHOICE, **typed, "file": SimpleUploadedFile("l.csv", content)}, follow=True)


def test_an_uploaded_list_is_previewed_and_comes_back_as_text(world, client_for):
    client, order = client_for(world.supervisor), lamp_order(world)
    page = upload(client, b"Name,Town\nAnn,Leeds\n", title="Kept as typed")
    assert "No column is headed" in text_of(page)
    assert 'value="Kept as typed"' in page.text

    upload(client, f"Order\n{order.number}\n=1+1\n<b>x</b>\n".encode())
    recall = work(Recall.objects.get())
    assert not ListUpload.objects.exclude(content=b"").exists()
    assert "Orders to refund 1 Total in USD $20.00 Left out 2" in text_of(client.get(f"/recalls/{recall.id}/"))
    assert "&lt;b&gt;x" in client.get(f"/recalls/{recall.id}/orders/?show=left_out&cause=unknown_number").text
    file = b"".join(client.get(f"/recalls/{recall.id}/export/").streaming_content).decode("utf-8-sig")
    assert [row[:5] for row in csv.reader(io.StringIO(file))][1:3] == [
        [order.number, "To refund", "20.00", "USD", ""],
        ["'=1+1", "Left out", "", "", "No such order"],
    ]


def test_erasing_a_customer_reaches_a_list_and_a_title_that_name_them(world, client_for):
    customer = lamp_order(world).customer
    upload(client_for(world.supervisor), b"Email\nTara@example.com\nann@example.com\n", title="For Tara Singh")
    recall = work(Recall.objects.get())
    erase_customer(customer, actor=SET_UP)
    assert sorted(recall.orders.values_list("number", flat=True)) == ["[erased]", "ann@example.com"]
    assert (Note.objects.get(pk=recall.title_id).text, ListUpload.objects.count()) == ("For [erased]", 0)


def test_one_signature_of_the_list_verifies_for_each_of_its_refunds_and_no_other(world, client_for, tmp_path):
    world.set_policy(limits={"USD": {"second_factor_minor": 2500}})
    passkey, app = give_passkey(world.staff), give_app(world.staff2)
    orders = [lamp_order(world, lamps) for lamps in (1, 2, 3)]
    recall = preview(world)
    path = f"/recalls/{recall.id}/"
    for member in (world.staff, world.staff2):
        client, shown = client_for(member), {"digest": recall.list_digest}
        assert "needs your passkey or a code" in text_of(client.post(f"{path}approve/", shown, follow=True))
        page = client.get(path)
        answer = {"credential": passkey.answer(page)} if member == world.staff else {"code": code_of(app)}
        client.post(f"{path}approve/", {**shown, **answer, "offer": page.context["prompt"].offer.token})
    world.run_due_work()
    assert [world.paid(each) for each in orders] == [[2000], [4000], [6000]]
    assert problems() == set()
    command("export_evidence", file := tmp_path / "e.jsonl", "--refund", orders[2].proposals.get().id, "--shop", "shop")
    assert command("verify_evidence", file)["refunds"][0]["signed_with_passkeys"] == 1

    one, other = Approval.objects.filter(member=world.staff, credential__isnull=False)
    assert not passkeys.verifies(one.assertion, other.digest)
    for part in ("entry", "path"):
        mixed = deepcopy(one.assertion)
        mixed["in_list"][part] = other.assertion["in_list"][part]
        assert not passkeys.verifies(mixed, one.digest)


def test_a_preview_warns_of_orders_whose_recall_a_restore_ended(world, client_for):
    client, warning = client_for(world.supervisor), "1 of these orders may have been paid already"
    lamp_order(world, payments=[gift_card(3500)])
    ended = approve_twice(world, preview(world))
    restoring.stop_sending(actor=SET_UP)
    restoring.distrust(actor=SET_UP)
    client.post(f"/recalls/{work(ended).id}/rest/")
    rest, newer = work(Recall.objects.exclude(pk=ended.pk).get()), lamp_order(world)

    for recall in (rest, preview(world)):
        assert warning in text_of(client.get(f"/recalls/{recall.id}/"))
    assert "paid already" not in text_of(client.get(f"/recalls/{preview(world, numbers=[newer.number]).id}/"))


def test_that_warning_leads_to_the_orders_in_doubt_and_a_file_of_them(world, page_for):
    older = lamp_order(world, number="A-1", payments=[gift_card(3500)])
    approve_twice(world, preview(world))
    restoring.stop_sending(actor=SET_UP)
    restoring.distrust(actor=SET_UP)
    lamp_order(world, number="A-2")
    page = page_for(world.staff, f"/recalls/{preview(world).id}/")
    page.get_by_text("1 of these orders may have been paid already").wait_for()
    check_page(page, "recall-in-doubt")

    page.get_by_role("link", name="See which orders").click()
    page.get_by_text("Only those that may have been paid before a restore.").wait_for()
    check_page(page, "recall-orders-in-doubt")
    assert page.get_by_role("rowheader").all_inner_texts() == [older.number]
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    rows = csv.DictReader(io.StringIO(download.value.path().read_text(encoding="utf-8-sig")))
    assert [row["Order number"] for row in rows] == [older.number]


@pytest.mark.parametrize(
    ("number", "typed"), [("1042", "#1042"), ("#1042", "1042"), ("1042", "\uff03\uff11\uff10\uff14\uff12")]
)
def test_that_warning_finds_a_number_that_was_typed_otherwise_and_never_checked(world, client_for, number, typed):
    lamp_order(world, number=number)
    drafting.draft(member=world.supervisor, choice=drafting.Choice("Lamps", ["LMP-1"]), numbers=[typed])
    restoring.stop_sending(actor=SET_UP)
    restoring.distrust(actor=SET_UP)
    assert "may have been paid already" in text_of(client_for(world.staff).get(f"/recalls/{preview(world).id}/"))


def test_a_preview_names_the_items_that_none_of_its_orders_has(world, client_for):
    client, _order = client_for(world.staff), lamp_order(world)
    page = client.get(f"/recalls/{preview(world, items=['lmp-1', 'Desk lmap']).id}/")
    assert "None of these orders has: Desk lmap If that" in text_of(page)
    assert "None of these orders" not in text_of(client.get(f"/recalls/{preview(world).id}/"))


def test_the_progress_of_more_orders_takes_no_more_queries(world, client_for):
    client = client_for(world.finance)

    def queries_for(count):
        recall = released(world, numbers=[lamp_order(world).number for _ in range(count)])
        with CaptureQueriesContext(connection) as queries:
            assert f"0 of {count} paid" in text_of(client.get(f"/recalls/{recall.id}/"))
            client.get(f"/recalls/{recall.id}/orders/?show=waiting")
        return len(queries)

    assert queries_for(1) >= queries_for(4)


def test_a_recall_in_the_browser(world, page_for):
    caps.set_caps(world.stripe, count_per_day=1, per_refund_minor={}, per_day_minor={}, actor=SET_UP)
    orders = [*(lamp_order(world) for _ in range(3)), lamp_order(world, currency="EUR", payments=[gift_card(3500)])]
    world.propose(asked := lamp_order(world))
    page = page_for(world.supervisor, "/refunds/")
    page.get_by_role("link", name="Recalls").click()
    page.get_by_role("link", name="Draft a recall").click()
    page.get_by_label("Name", exact=True).fill("Desk lamp, batch 14")
    page.get_by_label("Items", exact=True).fill("LMP-1")
    page.get_by_text("I have a list of order numbers").click()
    page.get_by_label("Paste order numbers").fill(", ".join(["9999", *(each.number for each in [*orders, asked])]))
    check_page(page, "recall-new")
    page.get_by_role("button", name="Preview the recall").click()
    page.get_by_role("heading", name="Desk lamp, batch 14").wait_for()
    recall = work(Recall.objects.get())
    page.get_by_text("You drafted this recall").wait_for()

    approve(recall, world.staff)
    page = page_for(world.supervisor2, "/")
    page.get_by_role("link", name="1 recall waits for approval").click()
    check_page(page, "recalls")
    page.get_by_role("link", name="Desk lamp, batch 14").click()
    page.get_by_text("The caps will outlast the approvals").wait_for()
    check_page(page, "recall-preview")
    page.get_by_role("button", name="Approve and send 4 refunds").click()
    page.get_by_role("heading", name="0 of 4 paid").wait_for()
    world.run_due_work()
    page.get_by_role("heading", name="1 of 4 paid").wait_for()
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Resume").wait_for()
    check_page(page, "recall-progress")
    page.goto(f"/recalls/{recall.id}/orders/")
    check_page(page, "recall-orders")
    page.goto(f"/recalls/{recall.id}/withdraw/")
    check_page(page, "recall-withdraw")
    page.get_by_role("button", name="Withdraw the recall").click()
    page.get_by_text("Nothing more of it will be sent").wait_for()
    assert sorted(world.paid(each) for each in orders[:3]) == [[], [], [2000]]
