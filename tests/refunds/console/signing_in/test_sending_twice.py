"""The forms that replace the session or the CSRF token. A browser may send the second with either set of cookies."""

import time
from contextlib import contextmanager
from functools import partial
from threading import Event

import pytest
import time_machine
from django.test import Client

from approvals.admin import membership
from approvals.models import User
from ledger.db.locks import semaphore
from refunds.access.invitations import inviting
from refunds.console.base import sending_twice
from tests.refunds.access.devices import code_of, give_app, is_signed_in
from tests.refunds.console.filling import open_page
from tests.support.console import text_of
from tests.support.money_scenes import together
from tests.support.world import PASSWORD, SET_UP, World

NEW = "four quite unrelated words"
SIGN_IN, CODE = "/accounts/login/", "/accounts/login/second-factor/"


def browser(like=None):
    client = Client(SERVER_NAME="localhost", enforce_csrf_checks=True)
    if like:
        client.cookies.load({name: each.value for name, each in like.cookies.items() if each.value})
    return client


def filled(client, path, **typed):
    return path, open_page(client, path).values_for(path) | typed


def signing_in(world, client):
    return filled(client, SIGN_IN, login=world.staff.user.email, password=PASSWORD)


def changing_the_password(world, client):
    client.post(*signing_in(world, client))
    return filled(client, "/accounts/password/change/", oldpassword=PASSWORD, password1=NEW, password2=NEW)


def joining(world, client):
    _invitation, token = inviting.invite(by=world.admin, email="kim@example.com", roles=["staff"])
    return filled(client, f"/invitations/{token}/", name="Kim", password=NEW, again=NEW)


def joining_another_shop(world, client):
    client.post(*signing_in(world, client))
    other = World(world.sandbox, "other")
    _invitation, token = inviting.invite(by=other.admin, email=world.staff.user.email, roles=["staff"])
    return filled(client, f"/invitations/{token}/")


def changing_shop(world, client):
    membership.enrol(shop=World(world.sandbox, "other").shop, user=world.staff.user, roles=["staff"], actor=SET_UP)
    client.post(*signing_in(world, client))
    return "/shop/", open_page(client, "/preferences/").values_for("/shop/") | {"shop": "other"}


def giving_a_code(world, client):
    secret = give_app(world.staff)
    client.post(*signing_in(world, client))
    return filled(client, CODE, code=code_of(secret))


@pytest.mark.parametrize(
    ("form", "words"),
    [
        (signing_in, "Queue"),
        (changing_the_password, "Password successfully changed"),
        (joining, "Welcome to Shop"),
        (joining_another_shop, "Welcome to Other"),
        (changing_shop, "Go to Shop"),
    ],
)
def test_a_second_sending_ends_where_the_first_did(world, mailoutbox, form, words):
    sent = form(world, client := browser())
    dropped_the_answer = browser(like=client)
    assert words in text_of(client.post(*sent, follow=True))
    effects = len(mailoutbox), set(User.objects.values_list("password"))
    for each in (dropped_the_answer, client):
        assert words in text_of(each.post(*sent, follow=True)) and is_signed_in(each)
    assert (len(mailoutbox), set(User.objects.values_list("password"))) == effects


@pytest.mark.parametrize("form", [changing_the_password, joining, giving_a_code])
def test_a_twin_that_comes_while_the_first_runs_is_signed_in_too(world, monkeypatch, form):
    sent = form(world, client := browser())
    is_waiting, record, sleep = Event(), sending_twice.record, time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: (is_waiting.set(), sleep(seconds)))
    monkeypatch.setattr(sending_twice, "record", lambda *given: is_waiting.wait(30) and record(*given))
    twins = [browser(like=client) for _ in range(2)]
    answers = together(*(partial(twin.post, *sent) for twin in twins))
    assert [each.get("Location") for each in answers] == ["/", "/"] and all(map(is_signed_in, twins))


@pytest.mark.parametrize("has_to_wait", [False, True])
def test_a_spent_code_earns_no_session(world, monkeypatch, has_to_wait):
    sent = giving_a_code(world, client := browser())
    late, turns = browser(like=client), iter([not has_to_wait, True])
    client.post(*sent)

    @contextmanager
    def behind_another_late_one(name):
        with semaphore(name):
            yield next(turns, True)

    monkeypatch.setattr(sending_twice, "semaphore", behind_another_late_one)
    late.post(*sent)
    assert not is_signed_in(late)
    assert client.post(*sent).url == "/" and is_signed_in(client)


def test_the_session_goes_to_no_other_browser_or_password_and_not_after_a_minute(world):
    path, typed = joining(world, client := browser())
    guesser, late, stranger = browser(like=client), browser(like=client), browser()
    stranger.get(SIGN_IN)
    client.post(path, typed)
    guesser.post(path, typed | {"password": PASSWORD, "again": PASSWORD})
    stranger.post(path, typed)
    with time_machine.travel(time.time() + 61):
        assert "no longer works" in text_of(late.post(path, typed))
    assert not any(map(is_signed_in, (guesser, stranger, late)))


def test_signing_out_is_not_undone_by_a_second_sending(world):
    sent = joining(world, client := browser())
    late = browser(like=client)
    client.post(*sent)
    client.post(*filled(client, "/accounts/logout/"))
    for each in (late, client):
        each.post(*sent)
        assert not is_signed_in(each)


def test_a_reset_is_mailed_once_and_its_link_does_not_call_itself_used(world, mailoutbox):
    sent = filled(client := browser(), "/accounts/password/reset/", email=world.staff.user.email)
    assert client.post(*sent).url == client.post(*sent).url
    (message,) = mailoutbox
    link = next(word for word in message.body.split() if "/reset/key/" in word)
    sent = filled(client, client.get(link[link.index("/accounts/") :]).url, password1=NEW, password2=NEW)
    assert [client.post(*sent).url for _ in range(2)] == ["/accounts/password/reset/key/done/"] * 2
