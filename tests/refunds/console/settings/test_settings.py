"""The shop, its members, its policy and a person's preferences."""

import re

import pytest
from babel import localedata
from django.urls import reverse

from approvals.models import Policy, User
from ledger.models import Shop
from refunds.access.callers import keys, managing
from refunds.access.invitations import inviting
from refunds.console.settings import fields
from refunds.console.settings.urls import urlpatterns
from refunds.notices import endpoints
from tests.refunds.channels.scene import link_to_slack
from tests.refunds.console.filling import HOSTILE, OpenPage, confirm_password, new_shop, open_page, submit
from tests.support.console import text_of
from tests.support.money_scenes import together
from tests.support.world import SET_UP, World

SHOP, POLICY, USD = "/settings/shop/", "/settings/policy/", "/settings/limits/USD/"


@pytest.fixture
def admin(world, client_for):
    return client_for(world.admin)


@pytest.fixture
def other_admin(world, client_for):
    return client_for(world.add_member("admin2", "admin"))


def policy_of(member):
    return Policy.objects.get(shop_id=member.shop_id)


def roles_of(member):
    member.refresh_from_db()
    return member.roles


def every_address(world):
    """Each settings route, filled in with one of this shop's records."""
    caller = managing.add_caller(shop=world.shop, kind="agent", name="Bot", actor=SET_UP)
    endpoint, _ = endpoints.add_endpoint(member=world.admin, url="https://helpdesk.invalid/hook")
    link = link_to_slack(world)
    ids = {
        "connection_id": link.connection_id,
        "link_id": link.id,
        "kind": "zendesk",
        "member_id": world.staff.id,
        "invitation_id": inviting.invite(by=world.admin, email="new@example.com", roles=["staff"])[0].id,
        "currency": "USD",
        "processor": "stripe",
        "account_id": world.stripe.id,
        "caller_id": caller.id,
        "key_id": keys.issue_key(caller=caller, actor=SET_UP).key.id,
        "endpoint_id": endpoint.id,
        "delivery_id": endpoints.send_ping(member=world.admin, endpoint_id=endpoint.id).id,
    }

    def routes(patterns, prefix):
        for each in patterns:
            route = prefix + str(each.pattern)
            yield from routes(each.url_patterns, route) if hasattr(each, "url_patterns") else [route]

    found = [route for route in routes(urlpatterns, "/") if route.startswith("/settings/")]
    return {re.sub(r"<\w+:(\w+)>", lambda match: str(ids[match[1]]), route): "_id>" in route for route in found}


def test_only_admins_reach_any_settings_page(world, client_for):
    everything_else = client_for(world.add_member("busy", "staff", "supervisor", "finance"))
    addresses = every_address(world)
    assert len(addresses) > 30
    for address in addresses:
        assert (everything_else.get(address).status_code, everything_else.post(address).status_code) == (403, 403)


def test_another_shops_records_are_not_found(world, client_for):
    outsider = client_for(World(world.sandbox, "other").admin)
    for address, names_a_record in every_address(world).items():
        if names_a_record:
            assert outsider.get(address).status_code in (404, 405), address
            assert outsider.post(address).status_code == 404, address


def test_the_shop_is_saved_with_its_author(world, admin):
    details = {"name": HOSTILE, "time_zone": "Asia/Tokyo", "locale": "de_DE", "currency": "JPY"}
    details |= {"support_email": "help@shop.example", "unknown_burst_limit": 4}
    response = submit(admin, SHOP, **details)
    assert Shop.objects.filter(**details).get() == world.shop
    assert world.shop.history.first().actor == world.admin.actor
    assert b"<img src=x" not in response.content


@pytest.mark.parametrize(
    "wrong",
    [{"name": "Two\nlines"}, {"time_zone": "Mars/Base"}, {"locale": "../x"}, {"unknown_burst_limit": "9" * 30}],
)
def test_a_wrong_detail_saves_nothing_and_keeps_what_was_typed(world, admin, wrong):
    response = submit(admin, SHOP, support_email="help@shop.example", **wrong)
    assert response.status_code == 400
    assert list(response.context["form"].errors) == list(wrong)
    assert b'value="help@shop.example"' in response.content
    assert world.shop.history.count() == 1


def test_every_locale_on_offer_is_one_that_the_ledger_takes():
    assert {"en", "en_GB", "zh_Hant_TW"} <= dict(fields.locales()).keys() <= set(localedata.locale_identifiers())


def test_two_admins_who_change_different_fields_both_keep_their_change(world, admin, other_admin):
    world.set_policy(parcel_first=True)
    left_open = open_page(admin, POLICY)
    theirs = {"excluded_skus": "GIFT\r\nSALE", "refused_order_states": ["shipped"], "parcel_first": False}
    submit(other_admin, POLICY, refuse_late_requests="on", **theirs)
    assert left_open.press("Save", return_window_days=30).status_code == 200
    policy = policy_of(world.admin)
    assert (policy.return_window_days, policy.refuse_late_requests, policy.parcel_first) == (30, True, False)
    assert (policy.excluded_skus, policy.refused_order_states) == (["GIFT", "SALE"], ["shipped"])


def test_two_admins_who_change_one_field_are_told_before_one_replaces_the_other(world, admin, other_admin):
    left_open = open_page(admin, USD)
    submit(other_admin, USD, staff_minor="50", supervisor_minor="900")
    response = left_open.press("Save", staff_minor="75")
    assert "Someone changed this to “50.00”" in text_of(response)
    assert policy_of(world.admin).limits["USD"]["staff_minor"] == 5000

    OpenPage(admin, response).press("Save")
    assert policy_of(world.admin).limits == {"USD": {"staff_minor": 7500, "supervisor_minor": 90000}}


def test_limits_saved_at_the_same_moment_are_both_kept(world, admin, other_admin):
    dollars, yen = open_page(admin, USD), open_page(other_admin, "/settings/limits/JPY/")
    together(lambda: dollars.press("Save", staff_minor="1,250.50"), lambda: yen.press("Save", staff_minor="5000"))
    assert policy_of(world.admin).limits == {"USD": {"staff_minor": 125050}, "JPY": {"staff_minor": 5000}}


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"staff_minor": "1,000"}, "could be read in two ways"),
        ({"staff_minor": "10.0001"}, "too many decimals"),
        ({"staff_minor": "-5"}, "is not an amount"),
        ({"staff_minor": "500", "supervisor_minor": "100"}, "cannot be above"),
    ],
)
def test_a_doubtful_limit_is_refused(world, admin, typed, words):
    response = submit(admin, USD, **typed)
    assert (response.status_code >= 400, words in text_of(response)) == (True, True)
    assert policy_of(world.admin).limits == {}


def test_a_limit_applies_to_the_waiting_queue_and_can_be_removed(world, admin):
    proposal = world.propose(world.order(10000))
    assert "$20.00" in text_of(submit(admin, USD, staff_minor="20"))
    assert "supervisor" in world.reload(proposal).flags
    submit(admin, USD, "Remove these limits")
    assert (policy_of(world.admin).limits, world.reload(proposal).flags) == ({}, [])


def test_raising_ones_own_limit_names_the_admins_who_can(world, client_for):
    world.set_policy(limits={"USD": {"staff_minor": 5000}})
    response = submit(client_for(world.add_member("both", "admin", "staff")), USD, staff_minor="500")
    assert response.status_code == 403
    assert b"mailto:admin@shop.example" in response.content
    assert policy_of(world.admin).limits["USD"]["staff_minor"] == 5000


def test_someone_alone_is_led_through_solo_mode_to_their_own_role(database, client_for):
    owner = new_shop()
    client, own_page = client_for(owner), reverse("console:settings_member", args=[owner.id])
    assert "Turn on solo mode" in text_of(submit(client, own_page, roles=["admin", "supervisor"]))

    back = confirm_password(client, submit(client, "/settings/solo/", "Turn solo mode on"))
    assert not policy_of(owner).solo_mode
    OpenPage(client, back).press("Turn solo mode on")
    assert policy_of(owner).solo_mode

    later = client_for(owner)
    back = confirm_password(later, submit(later, own_page, roles=["admin", "supervisor"]))
    assert roles_of(owner) == ["admin"]
    OpenPage(later, back).press("Save")  # With the roles that were ticked before the detour.
    assert roles_of(owner) == ["admin", "supervisor"]


def test_solo_mode_is_refused_to_a_shop_with_colleagues(world, admin):
    response = admin.post("/settings/solo/", {"solo_mode": "on"}, follow=True)
    assert "only for a shop with one member" in text_of(response)
    assert not policy_of(world.admin).solo_mode


def test_roles_change_and_a_removed_member_stays_removed(world, admin, other_admin, client_for):
    page, theirs = reverse("console:settings_member", args=[world.staff.id]), client_for(world.staff)
    submit(admin, page, roles=["supervisor", "finance"])
    assert roles_of(world.staff) == ["finance", "supervisor"]

    left_open = open_page(admin, page)
    submit(other_admin, page + "remove/", "Remove Staff")
    assert "was removed" in text_of(left_open.press("Save", roles=["admin"]))
    assert roles_of(world.staff) == []
    assert theirs.get("/preferences/").url.startswith("/accounts/login/")


def test_the_last_admin_cannot_leave(world, admin):
    response = submit(admin, reverse("console:settings_remove_member", args=[world.admin.id]), "Remove Admin")
    assert "A shop needs an admin" in text_of(response)
    assert roles_of(world.admin) == ["admin"]


def test_any_member_sets_their_own_name_and_locale(world, client_for):
    response = submit(client_for(world.staff), "/preferences/", name="Zoë Ng", locale="de_DE")
    assert "1.234,56 $" in text_of(response)
    assert User.objects.filter(name="Zoë Ng", locale="de_DE").get() == world.staff.user
