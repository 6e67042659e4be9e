"""Enrolling, signing in with, changing and losing a second factor; and how sign-ins end."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from allauth.mfa.models import Authenticator
from django.core import mail
from django.core.management import call_command
from django.db import connection
from django.test import Client

from approvals.admin import membership
from approvals.models import Credential
from refunds.access.identity.second_factors import passkey_site
from tests.refunds.access.devices import Passkey, code_of, give_app, give_passkey, is_signed_in, type_password
from tests.refunds.console.filling import new_shop, stored_sessions
from tests.refunds.console.mishaps import later
from tests.support.console import text_of
from tests.support.money_scenes import tamper
from tests.support.world import PASSWORD, SET_UP

SECOND_STEP, SECURITY = "/accounts/login/second-factor/", "/accounts/security/"


def test_a_live_account_makes_members_enrol_and_then_the_password_is_not_enough(world, visitor, client_for):
    elsewhere = client_for(world.staff)
    type_password(visitor, world.staff)
    assert visitor.get("/").status_code == 200
    tamper("UPDATE ledger_account SET mode = 'live' WHERE id = %s", world.stripe.id)
    assert visitor.get("/").url == visitor.post("/queue/approve/").url == SECURITY
    assert "requires a second factor" in text_of(visitor.get(SECURITY))

    secret = visitor.get(f"{SECURITY}app/").context["form"].secret
    codes = re.findall(r"\d{12}", text_of(visitor.post(f"{SECURITY}app/", {"code": code_of(secret)}, follow=True)))
    assert len(codes) == 10
    assert codes[0] not in visitor.get(f"{SECURITY}recovery-codes/").text
    assert secret not in stored_sessions() + str(list(Authenticator.objects.values_list("data")))
    assert visitor.get("/").status_code == 200
    assert not is_signed_in(elsewhere)
    assert [each.to for each in mail.outbox] == [[world.staff.user.email]]

    for code, works in [(code_of(secret, 1), True), (code_of(secret, 1), False), (codes[0], True), (codes[0], False)]:
        browser = Client(SERVER_NAME="localhost")
        assert type_password(browser, world.staff).url == SECOND_STEP
        assert not is_signed_in(browser)
        type_password(browser, world.staff)
        browser.post(SECOND_STEP, {"code": code})
        assert is_signed_in(browser) == works


def test_a_shop_chooses_when_a_second_factor_is_required(world, client_for):
    staff = client_for(world.staff)
    world.set_policy(second_factor="always")
    assert staff.get("/").url == SECURITY
    tamper("UPDATE ledger_account SET mode = 'live' WHERE id = %s", world.stripe.id)
    world.set_policy(second_factor="optional")
    assert staff.get("/").status_code == 200


def test_changing_a_second_factor_takes_one_and_not_the_password(world, client_for):
    secret, staff = give_app(world.staff), client_for(world.staff)
    staff.post("/accounts/reauthenticate/", {"password": PASSWORD})
    for page in ("passkeys/", "recovery-codes/new/", "app/remove/"):
        detour = staff.post(SECURITY + page).url
        assert detour.startswith(f"{SECURITY}confirm/?next=")
    staff.post(staff.post(detour, {"code": code_of(secret)}).url)
    assert [row.history_change_reason for row in Credential.history.order_by("history_id")] == ["Added", "Removed"]


def test_keys_and_secrets_changed_in_the_database_sign_nobody_in(world, visitor):
    passkey, _ = give_passkey(world.staff), give_app(world.staff)
    forger, their_secret = Passkey(passkey.id), give_app(world.finance)
    victims = Authenticator.objects.filter(user=world.staff.user)
    victims.filter(type="totp").update(data=Authenticator.objects.get(user=world.finance.user).data)
    victims.filter(type="webauthn").update(data={"name": "Laptop", "credential": forger.registration()})
    type_password(visitor, world.staff)
    assert "no record" in text_of(visitor.post(SECOND_STEP, {"code": code_of(their_secret)}))
    assert "no record" in text_of(visitor.post(SECOND_STEP, {"credential": forger.answer(visitor.get(SECOND_STEP))}))
    tamper("DELETE FROM mfa_authenticator")
    assert type_password(visitor, world.staff).url == SECOND_STEP
    assert not is_signed_in(visitor)


def test_an_admin_resets_a_lost_factor_and_the_history_says_so(world, visitor, client_for):
    give_passkey(world.staff)
    theirs, proposal = client_for(world.staff), world.approved(world.order())
    reset = f"/settings/members/{world.staff.id}/reset/"
    assert "reauthenticate" in client_for(world.admin).post(reset).url
    type_password(visitor, world.admin)
    assert "Another admin" in text_of(visitor.post(f"/settings/members/{world.admin.id}/reset/", follow=True))
    assert "is reset" in text_of(visitor.post(reset, follow=True))
    assert Credential.history.first().actor == world.admin.actor
    assert "Second factor reset" in text_of(visitor.get("/history/"))
    assert not is_signed_in(theirs)
    assert world.reload(proposal).status == "awaiting_approval"
    assert [each.to for each in mail.outbox] == [[world.staff.user.email]]
    assert type_password(theirs, world.staff).url == "/"


def test_only_the_operator_resets_someone_who_is_in_another_shop_too(world, visitor):
    give_app(world.staff)
    membership.enrol(shop=new_shop().shop, user=world.staff.user, roles=["supervisor"], actor=SET_UP)
    type_password(visitor, world.admin)
    assert "another shop" in text_of(visitor.post(f"/settings/members/{world.staff.id}/reset/", follow=True))
    assert Authenticator.objects.exists()
    call_command("reset_factors", world.staff.user.email)
    assert not Authenticator.objects.exists()
    assert Credential.history.first().actor.kind == "operator"


def test_removing_a_member_ends_their_sign_ins_and_voids_what_is_unsent_at_once(world, client_for):
    theirs, paid, unsent = client_for(world.staff), world.refunded(world.order()), world.approved(world.order())
    by_hand = world.approved(world.order(payments=[{"account": "manual", "reference": "c1", "captured_minor": 10000}]))
    assert world.execute(by_hand).state == "reserved"
    world.set_policy(limits={"USD": {"second_person_minor": 0}})
    world.approve(half_approved := world.propose(world.order()))
    membership.set_roles(by=world.admin, member_id=world.staff.id, roles=[])
    assert [each.proposal for each in world.staff.approvals.filter(voided_at=None)] == [paid]
    assert [world.reload(each).status for each in (unsent, half_approved)] == ["awaiting_approval"] * 2
    assert (world.operation(by_hand).state, world.payment(by_hand.order).reserved_minor) == ("cancelled", 0)
    # Coming back revives neither.
    membership.enrol(shop=world.shop, user=world.staff.user, roles=["staff"], actor=SET_UP)
    world.execute(unsent)
    assert world.sent(unsent.order) == []
    assert not is_signed_in(theirs)


def test_polling_does_not_put_off_the_idle_timeout_and_nothing_puts_off_the_last_one(world, visitor):
    poll = {"HX-Request": "true"}
    type_password(visitor, world.staff)
    for minutes, headers, status in [(20, poll | {"X-By-Hand": "true"}, 200), (45, poll, 200), (51, poll, 401)]:
        with later(minutes=minutes):
            assert visitor.get("/counts/", headers=headers).status_code == status
    type_password(busy := Client(SERVER_NAME="localhost"), world.staff)
    for minutes in range(25, 12 * 60 + 25, 25):
        with later(minutes=minutes):
            assert (busy.get("/counts/").status_code == 200) == (minutes < 12 * 60)


def test_guesses_share_one_count_whatever_server_or_host_name_they_come_to(world):
    together = Barrier(8)

    def guess(number):
        client = Client(HTTP_HOST=f"localhost:{8000 + number}", REMOTE_ADDR=f"127.0.0.{number + 1}")
        together.wait()
        try:
            return text_of(client.post("/accounts/login/", {"login": world.staff.user.email, "password": "wrong"}))
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert 1 <= sum("not correct" in page for page in pool.map(guess, range(8))) <= 5


def test_a_reset_link_names_the_desks_own_address(world, settings):
    Client(HTTP_HOST="localhost:1").post("/accounts/password/reset/", {"email": world.staff.user.email})
    assert f"{settings.PUBLIC_URL}/accounts/password/reset/key/" in mail.outbox[0].body


@pytest.mark.parametrize(
    ("public_url", "site"),
    [
        ("http://127.0.0.1:8000", "http://localhost:8000"),
        ("https://Desk.example:443", "https://desk.example"),
        ("http://desk.example", ""),
        ("https://192.0.2.7", ""),
    ],
)
def test_passkeys_work_only_under_a_name(settings, public_url, site):
    settings.PUBLIC_URL = public_url
    assert passkey_site() == site


def test_a_production_shop_that_pays_only_by_hand_needs_a_second_factor(world, client_for, settings):
    staff = client_for(world.staff)
    assert staff.get("/").status_code == 200
    settings.PRODUCTION = True
    assert staff.get("/").url == "/accounts/security/"
