"""Deciding in Slack, judged by the processor's books and by what the stand-in's channel shows."""

import json

import jsonschema
import pytest
from django.utils import timezone

from approvals.admin import membership, revoking
from approvals.models import Approval
from ledger.settlement import lookups
from refunds.channels import connecting, linking
from refunds.connectors.slack.setup import manifest
from tests.ledger.processors.test_official_schemas import SPECS
from tests.refunds.channels.scene import buttons_of, words_of
from tests.refunds.console import mishaps
from tests.support.console import text_of
from tests.support.money_scenes import together
from tests.support.world import SET_UP


@pytest.fixture
def desk(channels, world):
    channels.connect("slack")
    assert channels.link(world.staff, "USTAFF").startswith("Linked.")
    return channels


@pytest.fixture
def order(world):
    return world.order()


def proposed(desk, order, amount=None, **fields):
    proposal = desk.world.propose(order, amount, **fields)
    desk.settle()
    return proposal


def test_a_proposal_is_posted_approved_there_and_redrawn_until_it_is_paid(desk, world, order, api, client_for):
    case_id = api.open_case("Tara here. <!channel>")
    answer = api.propose(case_id, order)
    assert (answer.json()["money_moved"], "No money has been sent yet" in answer.json()["customer_message"]) == (
        "no",
        True,
    )
    desk.settle()
    (card,) = desk.cards()
    assert [each["text"]["text"] for each in buttons_of(card)] == ["Approve $100.00 refund", "Reject"]
    assert "tara" not in json.dumps(card).lower()
    assert desk.click("USTAFF") == ""
    assert "We have refunded" not in api.case(case_id)["reply"]
    world.execute(api.row(answer))
    desk.settle()
    (card,) = desk.cards()
    assert (world.paid(order), buttons_of(card), "Approved by Staff" in words_of(card)) == ([10000], [], True)
    assert world.operation(api.row(answer)).reference in words_of(card)
    assert "Approved: in Slack" in text_of(client_for(world.admin).get("/history/"))
    assert "In Slack." in text_of(client_for(world.staff).get(f"/refunds/{answer.json()['id']}/"))


def test_two_people_and_a_double_click_make_one_decision(desk, world, order):
    desk.link(world.staff2, "UOTHER")
    proposal = proposed(desk, order)
    for user in ("USTAFF", "USTAFF", "UOTHER"):
        desk.slack.click(user, "approve", buttons_of(desk.cards()[0])[0]["value"])
    answers = together(*(lambda call=call: desk.post("slack", call) for call in desk.slack.take_calls()))
    world.execute(proposal)
    desk.settle()
    assert [each.status_code for each in answers] == [200] * 3
    assert (Approval.objects.count(), world.paid(order), len(desk.slack.channel()["ephemeral"])) == (1, [10000], 2)


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_a_click_on_a_message_older_than_an_edit_is_refused_and_the_message_redrawn(desk, world, order, action):
    first = proposed(desk, order, 2000)
    (old,) = desk.cards()
    world.propose(order, 9000, supersedes=first.id)
    said = desk.click("USTAFF", action, old)
    if action == "reject":
        desk.slack.submit("USTAFF", reason="No.")
        desk.deliver()
        desk.settle()
        said = desk.slack.channel()["ephemeral"][-1]["text"]
    assert "changed after you opened it" in said
    assert [each["text"] for each in desk.cards()] == ["$90.00 for order 1001: Waiting for approval"]
    assert order.proposals.filter(status__in=["approved", "rejected"]).count() == 0


def test_a_click_does_not_pass_over_a_refund_that_was_made_since_the_message_was_drawn(desk, world, order):
    proposed(desk, order, 2000)
    (old,) = desk.cards()
    world.sandbox.refund_elsewhere(world.payment(order).reference, 2000)
    lookups.read_payment(world.payment(order))
    assert "booked while you were reading" in desk.click("USTAFF", card=old)
    assert "Left to refund: $80.00 of $100.00" in words_of(desk.cards()[0])
    assert Approval.objects.count() == 0


def test_nobody_decides_who_could_not_in_the_console_and_each_refusal_is_logged(desk, world, order):
    for name in ("staff2", "supervisor", "supervisor2"):
        desk.link(getattr(world, name), f"U{name.upper()}")
    proposed(desk, order, by=world.staff)
    membership.enrol(shop=world.shop, user=world.staff2.user, roles=[], actor=SET_UP)
    revoking.end_sign_ins(world.supervisor2.user)
    desk.slack.put_user("USUPERVISOR", team_id="TELSEWHERE")
    expected = {
        "USTAFF": "You wrote this proposal",
        "USTAFF2": "Only someone with the staff or supervisor role",
        **dict.fromkeys(("USUPERVISOR", "USUPERVISOR2", "UGUEST"), "not linked"),
    }
    for user, why in expected.items():
        assert why in desk.click(user)
        assert f"A click by {user} " in desk.log("slack")
    assert Approval.objects.count() == 0


@pytest.mark.parametrize(
    ("limits", "policy", "why"),
    [
        ("", {}, "decides only in the console"),
        ("USD 99.99", {}, "above what may be approved in Slack"),
        ("EUR 500", {}, "above what may be approved in Slack"),
        ("USD 150", {"limits": {"USD": {"staff_minor": 5000}}}, "A supervisor must approve"),
        (
            "USD 150",
            {"limits": {"USD": {"second_factor_minor": 5000}}},
            "needs your passkey or a code. Nothing was approved. http",
        ),
        ("USD 150", {"limits": {"USD": {"fresh_sign_in_minor": 5000}}}, "Confirm your password first. http"),
        ("USD 150", {"second_factor": "always"}, "requires a second factor"),
    ],
)
def test_the_limits_hold_as_they_are_at_the_click_and_over_the_whole_order(desk, world, order, limits, policy, why):
    world.approved(order, 6000)
    proposed(desk, order, 4000)
    (card,), connection = desk.cards(), desk.connection("slack")
    connecting.change(connection, options=connection.options | {"limits": limits}, actor=SET_UP)
    world.set_policy(**policy)
    assert why in desk.click("USTAFF", card=card)
    assert Approval.objects.count() == 1


def test_a_rejection_asks_for_a_reason_and_keeps_the_customers_apart(desk, world, order, api):
    case_id = api.open_case()
    proposal = api.row(api.propose(case_id, order))
    desk.settle()
    desk.click("USTAFF", "reject")
    desk.slack.submit("USTAFF", reason="  ")
    assert desk.deliver()[0].json()["response_action"] == "errors"
    desk.click("USTAFF", "reject")
    desk.slack.submit("USTAFF", reason="Third claim.", for_customer="It was signed for.")
    desk.deliver()
    desk.settle()
    assert (world.reload(proposal).note.text, desk.cards()[0]["text"]) == (
        "Third claim.",
        "$100.00 for order 1001: Rejected",
    )
    assert api.case(case_id)["reply"].endswith("No money was sent. It was signed for.")


def test_a_code_links_one_full_member_once_and_only_for_ten_minutes(desk, world, client_for):
    def code():
        return linking.issue_code(desk.connection("slack"), world.staff2, signed_in_at=timezone.now())

    stale = client_for(world.staff2).post(f"/preferences/chats/{desk.connection('slack').id}/link/")
    assert stale.url.startswith("/accounts/reauthenticate/")
    for user, fields in {"UGUEST": {"is_restricted": True}, "UAWAY": {"team_id": "TELSEWHERE"}}.items():
        desk.slack.put_user(user, **fields)
        assert "Only a full member" in desk.command(user, code())
    old = code()
    desk.later(minutes=11)
    fresh = code()
    said = [
        desk.command(user, each)[:9] for user, each in (("UA", old), ("UA", "1.0.0/x/y"), ("UA", fresh), ("UB", fresh))
    ]
    assert said == ["That code", "That code", "Linked. W", "That code"]


def test_a_forged_or_replayed_click_is_refused(desk, order):
    proposed(desk, order)
    desk.slack.click("USTAFF", "approve", buttons_of(desk.cards()[0])[0]["value"])
    (call,) = desk.slack.take_calls()
    assert desk.post("slack", call | {"body": call["body"] + "&a=1"}).status_code == 400
    desk.later(minutes=6)
    assert (desk.post("slack", call).status_code, Approval.objects.count()) == (400, 0)


@pytest.mark.parametrize("fault", ["reply_lost", "request_lost", "rate_limited"])
def test_a_message_stands_once_whatever_became_of_its_first_try(desk, order, fault):
    desk.slack.arm(fault)
    proposed(desk, order)
    desk.later(seconds=30)
    assert len(desk.slack.requests()) == 1
    desk.later(minutes=5)
    assert (len(desk.cards()), desk.click("USTAFF"), buttons_of(desk.cards()[0])) == (1, "", [])


def test_a_shops_text_pings_nobody_and_disguises_no_link(desk, world, settings):
    hostile = "<!channel> <https://evil.example|Review it>"
    proposal = proposed(
        desk,
        world.order(
            number=hostile,
            payments=[{"account": "stripe", "reference": "pi_1", "captured_minor": 10000}],
            lines=[{"id": "a", "name": hostile, "quantity": 1, "total_minor": 10000}],
        ),
    )
    (card,) = desk.cards()
    assert (card["pings"], card["links"]) == ([], [f"{settings.PUBLIC_URL}/proposals/{proposal.id}/"])
    assert f"1 × {hostile}" in words_of(card)


def test_nothing_goes_to_a_channel_that_has_since_been_shared_until_that_ends(desk, world):
    desk.switch("slack", is_ext_shared=True)
    exception = mishaps.made_elsewhere(world).exceptions.get()
    desk.settle()
    assert (desk.cards(), "shared with another organisation" in desk.connection("slack").problem) == ([], True)
    desk.switch("slack")
    desk.later(minutes=10)
    assert [each["text"].startswith(exception.get_kind_display()) for each in desk.cards()] == [True]


@pytest.mark.skipif(not SPECS.is_dir(), reason="There is no folder of the vendors' schemas.")
def test_the_manifest_fits_slacks_schema():
    schema = json.loads((SPECS / "slack-manifest-v1.schema.json").read_text())
    ours = manifest("https://desk.example.com/webhooks/shop/slack", "a-shop-with-a-name-that-is-rather-long")
    jsonschema.validate(ours, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(ours | {"display_information": {}}, schema)
