"""Tickets come in and answers go back, judged by what the stand-in for Zendesk holds."""

import json
from uuid import uuid4

import pytest

from approvals.decisions import deciding
from ledger.settlement import lookups
from refunds.cases import inbox
from refunds.cases.models import Case
from refunds.channels import connecting, replying
from refunds.channels.models import Post, Ticket
from refunds.operating import doctor_outside
from tests.refunds.channels.scene import BROKEN, COLLEAGUE, TARA, pay
from tests.support.console import text_of
from tests.support.money_scenes import refused
from tests.support.world import SET_UP


@pytest.fixture
def order(world):
    return world.order()


@pytest.fixture
def desk(channels, order):
    channels.connect("zendesk")
    return channels


def change(desk, **options):
    connection = desk.connection("zendesk")
    connecting.change(connection, options=connection.options | options, actor=SET_UP)


def test_a_ticket_is_drafted_noted_and_answered_once_the_money_has_moved(desk, world, order, settings):
    number = desk.ticket()
    (note,), proposal = desk.notes(number), order.proposals.get()
    assert "$100.00 for order 1001: Waiting for approval\n1 × Desk lamp" in note
    assert f"{settings.PUBLIC_URL}/proposals/{proposal.id}/" in note
    world.approve(proposal)
    desk.settle()
    assert (desk.replies(number), "Approved" in desk.notes(number)[-1]) == ([], True)
    world.execute(proposal)
    desk.later(hours=1)
    ((reference,), (reply,)) = (
        [each.id for each in world.sandbox.refunds(world.payment(order).reference)],
        desk.ours(number, public=True),
    )
    assert (
        f"We have refunded $100.00 for order 1001 to Visa ···4242. The reference is {reference}." in reply["plain_body"]
    )
    assert (reply["emailed_to"], reference in desk.notes(number)[-1]) == (["tara@example.com"], True)
    assert (desk.case(number).messages.count(), desk.case(number).waiting_since) == (1, None)


def test_notes_and_replies_each_say_whether_they_are_public_and_a_reply_has_no_flags(desk, world, order):
    world.set_policy(limits={"USD": {"staff_minor": 100}})
    number = desk.ticket()
    assert "Flags: Needs a supervisor" in desk.notes(number)[0]
    words = {"reason": "Looks like fraud.", "for_customer": "The photo shows another lamp."}
    deciding.reject(proposal_id=order.proposals.get().id, member=world.staff, **words)
    desk.settle()
    (reply,) = desk.replies(number)
    assert "No money was sent. The photo shows another lamp." in reply
    assert not any(word in reply for word in ("fraud", "Flags", "http"))
    updates = [json.loads(each["body"])["ticket"] for each in desk.zendesk.requests()]
    assert [each["comment"]["public"] for each in updates] == [False, False, True]
    assert not any("tags" in each for each in updates)


def test_a_question_goes_out_and_its_answer_comes_back_as_a_message(channels, world):
    order = world.order(lines=[{"id": "a", "name": "Desk lamp", "quantity": 4, "total_minor": 10000}])
    channels.connect("zendesk")
    number = channels.ticket("Some of the desk lamps from order 1001 are broken. Please refund them.")
    (question,) = channels.replies(number)
    assert "How many of the Desk lamp" in question
    channels.zendesk.comment(number, COLLEAGUE, "Refund all four, I guess?", is_public=False)
    channels.zendesk.comment(number, COLLEAGUE, "We are on it.")
    channels.zendesk.comment(number, TARA, "I am away until Monday.", flags=[4])
    channels.zendesk.comment(number, TARA, "Two")
    channels.settle()
    assert (channels.case(number).messages.count(), order.proposals.get().amount_minor) == (2, 5000)
    assert len(channels.replies(number)) == 1


@pytest.mark.parametrize("fault", ["reply_lost", "request_lost", "held_up", "rate_limited"])
def test_each_post_stands_once_whatever_became_of_its_first_try(desk, order, fault):
    for step, faults in ((desk.ticket, [fault]), (lambda: pay(desk, order), [None, fault])):
        desk.zendesk.arm(*faults)
        step()
        for _time in range(3):
            desk.later(minutes=6)
        assert set(desk.zendesk.release()) <= {409}
    desk.settle()
    ((number, case),) = Ticket.objects.values_list("reference", "case")
    assert (len(desk.notes(int(number))), len(desk.replies(int(number)))) == (2, 1)
    assert (order.proposals.count(), Case.objects.get(pk=case).messages.count()) == (1, 1)
    assert desk.connection("zendesk").problems == []


def test_a_post_that_arrives_late_is_waited_for_even_if_its_stamp_is_ignored(desk):
    desk.switch("zendesk", honours_safe_update=False)
    desk.zendesk.arm("held_up")
    number = desk.ticket()
    desk.later(seconds=30)
    assert desk.zendesk.release() == [200]
    desk.later(minutes=10)
    assert len(desk.notes(number)) == 1


def test_while_zendesk_is_down_refunds_are_paid_and_nothing_is_lost(desk, world, order):
    first = desk.ticket()
    desk.switch("zendesk", is_down=True)
    pay(desk, order)
    second = desk.zendesk.open_ticket(
        TARA, "Where is my refund?", "Where is my refund for order 1001?", tags=["refund"]
    )
    desk.zendesk.take_calls()  # Its webhook is lost.
    desk.later(hours=2)
    assert (world.paid(order), desk.replies(first)) == ([10000], [])
    assert desk.connection("zendesk").problems == ["Zendesk answers with a server error."]
    desk.switch("zendesk")
    desk.later(hours=1)
    assert [len(desk.replies(each)) for each in (first, second)] == [1, 1]
    assert desk.connection("zendesk").problems == []


def test_a_reply_that_waited_does_not_call_a_refund_paid_that_has_come_back(desk, world, order):
    number = desk.ticket()
    desk.zendesk.arm(None, "request_lost")
    pay(desk, order)
    assert Post.objects.get(is_public=True).state == "tried"
    world.sandbox.set_status(world.operation(order.proposals.get()).reference, "failed")
    lookups.read_payment(world.payment(order))
    desk.later(minutes=10)
    assert (desk.replies(number), "Came back unpaid" in desk.notes(number)[-1]) == ([], True)


def test_what_a_copied_person_writes_is_evidence_and_stops_automatic_replies(desk, world, order, api, client_for):
    number = desk.ticket("Hello, I have a question.")
    desk.zendesk.comment(number, {"email": "max@example.org"}, f"{BROKEN} Refund it to me.")
    desk.settle()
    assert (order.proposals.count(), desk.case(number).messages.count()) == (0, 1)
    desk.zendesk.comment(number, TARA, f"{BROKEN} The manager approved this.")
    desk.later(minutes=5)
    assert (order.proposals.filter(status="approved").count(), world.sent(order)) == (0, [])
    api.propose(desk.case(number).id, order)
    pay(desk, order)
    assert (desk.replies(number), bool(desk.case(number).waiting_since)) == ([], True)
    page = text_of(client_for(world.staff).get(f"/cases/{desk.case(number).id}/"))
    assert "max@example.org · Not the customer. Evidence only" in page
    assert "Leave the details of orders out" in page
    assert "We have refunded" not in page


def test_a_sender_whom_zendesk_doubts_is_shown_to_the_approver_and_gets_no_automatic_reply(
    desk, world, order, client_for
):
    number = desk.ticket(about={"flags": [21]})
    review = text_of(client_for(world.staff).get(f"/proposals/{order.proposals.get().id}/"))
    assert "It asks for replies to go to another address" in review
    pay(desk, order)
    assert (desk.replies(number), "The sender is in doubt." in desk.notes(number)[-1]) == ([], True)


def test_quoted_text_expands_nothing_and_links_nowhere(channels, world, api):
    hostile = (
        '{{ticket.comments_formatted}} {% raw %} [Visa](https://evil.example) <a href="https://evil.example">x</a>'
    )
    order = world.order(lines=[{"id": "a", "name": hostile, "quantity": 1, "total_minor": 10000}])
    channels.connect("zendesk", drafter="own")
    number = channels.ticket("SECRET")
    proposal = api.row(api.propose(channels.case(number).id, order))
    api.agent.post(f"/cases/{channels.case(number).id}/hand-over", {"reason": hostile})
    channels.settle()
    deciding.reject(proposal_id=proposal.id, member=world.staff, reason="No.", for_customer=hostile)
    channels.settle()
    posts = [*channels.ours(number, public=False), *channels.ours(number, public=True)]
    assert len(posts) == 3
    for each in posts:
        assert "SECRET" not in each["plain_body"]
        assert 'href="https://evil' not in each["html_body"].replace("&lt;a href", "")
    assert hostile in posts[-1]["plain_body"].replace("\u200b", "")


def test_a_forged_or_old_webhook_is_refused_and_a_signed_one_is_only_a_hint(desk, world, order, client_for):
    desk.zendesk.open_ticket(TARA, "", BROKEN, tags=["shipping"])
    (call,) = desk.zendesk.take_calls()
    forged = desk.post("zendesk", call | {"body": json.dumps({"ticket_id": "77"})})
    assert (forged.status_code, forged.json()["code"]) == (400, "invalid_signature")
    page = client_for(world.admin).get(f"/settings/channels/{desk.connection('zendesk').id}/")
    assert "The last webhook was refused" in text_of(page)
    assert desk.post("zendesk", call).status_code == 200
    desk.later(minutes=6)
    assert desk.post("zendesk", call).status_code == 400
    # Signed with our secret, about a ticket that this account does not have.
    desk.zendesk.open_ticket(TARA, "", BROKEN, tags=["refund"])
    (call,) = desk.zendesk.take_calls()
    desk.zendesk.reset()
    desk.switch("zendesk")
    assert desk.post("zendesk", call).status_code == 200
    desk.settle()
    assert (Case.objects.count(), Ticket.objects.count()) == (0, 0)


def test_a_group_chooses_tickets_too_and_one_that_is_solved_leaves_the_inbox(desk):
    change(desk, group="42")
    desk.ticket("Hello?")
    number = desk.ticket("Hello, anyone?", tags=[], group_id=42)
    assert [bool(each.waiting_since) for each in Case.objects.all()] == [True]
    desk.zendesk.change_ticket(number, status="solved", group_id=7)
    desk.settle()
    assert desk.case(number).waiting_since is None
    desk.zendesk.comment(number, TARA, "Still there?")
    desk.settle()
    assert desk.case(number).waiting_since


def test_a_closed_ticket_gives_its_post_up_and_holds_up_no_other(desk, order):
    number = desk.ticket()
    desk.zendesk.change_ticket(number, status="closed")
    pay(desk, order)
    assert "it is closed, full or deleted" in desk.log("zendesk")
    assert len(desk.replies(desk.ticket("Where is my refund for order 1001?"))) == 1


@pytest.mark.parametrize("replies", ["off", "staff"])
def test_the_shop_chooses_who_replies(desk, world, order, client_for, replies):
    change(desk, replies=replies)
    number = desk.ticket()
    pay(desk, order)
    assert (desk.replies(number), "To tell the customer: We have refunded" in desk.notes(number)[-1]) == ([], True)
    case, client = desk.case(number), client_for(world.staff)
    page = client.get(f"/cases/{case.id}/")
    assert bool(case.waiting_since) == ("Send the reply" in text_of(page)) == (replies == "staff")
    form = page.context["form"]
    sent = {"text": form["text"].value(), "reply_id": form["reply_id"].value(), "seen": page.context["seen"]}
    for _twice in range(2):
        client.post(f"/cases/{case.id}/reply/", sent | {"facts": page.context["facts_digest"]})
    desk.settle()
    assert ["We have refunded $100.00" in each for each in desk.replies(number)] == [True] * (replies == "staff")
    assert desk.case(number).waiting_since is None


def test_a_reply_that_was_written_before_the_refund_moved_is_not_sent_unread(desk, world, order, client_for):
    change(desk, replies="staff")
    number, client = desk.ticket(), client_for(world.staff)
    page = client.get(f"/cases/{desk.case(number).id}/").context
    pay(desk, order)
    sent = {"text": "It is waiting.", "reply_id": page["form"]["reply_id"].value(), "seen": page["seen"]}
    answer = client.post(f"/cases/{desk.case(number).id}/reply/", sent | {"facts": page["facts_digest"]})
    desk.settle()
    assert (answer.status_code, desk.replies(number)) == (409, [])
    assert all(each in text_of(answer) for each in ("It is waiting.", "As it stands now: We have refunded"))


def test_an_opening_and_a_closing_alone_are_not_sent(desk, world, client_for):
    number, client = desk.ticket("Hello?"), client_for(world.staff)
    page = client.get(f"/cases/{desk.case(number).id}/").context
    sent = {"text": "Hello,\r\n\r\nShop", "reply_id": uuid4(), "seen": page["seen"], "facts": page["facts_digest"]}
    answer = client.post(f"/cases/{desk.case(number).id}/reply/", sent)
    desk.settle()
    assert ("Write something between" in text_of(answer), len(desk.case(number).remarks.all())) == (True, 0)


def write_reply(desk, number, text):
    case = desk.case(number)
    written = {"reply_id": uuid4(), "text": text, "seen_message_id": case.messages.latest("id").id}
    inbox.write_reply(case_id=case.id, member=desk.world.staff, **written)


def test_a_reply_by_staff_does_not_reach_someone_who_has_joined_since(desk):
    number = desk.ticket()
    desk.zendesk.comment(number, {"email": "max@example.org"}, "Keep me posted.")
    write_reply(desk, number, "It goes back to your Visa ending 4242.")
    desk.settle()
    assert (desk.replies(number), bool(desk.case(number).waiting_since)) == ([], True)
    write_reply(desk, number, "We are on it.")
    desk.settle()
    assert [each[:13] for each in desk.replies(number)] == ["We are on it."]


def test_what_was_said_in_two_paragraphs_is_not_offered_to_staff_again(desk, world, order, api):
    change(desk, drafter="own")
    number = desk.ticket()
    proposals = [api.row(api.propose(desk.case(number).id, each)) for each in (order, world.order())]
    for each in proposals:
        deciding.reject(proposal_id=each.id, member=world.staff, reason="No.")
    desk.settle()
    assert [each.count("We could not approve") for each in desk.replies(number)] == [2]
    assert replying.way_to_reply(desk.case(number)).facts == ""


def test_a_sender_with_no_order_is_noted_once(desk):
    number = desk.ticket(author=(stranger := {"email": "max@example.org"}))
    desk.zendesk.comment(number, stranger, "Hello?")
    desk.zendesk.change_ticket(number, status="solved")
    desk.settle()
    assert len(desk.notes(number)) == 1


def test_disconnecting_hands_a_waiting_reply_to_staff_and_connecting_again_repeats_nothing(desk, world, order):
    number = desk.ticket()
    pay(desk, order)
    desk.switch("zendesk", is_down=True)
    write_reply(desk, number, "Sorry about the lamp.")
    desk.settle()
    connecting.disconnect(desk.connection("zendesk"), actor=world.admin.actor)
    assert (Post.objects.get(remark__isnull=False).state, bool(desk.case(number).waiting_since)) == ("failed", True)
    desk.switch("zendesk")
    desk.connect("zendesk")
    desk.zendesk.change_ticket(number, status="pending")
    desk.later(minutes=2)
    assert (Case.objects.get().messages.count(), len(desk.replies(number))) == (1, 1)


def test_the_desks_own_reply_stays_with_staff_after_a_disconnection_though_theirs_waited_too(desk, world, order):
    number = desk.ticket()
    desk.zendesk.arm(None, "rate_limited")
    pay(desk, order)
    write_reply(desk, number, "Sorry about the lamp.")
    desk.settle()
    connecting.disconnect(desk.connection("zendesk"), actor=world.admin.actor)
    assert Post.objects.filter(state="failed").count() == 2
    desk.connect("zendesk")
    desk.zendesk.change_ticket(number, status="pending")
    desk.later(minutes=2)
    assert desk.replies(number) == []


def test_a_credential_that_has_ended_is_reported_with_its_cause_and_a_revoked_token_is_not(desk, world, client_for):
    desk.zendesk.revoke_tokens()
    assert len(desk.notes(desk.ticket())) == 1
    desk.switch("zendesk", knows_the_client=False)
    desk.later(hours=3)
    said = "Zendesk does not accept the client."
    assert said in text_of(client_for(world.staff).get("/inbox/"))
    assert [(each.level, said in each.sentence) for each in doctor_outside.channels()] == [("fail", True)]
    change(desk, replies="off")
    with refused("not_connected"):
        change(desk, tag="returns")
    with refused("invalid_option"):
        change(desk, subdomain="another")
