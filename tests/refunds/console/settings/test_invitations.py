import re
from datetime import timedelta
from smtplib import SMTPServerDisconnected
from unittest import mock
from urllib.parse import urlsplit

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from approvals.admin import membership
from approvals.models import Member, User
from refunds.access.invitations import inviting
from refunds.access.invitations.models import Invitation
from tests.refunds.console.filling import open_page, shown_once, stored_sessions, submit
from tests.support.console import text_of
from tests.support.money_scenes import refused, together
from tests.support.world import PASSWORD, SET_UP, World

INVITE, ACCEPT = "/settings/members/invite/", "Accept the invitation"
CHOSEN = "plum lantern harbour"
NEW_USER = {"name": "Noor", "password": CHOSEN, "again": CHOSEN}


def link_for(world, email="noor@example.com", roles=("staff",), by=None):
    return f"/invitations/{inviting.invite(by=by or world.admin, email=email, roles=roles)[1]}/"


def roles_of(world, email="noor@example.com"):
    return world.shop.members.filter(user__email=email).values_list("roles", flat=True).first()


def test_the_emailed_link_makes_a_signed_in_member_once(world, client_for, visitor, mailoutbox):
    admin = client_for(world.admin)
    response = submit(admin, INVITE, "Send the invitation", email="Noor@Example.com", roles=["staff", "finance"])
    (message,) = mailoutbox
    link = re.search(r"http\S+", message.body)[0]
    assert (message.to, shown_once(response)) == (["noor@example.com"], link)
    assert shown_once(admin.get("/settings/members/")) is None
    token = link.split("/")[-2]
    assert token not in f"{Invitation.objects.values()} {Invitation.history.values()} {stored_sessions()}"

    visitor.post(urlsplit(link).path, NEW_USER)
    assert "Welcome to Shop" in text_of(visitor.get("/preferences/"))
    member = Member.objects.get(user__email="noor@example.com")
    assert (member.roles, member.history.get().actor) == (["finance", "staff"], world.admin.actor)
    assert member.user.check_password(CHOSEN)
    assert visitor.get(urlsplit(link).path).status_code == 404


def test_the_link_is_shown_when_mail_is_down(world, client_for, visitor):
    with mock.patch("refunds.access.invitations.mail.send_mail", side_effect=SMTPServerDisconnected):
        response = submit(client_for(world.admin), INVITE, "Send the invitation", email="n@x.example", roles=["staff"])
    assert "could not be sent" in text_of(response)
    assert visitor.get(urlsplit(shown_once(response)).path).status_code == 200


@pytest.mark.parametrize(
    ("typed", "field"),
    [({"password": "short", "again": "short"}, "password"), ({"again": "other"}, "again"), ({"name": " "}, "name")],
)
def test_a_refused_form_leaves_the_invitation_usable(world, visitor, typed, field):
    response = submit(visitor, link_for(world), ACCEPT, **{**NEW_USER, **typed})
    assert list(response.context["form"].errors) == [field]
    assert CHOSEN.encode() not in response.content
    assert (roles_of(world), inviting.usable().count()) == (None, 1)


def test_an_existing_user_must_sign_in_and_keeps_their_password(world, visitor):
    elsewhere = World(world.sandbox, "other").staff.user
    link = link_for(world, elsewhere.email.upper())
    assert "already has a sign-in" in text_of(visitor.post(link, NEW_USER))
    with refused("sign_in_needed"):
        inviting.accept_as_new_user(token=link.split("/")[-2], name="Noor", password=CHOSEN)
    assert User.objects.get(pk=elsewhere.pk).check_password(PASSWORD)
    assert roles_of(world, elsewhere.email) is None

    back = submit(visitor, f"/accounts/login/?next={link}", "Sign in", login=elsewhere.email, password=PASSWORD)
    assert roles_of(world, elsewhere.email) is None
    visitor.post(back.request["PATH_INFO"])
    assert roles_of(world, elsewhere.email) == ["staff"]
    assert visitor.get("/preferences/").wsgi_request.shop == world.shop


def test_an_admin_cannot_gain_a_role_through_an_invitation(world, client_for):
    admin = client_for(world.admin)
    response = submit(admin, INVITE, "Send the invitation", email="ADMIN@shop.example", roles=["supervisor"])
    assert "already a member" in text_of(response)

    link = link_for(world, roles=["supervisor"])
    assert "you cannot accept it" in text_of(admin.post(link, NEW_USER))
    with refused("wrong_address"):
        inviting.accept_as(token=link.split("/")[-2], user=world.admin.user)
    assert (roles_of(world, "admin@shop.example"), roles_of(world)) == (["admin"], None)


def test_only_an_admin_invites(world):
    with refused("role_needed"):
        link_for(world, by=world.supervisor)


def test_a_link_expires(world, visitor):
    left_open = open_page(visitor, link_for(world))
    with time_machine.travel(timezone.now() + inviting.LIFETIME + timedelta(seconds=1)):
        assert left_open.press(ACCEPT, **NEW_USER).status_code == 404
    assert not User.objects.filter(email="noor@example.com").exists()


def test_a_link_stops_working_when_revoked_or_replaced(world, client_for, visitor):
    first, second = link_for(world), link_for(world)
    assert (visitor.get(first).status_code, visitor.get(second).status_code) == (404, 200)
    submit(client_for(world.admin), "/settings/members/", "Revoke noor@example.com")
    assert visitor.post(second, NEW_USER).status_code == 404


def test_a_link_stays_void_once_its_sender_stopped_being_an_admin(world, client_for, visitor):
    sender = world.add_member("admin2", "admin")
    link = link_for(world, by=sender)
    membership.set_roles(by=world.admin, member_id=sender.id, roles=["admin", "finance"])
    assert visitor.get(link).status_code == 200
    for roles in (["finance"], ["admin"]):
        membership.set_roles(by=world.admin, member_id=sender.id, roles=roles)
        assert visitor.post(link, NEW_USER).status_code == 404
    assert "Void" in text_of(client_for(world.admin).get("/settings/members/"))


def test_a_removed_member_returns_only_by_a_newer_invitation(world, client_for):
    older = link_for(world, "late@shop.example", ["admin"])
    late = world.add_member("late", "staff")
    membership.enrol(shop=world.shop, user=late.user, roles=[], actor=SET_UP)
    client = client_for(late)
    assert client.post(older).status_code == 404
    client.post(link_for(world, "late@shop.example"))
    assert roles_of(world, "late@shop.example") == ["staff"]


def test_two_people_with_one_link_make_one_user(world):
    link = link_for(world)
    answers = together(*[lambda: Client(SERVER_NAME="localhost").post(link, NEW_USER).status_code] * 2)
    assert sorted(answers) in ([302, 404], [302, 400])
    assert Member.history.filter(user__email="noor@example.com").count() == 1


def test_invitations_are_rate_limited(world, monkeypatch):
    monkeypatch.setattr(inviting, "MOST_PER_HOUR", 2)
    for _ in range(2):
        link_for(world)
    with refused("too_many_invitations"):
        link_for(world)
