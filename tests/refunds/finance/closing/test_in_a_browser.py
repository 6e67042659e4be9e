import re
from types import SimpleNamespace

from django.utils import timezone
from playwright.sync_api import expect

from approvals.admin import membership
from refunds.finance.closing.models import SignOff
from tests.support.console import check_page, import_a_statement
from tests.support.waiting import wait_for
from tests.support.world import SET_UP, World

SLOW = 60_000


def test_from_an_empty_shop_to_a_signed_off_close_with_no_difference(database, sandbox, page_for, worker, tmp_path):
    # A zone in which it is about noon, so that midnight cannot fall inside the test.
    zone = f"Etc/GMT{timezone.now().hour - 12:+d}"
    shop = membership.open_shop(slug="new", name="New shop", actor=SET_UP, currency="EUR", time_zone=zone)
    people = SimpleNamespace(shop=shop, slug=shop.slug)
    owner = World.add_member(people, "owner", "admin", "supervisor", "finance")
    clerk = World.add_member(people, "clerk", "staff")
    sandbox.add_payment("pi_mugs", 3570, "eur")
    mugs = [{"name": "Mug", "quantity": 3, "total": 3570, "tax": 570}]
    sandbox.describe_payment("pi_mugs", name="Ana Costa", items=mugs, metadata={"order_id": "7001"})
    sandbox.add_payment("pi_part", 10000, "eur", captured=6000)
    sandbox.refund_elsewhere("pi_part", 500)

    page = page_for(owner, "/settings/accounts/")
    page.set_default_timeout(SLOW)
    page.get_by_role("link", name="Connect Stripe").click()
    page.get_by_label("Name", exact=True).fill("stripe")
    page.get_by_label("Secret key").fill(sandbox.api_key)
    page.get_by_role("button", name="Add the account").click()
    page.wait_for_url(re.compile(r"/accounts/\d+/"))
    assert shop.accounts.get().base_url == sandbox.url

    page.get_by_role("link", name="Books", exact=True).click()
    page.get_by_role("link", name="Sync orders").click()
    page.get_by_role("link", name="Set up a sync").click()
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("main")).to_contain_text("3 × Mug", timeout=SLOW)
    check_page(page, "sync-preview")
    page.get_by_role("button", name="Sync and keep up to date").click()
    page.get_by_text("Kept up to date").wait_for()
    check_page(page, "sync-done")
    assert (shop.orders.count(), shop.exceptions.count()) == (2, 0)

    desk = page_for(clerk, "/search/?q=7001")
    desk.set_default_timeout(SLOW)
    desk.get_by_role("link", name="New refund").first.click()
    desk.get_by_label("Quantity of Mug").fill("1")
    desk.get_by_label("Reason", exact=True).select_option("damaged")
    desk.get_by_role("button", name="Propose refund").click()
    desk.locator("#answer").wait_for()
    page.goto("/")
    page.get_by_role("link", name="Ana Costa").click()
    page.get_by_role("button", name="Approve €11.90 refund").click()
    wait_for(lambda: shop.operations.filter(state="succeeded").exists())
    assert sandbox.paid("pi_mugs") == [1190]

    page.goto("/demo/dashboard/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download its balance report").click()
    download.value.save_as(tmp_path / "report.csv")
    page.get_by_role("link", name="Books", exact=True).click()
    expect(page.locator("main")).to_contain_text("No statement covers this period", timeout=SLOW)
    import_a_statement(page, "stripe", tmp_path / "report.csv")

    page.get_by_role("link", name="Books", exact=True).click()
    page.get_by_role("link", name="Day", exact=True).click()
    page.wait_for_url(re.compile("period="))
    check_page(page, "close-open")
    page.get_by_role("button", name="Sign off").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Signed off", timeout=SLOW)
    expect(page.get_by_text("No difference")).to_be_visible()
    (figures,) = SignOff.objects.get().figures
    assert (figures["ours_minor"], figures["elsewhere_minor"], figures["difference_minor"]) == (1190, 500, 0)
    assert figures["processor_minor"] == sum(sandbox.paid(None))

    with page.expect_download() as workbook:
        page.get_by_role("link", name="Workbook").click()
    assert workbook.value.path().read_bytes().startswith(b"PK")
    page.get_by_role("link", name="Net refunds").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("€16.90", timeout=SLOW)
    check_page(page, "close-rows")
