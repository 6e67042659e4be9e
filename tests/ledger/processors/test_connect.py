"""`refund-desk connect`, the probe, and the same on the settings page."""

from io import StringIO

import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError
from django.test import Client
from django.utils import timezone

from approvals.admin import controls
from ledger.accounts import configuring, connecting, probing, switch
from ledger.db import history
from ledger.models import Account, Entry
from ledger.processors.razorpay import objects
from ledger.processors.razorpay.adapter import Razorpay
from ledger.processors.registry import ADAPTERS, resend_window
from refunds.common.addresses import webhook_url
from refunds.sandbox.client import ADYEN_MERCHANT_ACCOUNT, RAZORPAY_KEY_ID
from tests.ledger.processors.rig import PROCESSORS
from tests.refunds.console.filling import submit
from tests.support.console import check_page, text_of
from tests.support.money_scenes import refused
from tests.support.processors import OTHER_SECRETS, SECRETS, ProcessorWorld, payment_reference
from tests.support.world import SET_UP


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(probing, "PATIENCE_SECONDS", 0.1)


def spare_payment(world):
    world.sandbox.add_payment(reference := payment_reference(world.processor, 9), 10000, "usd")
    return reference


def add_live_razorpay(world):
    return configuring.add_account(shop=world.shop, name="live", processor="razorpay", key="rzp_live_a:b", actor=SET_UP)


def test_an_account_is_added_only_if_its_key_works(world, connect):
    url, key = world.sandbox.speaking("adyen").url, world.sandbox.api_key
    new = ("eu", "--processor", "adyen", "--url", url, "--option")
    for option, secrets, complaint in [
        (f"merchant_account={ADYEN_MERCHANT_ACCOUNT}", {"key": "wrong"}, "does not accept this key"),
        ("merchant_account=OtherShop", {"key": key}, "not for the account"),
        ("merchant=Shop", {"key": key}, "needs --option merchant_account"),
        (f"merchant_account={ADYEN_MERCHANT_ACCOUNT}", {"key": key, "webhook_secret": "not hex"}, "HMAC key"),
        (f"merchant_account={ADYEN_MERCHANT_ACCOUNT}", {"api_key": key}, "only these names"),
        (f"merchant_account={ADYEN_MERCHANT_ACCOUNT}", {}, "no terminal"),
    ]:
        with pytest.raises(CommandError, match=complaint):
            connect(*new, option, **secrets)
    assert not Account.objects.filter(name="eu").exists()

    said = connect(*new, f"merchant_account={ADYEN_MERCHANT_ACCOUNT}", key=key)
    assert webhook_url(Account.objects.get(name="eu")) in said
    assert "It is a test account" in said
    assert "no refund is confirmed until" in said
    report = connect("eu", "--json", webhook_secret=SECRETS["adyen"])
    assert (report["ok"], report["webhook_problem"], report["last_event_at"]) == (True, None, None)


def test_on_a_terminal_the_secrets_are_asked_for(world, connect, monkeypatch):
    typed = StringIO(f"{RAZORPAY_KEY_ID}\n")
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)
    monkeypatch.setattr("getpass.getpass", lambda prompt: world.sandbox.api_key)
    said = connect("in", "--processor", "razorpay", "--url", world.sandbox.speaking("razorpay").url)
    assert "Razorpay accepts the key" in said


def test_a_key_never_travels_in_the_clear_or_to_a_new_address_unasked(world, connect):
    with pytest.raises(CommandError, match="must start with https"):
        connect("live", "--processor", "stripe", "--url", world.sandbox.url, key="sk_live_madeUp")
    with pytest.raises(CommandError, match="never sent to a new address"):
        connect("stripe", "--url", world.sandbox.url + "/other")


@pytest.mark.parametrize("processor", ["stripe", "razorpay"])
def test_a_replacement_key_must_see_the_accounts_payments(
    database, sandbox, connect, client_for, monkeypatch, processor
):
    world = ProcessorWorld(sandbox, processor)
    world.refunded(world.order())
    account = Account.objects.get(pk=world.account.pk)
    typed = {"key_id": RAZORPAY_KEY_ID, "key_secret": sandbox.api_key} if processor == "razorpay" else {}
    typed, page = typed or {"key": sandbox.api_key}, f"/settings/accounts/{account.id}/"

    with monkeypatch.context() as patch:
        # The sandbox knows every payment. Another account at a real processor knows none of these.
        patch.setattr(ADAPTERS[processor], "payment", lambda adapter, reference: None)
        with pytest.raises(CommandError, match="for another account"):
            connect(account.name, **typed)
        assert "for another account" in text_of(submit(client_for(world.admin), page, "Replace the key", **typed))
    assert Account.objects.get(pk=account.pk).encrypted_key == account.encrypted_key

    assert "accepts the key" in connect(account.name, **typed)
    assert "The key is replaced" in text_of(submit(client_for(world.admin), page, "Replace the key", **typed))


def problems_of(account):
    connecting.check_key(connecting.usable_adapter(account))
    assert account.deduplication_failed_at is None
    return list(filter(None, [connecting.problem_with_events(account), connecting.problem_with_rows(account)]))


def test_it_says_whether_events_arrive_or_are_refused(razorpay, connect):
    razorpay.refunded(order := razorpay.order())
    first, second = razorpay.events(order)
    body, headers = razorpay.sandbox.sealed(first, OTHER_SECRETS["razorpay"])
    Client().post(webhook_url(razorpay.account), body, "application/json", headers=headers)
    assert "signature did not match" in connect("razorpay")
    assert len(problems_of(razorpay.account)) == 1
    razorpay.deliver(second)
    assert "The last arrived at" in connect("razorpay")
    assert problems_of(razorpay.account) == []


@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_probe_passes_and_leaves_the_books_alone(database, sandbox, connect, processor):
    world = ProcessorWorld(sandbox, processor)
    report = connect(processor, "--probe", payment := spare_payment(world), "--json")
    assert [each["passed"] for each in report["probe"]] == [True, True, None if processor == "adyen" else True]
    assert (world.sandbox.paid(payment), len(world.sandbox.requests(payment))) == ([100, 100], 4)
    world.deliver(*world.sandbox.events())
    assert (Entry.objects.count(), world.exceptions(), switch.is_on(world.shop.id)) == (0, [], True)
    assert resend_window(Account.objects.get(name=processor))


def test_a_processor_that_pays_twice_fails_the_probe_and_loses_its_resends(razorpay, connect):
    payment, live = spare_payment(razorpay), add_live_razorpay(razorpay)
    with refused("no_probe"):
        probing.rely_on_probe(live, actor=SET_UP)
    razorpay.sandbox.set_switches(key_seconds=0)  # The receipt alone is guard enough.
    connect("razorpay", "--probe", payment)
    live.refresh_from_db()
    assert not resend_window(live)
    with refused("no_probe"):  # That pass was against the sandbox.
        probing.rely_on_probe(live, actor=SET_UP)
    real = configuring.add_account(shop=razorpay.shop, name="t", processor="razorpay", key="rzp_test_a:b", actor=SET_UP)
    history.change(real, actor=SET_UP, reason="Set up", deduplication_proven_at=timezone.now())
    probing.rely_on_probe(live, actor=SET_UP)
    assert resend_window(live).total_seconds() == 3600

    razorpay.sandbox.set_switches(key_seconds=0, checks_receipts=False)
    with pytest.raises(CommandError, match="did not pass"):
        connect("razorpay", "--probe", payment)
    razorpay.deliver(*razorpay.sandbox.events())
    assert not any(resend_window(each) for each in Account.objects.filter(name__in=["razorpay", "live"]))
    assert (razorpay.exceptions(), switch.is_on(razorpay.shop.id)) == ([], True)
    live.refresh_from_db()
    with refused("no_probe"):  # The other account's pass is older than the failure.
        probing.rely_on_probe(live, actor=SET_UP)


def test_an_unfamiliar_refusal_of_the_repeat_does_not_pass_the_probe(razorpay, connect, monkeypatch):
    send, sent = Razorpay.send, {}

    def refuse_repeats(adapter, request, *, key):
        if sent.setdefault(key, turn := object()) is turn:
            return send(adapter, request, key=key)
        return objects.read_error(400, {"error": {"description": "Too little is left"}})

    monkeypatch.setattr(Razorpay, "send", refuse_repeats)
    with pytest.raises(CommandError, match="did not pass"):
        connect("razorpay", "--probe", spare_payment(razorpay))
    assert not resend_window(Account.objects.get(name="razorpay"))


def test_a_probe_speaks_only_for_the_address_that_it_met(razorpay):
    history.change(account := razorpay.account, actor=SET_UP, reason="Set up", deduplication_proven_at=timezone.now())
    configuring.set_credentials(account, base_url=f"{account.base_url}/other", actor=SET_UP)
    assert not resend_window(account)


def test_secrets_under_a_lost_encryption_key_must_both_be_entered_again(adyen, connect, settings):
    settings.ENCRYPTION_KEYS = [Fernet.generate_key().decode()]
    with refused("not_connected"):
        configuring.set_credentials(adyen.account, options={"merchant_account": "Other"}, actor=SET_UP)
    with pytest.raises(CommandError, match="Enter both again"):
        connect("adyen", key=adyen.sandbox.api_key)
    connect("adyen", key=adyen.sandbox.api_key, webhook_secret=SECRETS["adyen"])
    assert "accepts the key" in connect("adyen")


def test_the_probe_is_refused_for_live_money_an_orders_payment_or_a_stopped_shop(razorpay):
    def probe(account, payment):
        probing.probe(account, payment=payment, currency="USD", actor=SET_UP)

    with refused("not_test_mode"):
        probe(add_live_razorpay(razorpay), spare_payment(razorpay))
    with refused("probe_payment"):
        probe(razorpay.account, razorpay.payment(razorpay.order()).reference)
    controls.turn_off(member=razorpay.supervisor, reason="Looking into something")
    with refused("switched_off"):
        probe(razorpay.account, payment_reference("razorpay", 9))
    assert razorpay.sandbox.requests() == []


def test_the_form_asks_for_what_the_adapter_declares(world, client_for):
    admin, page = client_for(world.admin), "/settings/accounts/{}/".format
    response = submit(admin, page("razorpay"), "Add the account", name="in", key_id="rzp", key_secret="s3cr3t")
    assert (list(response.context["form"].errors), b"s3cr3t" in response.content) == (["key_id"], False)
    submit(admin, page("adyen"), "Add the account", name="eu", key="s3cr3t", merchant_account="Shop")
    account = Account.objects.get(name="eu")
    assert (account.mode, account.options) == ("test", {"merchant_account": "Shop"})
    response = submit(admin, page(account.id), "Save the details", live_prefix="0123456789abcdef-Shop")
    assert "Add a new account" in text_of(response)
    submit(admin, page(account.id), "Save the details", merchant_account="ShopECOM")
    assert "ShopECOM" in text_of(admin.get("/history/"))
    assert admin.get(page("square")).status_code == 404


def test_details_do_not_change_under_a_refund_that_may_be_sent_again(adyen):
    adyen.arm(order := adyen.order(), "reset_after_commit")
    adyen.refunded(order)
    with refused("refunds_in_flight"):
        configuring.set_credentials(adyen.account, options={"merchant_account": "Other"}, actor=SET_UP)
    # As a live account, with another region's address. Nothing is saved or sent.
    adyen.account.mode, adyen.account.options["live_prefix"] = "live", "0123456789abcdef-Shop"
    with refused("refunds_in_flight"):
        configuring.set_credentials(adyen.account, base_url="https://127.0.0.1/us", actor=SET_UP)


def test_an_admin_checks_the_key_and_probes_in_a_browser(razorpay, page_for):
    page = page_for(razorpay.admin, f"/settings/accounts/{razorpay.account.id}/")
    page.get_by_role("button", name="Check the key").click()
    page.get_by_text("Razorpay accepts this key").wait_for()
    check_page(page, "account-razorpay")
    page.get_by_role("link", name="Probe Razorpay").click()
    page.get_by_label("Test payment").fill(payment := spare_payment(razorpay))
    page.get_by_role("button", name="Run the probe").click()
    page.get_by_text("again for 1 hour").wait_for()
    check_page(page, "probe")
    page.reload()
    assert razorpay.sandbox.paid(payment) == [100, 100]
