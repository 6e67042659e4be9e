import re

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from ledger.accounts import configuring
from refunds.finance.closing.models import SignOff
from refunds.operating.tasks import sweep
from refunds.orders.write_back.models import WriteBack
from tests.refunds.connectors.woocommerce.site import shop_client, sold
from tests.support.console import check_page
from tests.support.processors import ProcessorWorld, payment_reference
from tests.support.waiting import wait_for
from tests.support.world import SET_UP

SLOW = 60_000


@pytest.fixture
def shop_on_this_machine(database, services, monkeypatch):
    """The operator allows it, for a web server and a worker that start afterwards."""
    services.stop("web")
    monkeypatch.setitem(services.env, "REFUND_DESK_PRIVATE_DESTINATIONS", "127.0.0.1")
    yield
    services.stop("web")


def swept_until(condition):
    wait_for(lambda: sweep() or condition())


def test_a_stripe_and_a_paypal_order_are_refunded_and_the_shop_the_processors_and_the_close_agree(
    shop_on_this_machine, sandbox, page_for, worker, tmp_path
):
    world, site, capture = ProcessorWorld(sandbox, "paypal"), shop_client(sandbox), payment_reference("paypal", 1002)
    # A zone in which it is about noon, so that midnight cannot fall inside the test.
    configuring.update_shop(world.shop, actor=SET_UP, time_zone=f"Etc/GMT{timezone.now().hour - 12:+d}")
    paypal, owner = world.sandbox, world.add_member("owner", "admin", "supervisor", "finance")
    sandbox.add_payment("ch_1001", 10000, "usd")
    paypal.add_payment(capture, 10000, "usd")
    by_paypal = {"gateway": "ppcp-gateway", "gateway_title": "PayPal", "transaction_id": capture}
    site.put_orders(sold(1001), sold(1002, **by_paypal, name="Bo Lind", email="bo@example.com"))

    page = page_for(owner, "/settings/accounts/")
    page.set_default_timeout(SLOW)
    page.get_by_role("link", name="Connect WooCommerce").click()
    page.get_by_label("Name", exact=True).fill("site")
    page.get_by_label("Shop’s address").fill("http://shop.invalid")
    for label, name in [("Consumer key", "consumer_key"), ("Consumer secret", "consumer_secret")]:
        page.get_by_label(label).fill(site.secrets[name])
    page.get_by_role("button", name="Add the account").click()
    expect(page.locator(".error-summary")).to_contain_text("only over HTTPS")
    check_page(page, "woocommerce-connect")
    page.get_by_label("Shop’s address").fill(site.url)
    for label, name in [("Consumer key", "consumer_key"), ("Consumer secret", "consumer_secret")]:
        page.get_by_label(label).fill(site.secrets[name])
    page.get_by_role("button", name="Add the account").click()
    page.get_by_role("button", name="Check the key").click()
    page.get_by_text("WooCommerce accepts this key").wait_for()
    expect(page.locator("main")).to_contain_text("ppcp: refunded through “paypal”")
    check_page(page, "woocommerce-account")

    page.goto(f"/books/sync/{world.shop.accounts.get(name='site').id}/")
    page.get_by_role("button", name="Preview").click()
    check_page(page, "woocommerce-preview")
    page.get_by_role("button", name="Sync and keep up to date").click()
    page.get_by_text("Kept up to date").wait_for()

    desk = page_for(world.staff)
    desk.set_default_timeout(SLOW)
    for number, item, customer, amount in [(1001, "Mug", "Ada King", "$20.00"), (1002, "Lamp", "Bo Lind", "$34.00")]:
        desk.goto(f"/search/?q={number}")
        desk.get_by_role("link", name="New refund").first.click()
        desk.get_by_label(f"Quantity of {item}").fill("1")
        desk.get_by_label("Reason", exact=True).select_option("returned")
        desk.get_by_role("button", name="Propose refund").click()
        desk.locator("#answer").wait_for()
        page.goto("/")
        page.get_by_role("link", name=customer).click()
        page.get_by_role("button", name=f"Approve {amount} refund").click()
        swept_until(WriteBack.objects.filter(operation__order__number=number, standing="recorded").exists)
        expect(desk.locator("#in-the-shop")).to_contain_text("The shop has it as refund #", timeout=SLOW)
        check_page(page_for(world.staff, desk.url), f"woocommerce-refund-{number}")

    assert (sandbox.paid(None), paypal.paid(None)) == ([2000], [3400])
    books = [([str(row.amount) for row in each.rows], each.restocked) for each in site.records()]
    assert books == [(["20.00"], {}), (["34.00"], {2: 1})]
    swept_until(lambda: world.shop.accounts.get(name="site").webhooks.filter(result="applied").exists())

    for name, processor in [("stripe", sandbox), ("paypal", paypal)]:
        (tmp_path / "report.csv").write_bytes(processor.settlement_report())
        page.goto("/books/statements/new/")
        page.get_by_label("Account", exact=True).select_option(label=name)
        page.get_by_label("File", exact=True).set_input_files(tmp_path / "report.csv")
        page.get_by_role("button", name="Check the file").click()
        page.get_by_role("button", name="Import the statement").click()
        page.get_by_text("Imported. New rows").wait_for()
    page.get_by_role("link", name="Books", exact=True).click()
    page.get_by_role("link", name="Day", exact=True).click()
    page.wait_for_url(re.compile("period="))
    page.get_by_role("button", name="Sign off").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Signed off", timeout=SLOW)
    figures = [
        (each["ours_minor"], each["processor_minor"], each["elsewhere_minor"]) for each in SignOff.objects.get().figures
    ]
    assert (sorted(figures), world.exceptions()) == ([(2000, 2000, 0), (3400, 3400, 0)], [])

    site.delete_row(1002, site.records(1002)[0].rows[0].id)
    swept_until(world.exceptions)
    page.goto(f"/exceptions/{world.exceptions()[0].id}/")
    expect(page.locator(".steps")).to_contain_text("Press “Refund manually”")
    check_page(page, "woocommerce-task")
