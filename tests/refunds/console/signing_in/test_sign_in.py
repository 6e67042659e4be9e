"""Signing in and out, its limits, and confirming a password for a large refund."""

import re
from datetime import timedelta

import pytest
import time_machine
from django.core import mail
from django.db import connection
from django.test import Client
from django.utils import timezone

from tests.refunds.console.review_scenes import approve_form, review_path
from tests.support.console import text_of
from tests.support.world import PASSWORD


def sign_in(client, member, password=PASSWORD, **fields):
    return client.post("/accounts/login/", {"login": member.user.email, "password": password, **fields})


def test_signing_in_returns_to_the_page_asked_for(world, visitor):
    assert visitor.get("/?sort=risk").url == "/accounts/login/?next=%2F%3Fsort%3Drisk"
    assert sign_in(visitor, world.staff, next="/?sort=risk").url == "/?sort=risk"
    assert visitor.get("/").status_code == 200


def test_signing_in_never_leads_to_another_site(world, visitor):
    assert sign_in(visitor, world.staff, next="https://elsewhere.example/").url == "/"


@pytest.mark.parametrize("path", ["signup/", "email/", "password/set/", "login/code/confirm/"])
def test_there_is_no_sign_up_and_no_change_of_address(world, client_for, path):
    assert client_for(world.staff).get(f"/accounts/{path}").status_code == 404


def test_wrong_passwords_lock_an_account_for_a_while_and_are_counted_in_the_database(world, visitor):
    for _ in range(5):
        assert "not correct" in text_of(sign_in(visitor, world.staff, "wrong"))
    assert "Too many failed" in text_of(sign_in(visitor, world.staff))
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM console_cache WHERE cache_key LIKE '%login_failed%'")
        assert cursor.fetchone()[0]
    assert sign_in(Client(SERVER_NAME="localhost"), world.staff2).status_code == 302
    with time_machine.travel(timezone.now() + timedelta(minutes=6)):
        assert sign_in(visitor, world.staff).status_code == 302


def test_confirming_a_password_is_limited_too(world, client_for):
    client = client_for(world.staff)
    responses = [client.post("/accounts/reauthenticate/", {"password": "wrong"}) for _ in range(6)]
    assert responses[-1].status_code == 429
    assert "Too many tries" in text_of(responses[-1])


@pytest.mark.parametrize("weak", ["short one", "123456789012345", "staff@shop.example"])
def test_weak_passwords_are_refused(world, client_for, weak):
    fields = {"oldpassword": PASSWORD, "password1": weak, "password2": weak}
    assert "There is a problem" in text_of(client_for(world.staff).post("/accounts/password/change/", fields))
    world.staff.user.refresh_from_db()
    assert world.staff.user.check_password(PASSWORD)


def test_a_forgotten_password_is_reset_by_a_link_that_works_once(world, visitor):
    for address in ("stranger@shop.example", world.staff.user.email):
        assert "Check your email" in text_of(visitor.post("/accounts/password/reset/", {"email": address}, follow=True))
    (message,) = mail.outbox
    link = re.search(r"/accounts/password/reset/key/\S+", message.body)[0]
    new = "plum river lantern"
    done = visitor.post(visitor.get(link).url, {"password1": new, "password2": new}, follow=True)
    assert "Your password is changed" in text_of(done)
    assert "has been used" in text_of(visitor.get(link, follow=True))
    assert sign_in(visitor, world.staff, new).status_code == 302


def test_only_a_post_signs_out(world, client_for):
    client = client_for(world.staff)
    client.get("/accounts/logout/")
    assert client.get("/").status_code == 200
    client.post("/accounts/logout/")
    assert client.get("/").status_code == 302


def test_an_approval_sent_with_no_cookies_left_leads_to_sign_in_and_back(world, client_for):
    proposal, client = world.propose(world.order()), client_for(world.staff, enforce_csrf_checks=True)
    form = approve_form(client, proposal)
    client.cookies.clear()
    response = form.send(client, headers={"Referer": f"http://localhost{review_path(proposal)}"})
    assert response.url == f"/accounts/login/?next=%2Fproposals%2F{proposal.id}%2F"
    assert not proposal.approvals.exists()


def test_a_large_refund_asks_for_the_password_and_is_not_replayed(world, visitor):
    world.set_policy(limits={"USD": {"fresh_sign_in_minor": 5000}})
    proposal = world.propose(world.order())
    sign_in(visitor, world.staff)
    assert "Confirm your password to approve" not in text_of(visitor.get(review_path(proposal)))
    with time_machine.travel(timezone.now() + timedelta(minutes=6)):
        assert "Confirm your password to approve" in text_of(visitor.get(review_path(proposal)))
        step = approve_form(visitor, proposal).send(visitor).url
        assert visitor.post(step, {"password": PASSWORD}).url == review_path(proposal)
        assert not proposal.approvals.exists()
        approve_form(visitor, proposal).send(visitor)
    assert proposal.approvals.get().had_fresh_sign_in
