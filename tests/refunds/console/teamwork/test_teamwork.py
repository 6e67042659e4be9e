"""Owners, snoozes, notes, saved replies and the target time, as a browser without scripts uses them."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.admin import membership
from approvals.decisions import deciding
from ledger.models import Note
from ledger.settlement import lookups
from refunds.cases import intake
from refunds.cases.inputs import NewMessage
from refunds.compliance.privacy.erasing import ERASED, erase_conversations, erase_customer
from refunds.console.queue import listing
from refunds.notices import endpoints, tasks
from refunds.notices.alert_message import lines_for
from refunds.teamwork import saved_replies
from refunds.teamwork.models import Handling
from tests.refunds.console import mishaps
from tests.refunds.console.conversations import agent_proposes, handed_over, open_case
from tests.refunds.console.review_scenes import Form, approve_form, cracked_lamp, customer, review_path
from tests.support.console import text_of
from tests.support.money_scenes import together
from tests.support.world import SET_UP, SHOP_SYSTEM


@pytest.fixture
def staff(world, client_for):
    return client_for(world.staff)


def queue(client, query=""):
    return [row.group for row in client.get(f"/{query}").context["listing"].page.rows]


def inbox(client, query=""):
    return [row.id for row in client.get(f"/inbox/{query}").context["page"].rows]


def header(client):
    counts = client.get("/counts/").wsgi_request.navigation.counts
    return counts["queue"], counts["inbox"]


def snooze_form(client, path):
    return {"snooze-period": "1h", "snooze-seen": client.get(path).context["team"].subject.changes}


def snooze(client, path):
    assert "Snoozed until" in text_of(client.post(f"{path}snooze/", snooze_form(client, path), follow=True))


def writes(case):
    intake.add_message(case=case, data=NewMessage(message="Any news?"), actor=SHOP_SYSTEM)


def test_an_owner_follows_edits_and_locks_nothing(world, staff, client_for):
    first, _other = world.propose(world.order(), 5000), world.propose(world.order())
    colleague = client_for(world.staff2)
    staff.post(f"{review_path(first)}assign/", {"assign-owner": world.staff.id})
    edited = world.propose(first.order, 4000, by=world.supervisor, supersedes=first.id)
    assert (queue(staff, "?show=mine"), queue(colleague, "?show=mine")) == ([edited.group], [])
    assert "Yours" in text_of(staff.get("/")) and "With Staff" in text_of(colleague.get("/"))
    approve_form(colleague, edited).send(colleague)
    world.execute(edited)
    assert world.paid(first.order) == [4000]
    finance = client_for(world.finance)
    (change,) = finance.get("/history/", {"kind": "handling"}).context["changes"]
    assert (change.actor, change.reason) == (world.staff.actor, "Taken")
    assert "$40.00" in text_of(finance.get(change.url, follow=True))


def test_of_two_who_take_a_case_at_once_the_second_is_told(world, client_for):
    world.order()
    path = f"/cases/{open_case(world, 'Hello?').id}/assign/"
    people = [(client_for(each), {"assign-owner": each.id}) for each in (world.staff, world.staff2)]
    pages = together(*(lambda each=each: text_of(each[0].post(path, each[1], follow=True)) for each in people))
    assert sorted("has it now" in each for each in pages) == [False, True]
    assert Handling.history.count() == 1


def test_only_someone_who_can_decide_has_a_case(world, staff, client_for):
    world.order()
    case = open_case(world, "Hello?")
    path = f"/cases/{case.id}/"
    assert staff.post(f"{path}assign/", {"assign-owner": world.finance.id}).status_code == 422
    staff.post(f"{path}assign/", {"assign-owner": world.staff2.id})
    assert (inbox(client_for(world.staff2), "?show=mine"), inbox(staff, "?show=mine")) == ([case.id], [])
    membership.enrol(shop=world.shop, user=world.staff2.user, roles=[], actor=SET_UP)
    assert "Nobody has taken this" in text_of(staff.get(path))
    assert "You have this" in text_of(staff.post(f"{path}assign/", {"assign-owner": world.staff.id}, follow=True))


def test_what_is_snoozed_leaves_the_lists_and_the_header_and_comes_back_by_itself(
    world, staff, client_for, time_machine
):
    time_machine.move_to(timezone.now())
    proposal, case = world.propose(world.order()), open_case(world, "Hello?")
    for path in (review_path(proposal), f"/cases/{case.id}/"):
        snooze(staff, path)
        staff.post(f"{path}note/", {"note-text": "Asked the carrier."})
    assert (queue(staff), inbox(staff), header(staff)) == ([], [], (0, 0))
    assert (queue(staff, "?show=snoozed"), inbox(staff, "?show=snoozed")) == ([proposal.group], [case.id])
    time_machine.shift(timedelta(minutes=61))
    staff = client_for(world.staff)
    assert (queue(staff), inbox(staff), header(staff)) == ([proposal.group], [case.id], (1, 1))


def test_a_snooze_ends_at_once_when_the_customer_writes_or_something_changes(world, staff):
    proposal, case = world.propose(world.order(), 5000), open_case(world, "Hello?")
    on_it, on_the_case = review_path(proposal), f"/cases/{case.id}/"
    changes = [
        (on_it, lambda: writes(case)),
        (on_it, lambda: world.refunded(proposal.order, 100)),
        (on_it, lambda: deciding.ask_a_supervisor(proposal_id=proposal.id, member=world.staff2)),
        (on_it, lambda: staff.post(f"{on_it}snooze/", {"wake": "1"})),
        (on_the_case, lambda: writes(case)),
        (on_the_case, lambda: handed_over(world, case)),
    ]
    for path, change in changes:
        snooze(staff, path)
        assert sum(header(staff)) == 1
        change()
        assert header(staff) == (1, 1)


def test_an_unread_message_or_a_bad_time_snoozes_nothing(world, staff):
    world.order()
    case = open_case(world, "Hello?")
    path = f"/cases/{case.id}/"
    form = snooze_form(staff, path)
    for until in ("2001-01-01T09:00", "9999-12-31T23:59", "soon"):
        assert staff.post(f"{path}snooze/", {**form, "snooze-until": until}).status_code in (400, 422)
    writes(case)
    assert "Look again" in text_of(staff.post(f"{path}snooze/", form, follow=True))
    assert inbox(staff) == [case.id]


def test_notes_are_for_colleagues_and_are_erased(world, staff, api):
    order, case = world.order(), open_case(world, "It broke.")
    agent_proposes(world, case, order)
    proposal, path = case.proposals.get(), f"/cases/{case.id}/"
    staff.post(f"{path}note/", {"note-text": "<b>Quillon</b> rang."})
    staff.post(f"{review_path(proposal)}note/", {"note-text": "Quillon paid with 4242 4242 4242 4242."})
    assert "Write the note" in text_of(staff.post(f"{path}note/", {"note-text": " "}))
    for page in (staff.get(path), staff.get(review_path(proposal))):
        assert "&lt;b&gt;Quillon" in page.text and "Quillon paid" in page.text and "4242 4242 4242" not in page.text
    told = api.agent.get(f"/cases/{case.id}")
    assert told.status_code == 200 and "Quillon" not in told.text
    deciding.reject(proposal_id=proposal.id, member=world.staff, reason="No.")
    assert "Quillon paid" in text_of(staff.get(f"/refunds/{proposal.id}/"))
    erase_conversations([case.id])
    assert Note.objects.filter(text__contains="Quillon").count() == 1
    erase_customer(order.customer, actor=world.admin.actor)
    assert staff.post(f"{path}note/", {"note-text": "Quillon again."}).status_code == 409
    assert not Note.objects.exclude(text=ERASED).exists()


def test_a_saved_reply_is_inserted_without_losing_the_typing_or_the_checks(world, staff):
    endpoints.add_endpoint(member=world.admin, url="https://helpdesk.invalid/hook", name="Helpdesk", topics=["case"])
    world.order()
    case, words = open_case(world, "It broke."), {"title": "Photo", "text": "Could you send a photo?"}
    staff.post("/inbox/replies/", words)
    assert "has this title" in text_of(staff.post("/inbox/replies/", {**words, "title": "PHOTO"}))
    saved, page = world.shop.saved_replies.get(), staff.get(f"/cases/{case.id}/")
    opening, _gap, closing = page.context["form"]["text"].value().partition("\n\n\n\n")
    typed = {**Form(page, "reply").fields, "text": f"{opening}\n\nSorry.\n\n{closing}", "saved": saved.id}
    writes(case)
    page = staff.post(f"/cases/{case.id}/saved-reply/", typed)
    text = page.context["form"]["text"].value()
    assert text == f"{opening}\n\nSorry.\n\nCould you send a photo?\n\n{closing}"
    page = staff.post(f"/cases/{case.id}/reply/", {**Form(page, "reply").fields, "text": text})
    assert "has written again" in text_of(page) and not case.remarks.exists()
    staff.post(f"/cases/{case.id}/reply/", {**Form(page, "reply").fields, "text": text})
    assert case.remarks.get().text == text
    saved_replies.remove_reply(member=world.staff2, reply_id=saved.id)
    assert "has been removed" in text_of(staff.post(f"/cases/{case.id}/saved-reply/", typed))


def test_overdue_proposals_come_first_in_any_sort_and_across_pages(world, client_for, time_machine, monkeypatch):
    time_machine.move_to(timezone.now())
    world.set_policy(target_hours=4, parcel_first=True)
    parcel, late = world.propose(world.order(200), reason="returned"), world.propose(world.order(100))
    open_case(world, "Hello?")
    time_machine.shift(timedelta(hours=5))
    deciding.mark_parcel_received(proposal_id=parcel.id, member=world.staff)
    fresh, staff = world.propose(world.order(300)), client_for(world.staff)
    open_case(world, "And another thing.")
    assert queue(staff) == [late.group, parcel.group, fresh.group]
    assert text_of(staff.get("/")).count("Overdue") == text_of(staff.get("/inbox/")).count("Overdue") == 1
    monkeypatch.setattr(listing, "PAGE_SIZE", 1)
    page = staff.get("/?sort=largest").context["listing"].page
    assert ([row.group for row in page.rows], queue(staff, page.next_url)) == ([late.group], [fresh.group])


def test_one_alert_names_what_is_overdue_and_unclaimed_but_nothing_snoozed(world, staff, later):
    world.set_policy(target_hours=2)
    mishaps.hand_off(world)
    late, asleep = world.propose(world.order()), world.propose(world.order(customer=customer("Olu Bello")))
    case, path = open_case(world, "Hello?"), review_path(asleep)
    staff.post(f"{path}snooze/", {**snooze_form(staff, path), "snooze-period": "4h"})

    def alerts_after(**period):
        later(**period)
        tasks.find_overdue()
        return list(world.shop.alerts.filter(topic="overdue"))

    assert not alerts_after(minutes=119)
    alerts = alerts_after(minutes=2)
    lines = lines_for(world.shop, alerts)
    assert [each.text.partition(":")[0] for each in lines] == [
        "Nobody has claimed this hand-off",
        "A decision is overdue",
        "A customer’s answer is overdue",
    ]
    assert str(late.id) in lines[1].url and str(case.id) in lines[2].url
    assert len(alerts_after(minutes=10)) == 3
    assert len(alerts_after(hours=2)) == 4


def test_the_review_shows_the_customers_year_within_15_queries(world, staff):
    world.refunded(world.order(3000), reason="not_received")
    other = world.order(5000)
    world.sandbox.refund_elsewhere(world.payment(other).reference, 1000)
    lookups.read_payment(world.payment(other))
    world.order(7000, placed_at=(timezone.now() - timedelta(days=400)).isoformat())
    world.set_policy(not_received_claims=2, refunded_percent=90, customer_limit_days=30, target_hours=4)
    path = review_path(world.propose(world.order(), reason="not_received"))
    text = text_of(staff.get(path))
    assert "3 orders, 2 with a refund $40.00 refunded or on its way, of $180.00 paid" in text
    assert "$30.00 approved here, $10.00 outside" in text
    assert "“Not received” on 1 other order" in text and "“not received” of 2 orders" in text
    path = review_path(cracked_lamp(world))
    staff.post(f"{path}note/", {"note-text": "Looks fine."})
    snooze(staff, path)
    for each in ("/", path):
        with CaptureQueriesContext(connection) as queries:
            assert staff.get(each).status_code == 200
        assert len(queries) <= 15


@pytest.mark.parametrize(
    "policy", [{"limits": {"USD": {"staff_minor": 15000}}, "customer_limit_days": 30}, {"refunded_percent": 40}]
)
def test_a_bulk_preview_counts_one_customers_orders_against_each_other(world, staff, policy):
    world.set_policy(**policy)
    chosen = [world.propose(world.order(**fields)) for fields in ({}, {}, {"customer": customer("Olu Bello")})]
    preview = staff.get("/queue/approve/", {"proposal": [each.id for each in chosen]})
    assert [row.dossier.proposal for row in preview.context["left_out"]] == [chosen[1]]
    Form(preview, "approve-several").send(staff)
    assert [world.reload(each).status for each in chosen] == ["approved", "awaiting_approval", "approved"]


def test_titles_that_the_database_takes_for_one_are_refused_in_words(world, staff):
    saved_replies.save_reply(member=world.staff, title="Gruß", text="Hallo")
    assert "Another saved reply has this title" in text_of(
        staff.post("/inbox/replies/", {"title": "GRUß", "text": "Hi"})
    )
    # Whether the capital is the same letter depends on the database's locale. Either way, there is no error page.
    assert staff.post("/inbox/replies/", {"title": "GRUẞ", "text": "Hi"}).status_code < 500
