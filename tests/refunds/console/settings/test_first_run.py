"""The checklist, followed as it is written. Its commands run in a real shell against the tests' own server."""

import json
import os
import subprocess

import pytest
from django.conf import settings

from approvals import execution
from approvals.admin import membership
from approvals.models import Proposal
from ledger.accounts import configuring
from refunds.console.settings.first_run import checklist
from tests.refunds.access.devices import give_app, type_password
from tests.refunds.console.filling import new_shop, shown_once, submit
from tests.refunds.console.review_scenes import Form, review_path
from tests.support.console import text_of
from tests.support.world import SET_UP


def left_to_do(client):
    return [step.name for step in client.get("/settings/").context["checklist"].steps if not step.is_done]


def make_keys(client):
    page, button = "/settings/agents/new/", "Add it and make its key"
    kinds = {"SHOP_KEY": "integration", "AGENT_KEY": "agent"}
    return {name: shown_once(submit(client, f"{page}?kind={kind}", button, name=kind)) for name, kind in kinds.items()}


def paste(client, web, **variables):
    """Returns the last answer that the terminal shows."""
    assert web == settings.PUBLIC_URL
    commands = client.get("/settings/").context["checklist"].commands
    environment = {"PATH": os.environ["PATH"], **variables}
    ran = subprocess.run(["sh", "-e", "-c", commands], env=environment, capture_output=True, text=True, check=True)
    _order, end = json.JSONDecoder().raw_decode(ran.stdout)
    return json.loads(ran.stdout[end:])


@pytest.mark.parametrize("currency", ["EUR", "JPY"])
def test_a_new_shop_ticks_each_step_off_by_doing_it(world, client_for, web, currency):
    owner = new_shop(currency=currency)
    client = client_for(owner)
    steps = {
        "details": lambda: submit(client, "/settings/shop/", support_email="help@corner.example"),
        "account": lambda: submit(client, "/settings/accounts/manual/", "Add the account", name="till"),
        "approver": lambda: membership.enrol(shop=owner.shop, user=world.staff.user, roles=["staff"], actor=SET_UP),
        "limits": lambda: submit(client, f"/settings/limits/{currency}/", staff_minor="5000"),
    }
    for name, do in steps.items():
        assert left_to_do(client)[0] == name
        do()
    assert left_to_do(client) == ["shop_key", "agent_key", "proposal", "refund"]

    answer = paste(client, web, **make_keys(client))
    assert (answer["status"], answer["currency"]) == ("awaiting_approval", currency)
    assert left_to_do(client) == ["refund"]


def test_the_trial_refund_is_paid_and_the_checklist_goes_away(world, client_for, web):
    client = client_for(world.admin)
    assert "Get to your first refund" in text_of(client.get("/"))
    assert "Get to your first refund" not in text_of(client_for(world.staff).get("/"))

    proposal = Proposal.objects.get(pk=paste(client, web, PAYMENT="pi_trial", **make_keys(client))["id"])
    world.approve(proposal)
    world.execute(proposal)
    assert world.sandbox.paid("pi_trial") == [1000]
    assert "Get to your first refund" not in text_of(client.get("/settings/"))


def test_the_trial_uses_a_live_account_only_when_there_is_no_other(sandbox, client_for):
    owner = new_shop()
    live = {"key": "sk_live_madeUpForTests", "base_url": sandbox.url.replace("http:", "https:")}
    configuring.add_account(shop=owner.shop, name="live", processor="stripe", actor=SET_UP, **live)
    give_app(owner)
    assert "moves real money" in text_of(client_for(owner).get("/settings/"))
    configuring.add_account(shop=owner.shop, name="till", processor="manual", actor=SET_UP)
    assert checklist(owner.shop).account.name == "till"


TRIAL = "/settings/trial/", "Make the order and propose its refund"


def test_the_screens_alone_end_in_a_refund_even_after_naming_the_wrong_payment(world, client_for):
    admin = client_for(world.admin)
    world.sandbox.add_payment("pi_trial", 1000, "usd")
    world.sandbox.add_payment("pi_euros", 1000, "eur")
    assert b'href="/settings/trial/"' in admin.get("/settings/").content
    assert "in another currency" in text_of(submit(admin, *TRIAL, payment="pi_euros"))
    assert not world.shop.orders.exists()
    assert "The trial refund is in the queue" in text_of(submit(admin, *TRIAL, payment="pi_trial"))
    proposal, staff = Proposal.objects.get(), client_for(world.staff)
    Form(staff.get(review_path(proposal)), "approve").send(staff)
    world.execute(proposal)
    assert world.sandbox.paid("pi_trial") == [1000]
    assert checklist(world.shop) is None and admin.get(TRIAL[0]).url == "/settings/"


def test_someone_who_works_alone_can_pay_the_trial_by_hand(world, client):
    owner = new_shop(currency="USD")
    client.defaults["SERVER_NAME"] = "localhost"
    type_password(client, owner)
    submit(client, "/settings/accounts/manual/", "Add the account", name="till")
    submit(client, "/settings/solo/", "Turn solo mode on")
    submit(client, f"/settings/members/{owner.id}/", roles=["admin", "supervisor"])
    Form(submit(client, *TRIAL), "approve").send(client)
    proposal = Proposal.objects.get()
    execution.execute(proposal_id=proposal.id)
    page = f"/hand-offs/{proposal.operation_id}/"
    submit(client, page, "Claim and show the details")
    submit(client, page, "Record the confirmation", reference="trial-1", amount="$10", currency="USD")
    assert checklist(owner.shop) is None
