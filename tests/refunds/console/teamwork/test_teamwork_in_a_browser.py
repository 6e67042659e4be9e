from datetime import timedelta

import time_machine
from django.utils import timezone
from playwright.sync_api import expect

from refunds.notices import endpoints
from refunds.teamwork import handling, saved_replies
from tests.refunds.console.conversations import open_case
from tests.refunds.console.review_scenes import review_path
from tests.support.console import check_page


def test_a_proposal_is_taken_noted_and_snoozed(world, page_for):
    world.refunded(world.order(3000), reason="not_received")
    world.set_policy(target_hours=4, not_received_claims=2)
    theirs = world.propose(world.order(4200))
    handling.assign(subject=theirs, member=world.supervisor, owner_id=world.staff2.id, seen_owner_id=None)
    with time_machine.travel(timezone.now() - timedelta(hours=5)):
        late = world.propose(world.order(), reason="not_received")
    page = page_for(world.supervisor, review_path(late))
    page.keyboard.press("t")
    expect(page.get_by_text("You have this.")).to_be_visible()
    page.locator("summary", has_text="Add a note").click()
    page.get_by_label("Internal note").fill("Asked the carrier for the signature.")
    page.get_by_role("button", name="Add the note").click()
    expect(page.get_by_text("The note is added.")).to_be_visible()
    page.locator("summary", has_text="Snooze").click()
    check_page(page, "team-review")
    page.get_by_label("Or until").fill("2001-01-01T09:00")
    page.get_by_role("button", name="Snooze").click()
    expect(page.get_by_text("There is a problem")).to_be_visible()
    check_page(page, "team-again")
    page.get_by_label("Or until", exact=False).fill("")
    page.get_by_role("button", name="Snooze").click()
    page.get_by_role("link", name="Snoozed").click()
    page.get_by_role("link", name="$100.00").click()
    page.get_by_role("button", name="Bring it back").click()
    expect(page.get_by_text("It is no longer snoozed.")).to_be_visible()
    page.goto("/")
    check_page(page, "team-queue")
    page.goto(f"/refunds/{late.id}/")
    check_page(page, "team-refund")
    check_page(page_for(world.admin, "/settings/policy/"), "team-policy")


def test_a_case_is_assigned_and_answered_with_a_saved_reply_without_scripts(world, page_for):
    endpoints.add_endpoint(member=world.admin, url="https://helpdesk.invalid/hook", name="Helpdesk", topics=["case"])
    world.set_policy(target_hours=4)
    world.order()
    with time_machine.travel(timezone.now() - timedelta(hours=5)):
        case = open_case(world, "The lamp arrived cracked.")
    saved_replies.save_reply(member=world.staff, title="Ask for a photo", text="Could you send us a photo?")
    plain = page_for(world.staff, f"/cases/{case.id}/", java_script_enabled=False)
    plain.locator("summary", has_text="Assign").click()
    plain.get_by_label("Assign to").select_option(label="Staff2")
    plain.get_by_role("button", name="Assign").click()
    expect(plain.get_by_text("Staff2 has this.")).to_be_visible()

    page = page_for(world.staff, "/inbox/")
    check_page(page, "team-inbox")
    page.get_by_role("link", name="Saved replies").click()
    check_page(page, "team-replies")
    page.goto(f"/cases/{case.id}/")
    page.locator("summary", has_text="Assign").click()
    check_page(page, "team-case")

    plain.get_by_role("button", name="Insert").click()
    plain.wait_for_url("**/saved-reply/*")
    plain.get_by_role("button", name="Send the reply").click()
    expect(plain.get_by_text("Your reply is on its way.")).to_be_visible()
    assert "Could you send us a photo?" in case.remarks.get().text
