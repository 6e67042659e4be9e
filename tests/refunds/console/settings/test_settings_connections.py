"""Processor accounts, caps, keys, webhooks and alerts. Nothing here runs a worker, so nothing is sent anywhere."""

import pytest
from django.urls import reverse

from ledger.core.encryption import decrypt
from ledger.models import Account, Caps
from refunds.access.callers.keys import find_key
from refunds.access.callers.models import Caller
from refunds.common.addresses import webhook_url
from refunds.notices.alert_settings import settings_of
from refunds.notices.models import Alert, Delivery, Endpoint
from tests.refunds.console.filling import HOSTILE, OpenPage, open_page, shown_once, stored_sessions, submit
from tests.support.console import text_of
from tests.support.money_scenes import deliver_all
from tests.support.world import WEBHOOK_SECRET

STRIPE = "/settings/accounts/stripe/"
LIVE_KEY = "rk_live_madeUpForTests"


@pytest.fixture
def admin(world, client_for):
    return client_for(world.admin)


@pytest.fixture
def account_page(world):
    return reverse("console:settings_account", args=[world.stripe.id])


def caps_of(account):
    return (
        Caps.objects.filter(account=account).values_list("count_per_day", "per_refund_minor", "per_day_minor").first()
    )


def everything_shown(admin, *responses):
    return "".join(each.content.decode() for each in (*responses, admin.get("/history/")))


def test_a_live_key_makes_a_live_account_under_the_pilot_caps(world, admin):
    world.set_policy(second_factor="optional")
    typed = {"name": "eu", "key": f" {LIVE_KEY}\n", "base_url": world.sandbox.url}
    response = admin.post(STRIPE, typed, follow=True)
    account = Account.objects.get(name="eu")
    assert (account.mode, account.base_url, decrypt(account.encrypted_key)) == ("live", "", LIVE_KEY)
    assert caps_of(account) == (10, {"USD": 2500}, {})
    assert account.history.first().actor == world.admin.actor
    assert "moves real money" in text_of(response)
    assert webhook_url(account) in text_of(response)
    shown = everything_shown(admin, response)
    assert LIVE_KEY not in shown
    assert account.encrypted_key not in shown


@pytest.mark.parametrize(
    ("typed", "field"),
    [({"name": "stripe"}, "name"), ({"name": "Big Shop"}, "name"), ({"key": "pk_live_madeUpForTests"}, "key")],
)
def test_a_refused_account_never_echoes_its_key(world, admin, typed, field):
    response = submit(admin, STRIPE, "Add the account", **{"name": "eu", "key": LIVE_KEY, **typed})
    assert list(response.context["form"].errors) == [field]
    assert b"madeUpForTests" not in response.content
    assert world.shop.accounts.count() == 2


def test_a_manual_account_takes_only_a_name(world, admin):
    response = submit(admin, "/settings/accounts/manual/", "Add the account", name="gift-cards")
    assert world.shop.accounts.get(name="gift-cards").is_manual
    assert "becomes a hand-off" in text_of(response)


def test_a_key_is_replaced_only_by_one_of_the_same_mode(world, admin, account_page):
    assert "Add a new account" in text_of(submit(admin, account_page, "Replace the key", key=LIVE_KEY))
    submit(admin, account_page, "Replace the key", key="sk_test_second")
    world.stripe.refresh_from_db()
    assert (decrypt(world.stripe.encrypted_key), world.stripe.base_url) == ("sk_test_second", world.sandbox.url)


def test_the_earlier_signing_secret_works_until_it_is_dropped(world, admin, account_page):
    def secrets():
        return decrypt(Account.objects.get(pk=world.stripe.pk).encrypted_webhook_secrets).split()

    assert submit(admin, account_page, "Replace the signing secret", webhook_secret="whsec_a b").status_code == 400
    for _ in range(2):  # A double click must not push the earlier one out.
        response = submit(admin, account_page, "Replace the signing secret", webhook_secret="whsec_second")
    assert secrets() == ["whsec_second", WEBHOOK_SECRET]
    assert "whsec_second" not in everything_shown(admin, response)
    submit(admin, account_page, "Drop it")
    assert secrets() == ["whsec_second"]


def test_the_account_says_whether_events_arrive(world, admin, account_page):
    assert "None has arrived yet" in text_of(admin.get(account_page))
    world.refunded(world.order())
    deliver_all(world)
    words = text_of(admin.get(account_page))
    assert "Last one" in words
    assert "None has arrived yet" not in words


def test_caps_are_typed_in_each_currencys_own_units(world, admin, account_page):
    page = account_page + "caps/"
    submit(admin, page, count_per_day=5, per_refund_minor_USD="40.50", new_currency="JPY", per_day_minor_new="9000")
    assert caps_of(world.stripe) == (5, {"USD": 4050}, {"JPY": 9000})
    submit(admin, page, count_per_day="", per_refund_minor_USD="", per_day_minor_JPY="")
    assert caps_of(world.stripe) is None


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"per_day_minor_new": "10"}, "new_currency"),
        ({"new_currency": "USD", "per_day_minor_new": "10"}, "new_currency"),
        ({"new_currency": "???", "per_day_minor_new": "10"}, "new_currency"),
        ({"new_currency": "JPY", "per_day_minor_new": "10.5"}, "per_day_minor_new"),
    ],
)
def test_a_cap_that_cannot_be_read_is_refused(world, admin, account_page, typed, field):
    assert list(submit(admin, account_page + "caps/", **typed).context["form"].errors) == [field]
    assert caps_of(world.stripe) is None


def test_an_admin_sets_the_request_budget_and_an_empty_field_never_lifts_it(world, admin, account_page):
    submit(admin, account_page + "caps/", requests_per_second=25)
    submit(admin, account_page + "caps/", requests_per_second="")
    assert Account.objects.get(pk=world.stripe.pk).requests_per_second == 25
    assert "Stripe allows 25" in text_of(admin.get(account_page + "caps/"))


def test_an_open_caps_page_keeps_a_currency_that_a_colleague_added(world, admin, account_page):
    left_open = open_page(admin, account_page + "caps/")
    submit(admin, account_page + "caps/", new_currency="EUR", per_refund_minor_new="15")
    left_open.press("Save", count_per_day=3)
    assert caps_of(world.stripe) == (3, {"EUR": 1500}, {})


def test_the_pilot_preset_hands_a_larger_refund_off(world, admin, account_page):
    submit(admin, account_page + "caps/", "Use the pilot caps")
    order = world.order(2501)
    assert world.execute(world.approved(order)).is_hand_off
    assert not world.sent(order)


def test_a_key_is_shown_once_and_stored_nowhere(world, admin):
    posted = admin.post("/settings/agents/new/", {"name": HOSTILE, "kind": "agent", "calls_per_minute": 60})
    waiting = stored_sessions()
    response = admin.get(posted.url)
    secret = shown_once(response)
    assert (find_key(secret).caller.name, find_key(secret).caller.calls_per_minute) == (HOSTILE, 60)
    assert "no-store" in response["Cache-Control"]
    assert secret not in waiting + everything_shown(admin, admin.get(posted.url))
    assert "<img src=x" not in everything_shown(admin, response, admin.get("/settings/agents/"))


def test_an_agent_is_limited_paused_and_given_a_new_key(world, admin):
    response = submit(admin, "/settings/agents/new/", "Add it and make its key", name="Bot")
    page, first = response.request["PATH_INFO"], shown_once(response)
    submit(admin, page, calls_per_minute=5)
    submit(admin, page, "Pause")
    assert Caller.objects.filter(kind="agent", calls_per_minute=5, is_paused=True).exists()
    submit(admin, page, "Resume")
    second = shown_once(submit(admin, page, "Make another key"))
    submit(admin, reverse("console:settings_revoke_key", args=[find_key(first).id]), "Revoke the key")
    assert (find_key(first), find_key(second).caller.is_paused) == (None, False)
    assert "already in use" in text_of(submit(admin, "/settings/agents/new/", "Add it and make its key", name="Bot"))


def test_a_webhook_is_added_tested_changed_and_removed(world, admin):
    url = "https://helpdesk.invalid/hooks/pathToken"
    response = submit(admin, "/settings/webhooks/new/", "Add the webhook", url=url)
    page, endpoint = response.request["PATH_INFO"], Endpoint.objects.get()
    assert shown_once(response) == decrypt(endpoint.encrypted_secret)

    OpenPage(admin, submit(admin, page, "Send a test")).press("Send again")
    assert Delivery.objects.get().name == "ping"
    changed = submit(admin, page, name="Helpdesk", topics=["refund"])
    rotated = submit(admin, page + "secret/", "Replace the secret")
    endpoint.refresh_from_db()
    assert (endpoint.url, endpoint.name, endpoint.topics) == (url, "Helpdesk", ["refund"])
    assert shown_once(response) != shown_once(rotated) == decrypt(endpoint.encrypted_secret)
    shown = everything_shown(admin, changed, admin.get(page))
    assert ("pathToken" in shown, "whsec_" in shown) == (False, False)

    assert "The endpoint was turned off" in text_of(submit(admin, page, "Turn off"))
    submit(admin, page + "remove/", "Remove the webhook")
    assert admin.get(page).status_code == 404


def test_a_refused_webhook_address_is_explained_beside_its_field(world, admin):
    response = submit(admin, "/settings/webhooks/new/", "Add the webhook", url="helpdesk")
    assert list(response.context["form"].errors) == ["url"]
    assert not Endpoint.objects.exists()


def test_alerts_are_chosen_and_tested(world, admin):
    page = "/settings/alerts/"
    assert "is not an email address" in text_of(submit(admin, page, other_emails="nobody"))
    submit(admin, page, topics=["switch"], email_supervisors=False, other_emails="a@example.com\r\nb@example.com")
    response = submit(admin, page, "Connect Slack", url="https://slack.invalid/services/pathToken")
    stored = settings_of(world.shop)
    assert (stored.topics, stored.email_supervisors, len(stored.other_emails)) == (["switch"], False, 2)
    assert stored.has_slack
    assert "pathToken" not in everything_shown(admin, response)

    submit(admin, page, "Disconnect")
    submit(admin, page, "Send a test")
    assert Alert.objects.get().channel == "email"
