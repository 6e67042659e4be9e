import re
from types import SimpleNamespace

from django.utils import timezone
from playwright.sync_api import expect

from approvals.admin import membership
from refunds.finance.closing.models import SignOff
from refunds.sandbox.client import SHOPIFY_CLIENT_ID
from tests.refunds.connectors.shopify.store import LAMP, MUGS, card
from tests.support.console import check_page, import_a_statement
from tests.support.waiting import wait_for
from tests.support.world import SET_UP, World

SLOW = 60_000


def test_from_an_empty_desk_to_a_restocked_refund_and_a_close(database, sandbox, page_for, worker, tmp_path):
    # A zone in which it is about noon, so that midnight cannot fall inside the test.
    zone = f"Etc/GMT{timezone.now().hour - 12:+d}"
    shop = membership.open_shop(slug="new", name="New shop", actor=SET_UP, time_zone=zone)
    people = SimpleNamespace(shop=shop, slug=shop.slug)
    owner = World.add_member(people, "owner", "admin", "supervisor", "finance")
    clerk = World.add_member(people, "clerk", "staff")
    store = sandbox.speaking("shopify")
    store.reset()
    ana = {"customer_id": 7, "customer_name": "Ana Costa", "email": "ana@example.com"}
    store.put_order(id=1001, lines=[MUGS | {"tax": 600}, LAMP], tenders=[{"id": 10010, "amount": 10600}], **ana)
    split = [{"id": 1, "amount": 1000, "gateway": "gift_card"}, {"id": 10020, "amount": 3000}]
    store.put_order(id=1002, lines=[LAMP], tenders=split)
    store.refund_in_admin(card(1002), 500)
    store.refund_in_admin("1002-1-gift_card", 1000)

    page = page_for(owner, "/settings/accounts/")
    page.set_default_timeout(SLOW)
    page.get_by_role("link", name="Connect Shopify").click()
    page.get_by_label("Name", exact=True).fill("shopify")
    page.get_by_label("Client ID").fill(SHOPIFY_CLIENT_ID)
    page.get_by_label("Client secret").fill(sandbox.api_key)
    page.get_by_label("Store", exact=True).fill("new.myshopify.com")
    page.get_by_role("button", name="Add the account").click()
    page.wait_for_url(re.compile(r"/accounts/\d+/"))
    assert shop.accounts.get().base_url == store.url
    page.get_by_role("button", name="Check the key").click()
    page.get_by_text("Shopify accepts this key").wait_for()
    check_page(page, "shopify-connected")

    page.get_by_role("link", name="Sync orders").click()
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Sync and keep up to date").click()
    page.get_by_text("Kept up to date").wait_for()
    check_page(page, "shopify-synced")

    desk = page_for(clerk, "/search/?q=%231001")
    desk.set_default_timeout(SLOW)
    desk.get_by_role("link", name="New refund").first.click()
    desk.get_by_label("Quantity of Mug").fill("1")
    desk.get_by_label("Reason", exact=True).select_option("damaged")
    desk.get_by_label("Put shipped items back in stock").select_option(label="Yes")
    desk.get_by_role("button", name="Propose refund").click()
    desk.locator("#answer").wait_for()
    page.goto("/")
    page.get_by_role("link", name="Ana Costa").click()
    page.get_by_text("Shipped units put back in stock: 1.").wait_for()
    page.get_by_role("button", name="Approve $22.00 refund").click()
    wait_for(lambda: shop.operations.filter(state="succeeded").exists())
    (refund,) = store.refunds(card())
    assert (refund.amount, refund.status, refund.metadata["lines"]) == (2200, "succeeded", '[[1, 1, "RETURN"]]')

    (tmp_path / "payouts.csv").write_bytes(store.settlement_report())
    page.get_by_role("link", name="Books", exact=True).click()
    import_a_statement(page, "shopify", tmp_path / "payouts.csv")

    page.get_by_role("link", name="Books", exact=True).click()
    page.get_by_role("link", name="Day", exact=True).click()
    page.wait_for_url(re.compile("period="))
    check_page(page, "shopify-close")
    page.get_by_role("button", name="Sign off").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Signed off", timeout=SLOW)
    expect(page.get_by_text("No difference")).to_be_visible()
    (figures,) = SignOff.objects.get().figures
    shown = [figures[f"{each}_minor"] for each in ("ours", "elsewhere", "processor", "other_tender", "difference")]
    assert (shown, shop.exceptions.count()) == ([2200, 500, 2700, 1000, 0], 0)
    store.set_webhook(None)
