"""A reviewer's day in a real browser, judged by the sandbox's books."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
import requests
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from approvals.admin import controls
from approvals.models import Approval
from refunds.operating.tasks import sweep
from tests.refunds.console.review_scenes import cracked_lamp, customer, hostile, review_path, split_payment
from tests.support.console import allow_typed_password, check_page
from tests.support.money_scenes import two_returns
from tests.support.waiting import wait_for
from tests.support.world import PASSWORD


def sign_in(page, member):
    page.get_by_label("Email").fill(member.user.email)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")


def approve_button(page):
    return page.locator("#approve button")


def expect_review_of(page, amount):
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"Refund {amount}")


def with_own_clock(page_for, member, path):
    """A page whose timers move only when the test says so."""
    page = page_for(member)
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.goto(path)
    return page


def let_a_poll_pass(page, path):
    with page.expect_request_finished(lambda request: path in request.url):
        page.clock.run_for(5000)


def test_sign_in_review_approve_and_see_the_receipt(world, page_for, worker):
    proposal = cracked_lamp(world)
    allow_typed_password(world.staff)
    page = page_for(None, "/")
    sign_in(page, world.staff)
    page.get_by_role("link", name="Amara Okafor").click()
    page.get_by_role("button", name="Approve $39.00 refund").click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    page.get_by_role("link", name="Open the refund").click()
    wait_for(lambda: world.paid(proposal.order))
    (refund,) = world.sandbox.refunds()
    expect(page.locator("main")).to_contain_text(refund.id)
    sweep()  # As the scheduler would, which this test does without.
    expect(page.locator("#receipt")).to_contain_text("The mail server accepted it.")
    expect(page.locator("#receipt")).to_contain_text("amara@example.com")
    assert world.paid(proposal.order) == [3900]
    assert not page.problems


def test_the_keyboard_alone_works_through_the_queue_with_no_page_load(world, page_for):
    proposals = [world.propose(world.order(paid)) for paid in (1000, 2000, 3000)]
    page = page_for(world.staff, "/")
    page.evaluate("window.neverReloaded = true")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()
    page.keyboard.press("Escape")
    for key, amount in [("j", "$10.00"), ("j", "$20.00"), ("k", "$10.00")]:
        page.keyboard.press(key)
        expect_review_of(page, amount)
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect_review_of(page, "$20.00")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    expect(page).to_have_url(review_path(proposals[1]))
    expect(page.locator("#count-queue")).to_have_text("2")
    page.keyboard.press("r")
    page.keyboard.type("Already replaced")
    page.keyboard.press("Control+Enter")
    expect_review_of(page, "$30.00")
    assert [world.reload(each).status for each in proposals] == ["approved", "rejected", "awaiting_approval"]
    assert world.reload(proposals[1]).note.text == "Already replaced"
    assert page.evaluate("window.neverReloaded") and not page.problems


def test_held_keys_drumming_and_double_clicks_never_approve_the_next_one(world, page_for):
    first, second, third = (world.propose(world.order(paid)) for paid in (1000, 2000, 3000))
    page = with_own_clock(page_for, world.staff, review_path(first))
    page.keyboard.press("a")
    page.keyboard.down("Enter")
    expect_review_of(page, "$20.00")
    for _ in range(8):
        page.keyboard.press("a")
        page.keyboard.down("Enter")
        approve_button(page).click(force=True)
        page.clock.run_for(300)
    page.clock.run_for(1000)
    # The pause is over, and Enter is still held down.
    page.keyboard.press("a")
    page.keyboard.down("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("$20.00")
    page.keyboard.up("Enter")
    page.keyboard.press("Escape")
    approve_button(page).dispatch_event("click", {"detail": 2})
    page.keyboard.press("j")
    expect_review_of(page, "$30.00")
    assert [each.proposal for each in Approval.objects.all()] == [first]
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect_review_of(page, "$20.00")
    assert [world.reload(each).status for each in (second, third)] == ["awaiting_approval", "approved"]


def test_going_back_from_the_confirmation_cancels(world, page_for):
    cracked_lamp(world)
    page = page_for(world.staff, "/")
    page.keyboard.press("j")
    expect_review_of(page, "$39.00")
    confirmation = page.get_by_role("dialog", name="Approve this refund?")
    for cancel in (lambda: page.keyboard.press("Escape"), confirmation.get_by_text("Go back").click, page.go_back):
        page.keyboard.press("a")
        expect(confirmation).to_contain_text(re.compile(r"\$39\.00.*Amara Okafor.*Visa ···4242.*Damaged", re.S))
        cancel()
        expect(confirmation).to_be_hidden()
    expect(page.get_by_role("heading", level=1)).to_have_text("Queue")
    page.go_forward()
    expect_review_of(page, "$39.00")
    assert not Approval.objects.exists()


def test_shortcuts_can_be_turned_off(world, page_for):
    page = page_for(world.staff, review_path(world.propose(world.order())))
    page.keyboard.press("?")
    page.get_by_label("Use single-key shortcuts").uncheck()
    page.reload()
    page.keyboard.press("a")
    assert not page.locator("dialog[open]").count()


def test_two_people_on_one_proposal(world, page_for):
    proposal = world.propose(world.order(2500))
    first = page_for(world.staff, review_path(proposal))
    second = with_own_clock(page_for, world.staff2, review_path(proposal))
    let_a_poll_pass(second, "/pulse/")
    expect(second.get_by_text("Staff has this open too.")).to_be_visible()
    approve_button(first).click()
    expect(first.get_by_text("Nothing is waiting")).to_be_visible()
    let_a_poll_pass(second, "/pulse/")
    expect(second.get_by_text("has been approved since you opened it")).to_be_visible()
    approve_button(second).click()
    expect(second.get_by_text("This refund is already approved.")).to_be_focused()
    second.clock.resume()
    check_page(second, "review-already-approved")
    world.execute(proposal)
    assert (Approval.objects.count(), world.paid(proposal.order)) == (1, [2500])


def test_two_posts_at_once_with_scripts_off_pay_once(world, page_for, web):
    order = world.order(4000, "GBP")
    proposal = world.propose(order, 392)
    page = page_for(world.staff, review_path(proposal), java_script_enabled=False)
    action = web + page.locator("#approve").get_attribute("action")
    fields = {each.get_attribute("name"): each.input_value() for each in page.locator("#approve input").all()}
    cookies, barrier = {each["name"]: each["value"] for each in page.context.cookies()}, Barrier(2)

    def post(_number):
        barrier.wait(30)
        return requests.post(action, fields, cookies=cookies, allow_redirects=False, timeout=60)

    with ThreadPoolExecutor(2) as pool:
        answers = {(each.status_code, each.headers.get("Location")) for each in pool.map(post, range(2))}
    assert answers == {(302, review_path(proposal))}
    approve_button(page).click()
    page.wait_for_url(f"**/refunds/{proposal.id}/")
    world.execute(proposal)
    assert (Approval.objects.count(), world.paid(order), world.payment(order).refundable_minor) == (1, [392], 3608)


def test_an_expired_session_gets_a_whole_sign_in_page_and_no_replay(world, page_for):
    proposal = world.propose(world.order(2500))
    allow_typed_password(world.staff)
    page = with_own_clock(page_for, world.staff, review_path(proposal))
    Session.objects.all().delete()
    let_a_poll_pass(page, "/pulse/")
    expect(page.get_by_text("You have been signed out")).to_be_visible()
    approve_button(page).dispatch_event("click")
    page.wait_for_url("**/accounts/login/**")
    expect(page.locator("#workspace")).to_have_count(0)
    sign_in(page, world.staff)
    expect_review_of(page, "$25.00")
    assert not Approval.objects.exists()


def test_back_after_signing_out_shows_nothing_and_the_browser_keeps_nothing(world, page_for):
    world.propose(world.order())
    page = page_for(world.staff, "/")
    page.keyboard.press("j")
    expect(page.get_by_text("tara@example.com")).to_be_visible()
    page.keyboard.press("q")
    expect(page.get_by_role("heading", level=1)).to_have_text("Queue")
    page.locator(".menu summary").click()
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/accounts/login/")
    for _ in range(2):
        with page.expect_navigation(url="**/accounts/login/?next=*"):
            page.evaluate("history.back()")
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
    assert "tara" not in page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])").lower()
    assert page.evaluate("htmx.config.historyCacheSize") == 0


def test_polls_never_replace_what_is_being_typed_or_ticked(world, page_for):
    proposal, reason = world.propose(world.order(1250)), "The photo shows another lamp, not ours.."
    page = with_own_clock(page_for, world.staff, review_path(proposal))
    page.keyboard.press("r")
    page.keyboard.type(reason)
    newcomer = world.propose(world.order(9900))
    for _ in range(3):
        let_a_poll_pass(page, "/pulse/")
    expect(page.locator(f"#row-{newcomer.id}")).to_be_attached()
    expect(page.locator("#reject_words")).to_have_value(reason)
    expect(page.locator("#reject_words")).to_be_focused()
    assert str(proposal.id) in page.locator("#approve").get_attribute("action")

    page.goto("/")
    page.locator(f"#pick-{proposal.id}").check()
    page.get_by_role("heading", level=1).click()
    for _ in range(2):
        let_a_poll_pass(page, "/queue/rows/")
    expect(page.locator(f"#pick-{proposal.id}")).to_be_checked()


def test_terms_changed_behind_an_open_page_are_never_approved_from_it(world, page_for):
    order = world.order(30000)
    old = world.propose(order, 2500)
    page = page_for(world.staff, review_path(old))
    new = world.propose(order, 25000, supersedes=old.id)
    approve_button(page).click()
    expect(page.get_by_text("Nothing was approved.")).to_be_visible()
    page.get_by_role("link", name="Open the new version, for $250.00").click()
    expect(page.get_by_text("replaces an earlier version, which was for $25.00")).to_be_visible()
    world.execute(new)
    assert not Approval.objects.exists() and world.sent(order) == []


def test_a_dropped_connection_links_to_the_record_and_claims_no_failure(world, page_for):
    proposal = world.propose(world.order())
    page = page_for(world.staff, review_path(proposal))

    def lose_the_answer(route):
        route.fetch(max_redirects=0)
        route.abort()

    page.route("**/approve/", lose_the_answer)
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    notice = page.locator("#notice")
    expect(notice).to_contain_text("may still have arrived")
    assert "fail" not in notice.inner_text() and world.reload(proposal).status == "approved"
    notice.get_by_role("link").click()
    expect(page).to_have_url(f"/refunds/{proposal.id}/")


@pytest.mark.lengthy
def test_every_state_of_the_queue_and_review_is_accessible(world, page_for):
    page = page_for(world.supervisor, "/")
    check_page(page, "queue-empty")
    world.set_policy(return_window_days=30, parcel_first=True, limits={"USD": {"staff_minor": 15000}, "JPY": {}})
    world.refunded(world.order(1899, customer=customer("Amara Okafor")))
    lamp, legs = cracked_lamp(world), split_payment(world)
    repeated = two_returns(world, customer=customer("Kenji Sato"), paid=9000, currency="JPY")
    world.sandbox.refund_elsewhere(world.payment(repeated).reference, 4500, currency="JPY")
    repeat = world.propose(repeated)
    world.propose(world.order(21210, customer=customer("Priya Nair")), reason="not_received")
    parcel = world.propose(world.order(6400, customer=customer("Mateo Ruiz")), reason="returned")
    world.propose(world.order(customer=customer("Ida Berg")), 1500, reason="goodwill")

    page.reload()
    page.get_by_role("button", name="Select all without flags").click()
    check_page(page, "queue")
    page.get_by_role("button", name="Preview and approve selected").click()
    page.get_by_role("button", name="Approve 2 refunds").wait_for()
    check_page(page, "bulk-preview")
    bulk = page.url

    page.goto(review_path(lamp))
    page.get_by_text("2 tool calls").click()
    check_page(page, "review")
    for key, name in [("a", "confirmation"), ("r", "reject"), ("?", "shortcuts")]:
        page.keyboard.press(key)
        check_page(page, f"review-{name}")
        page.keyboard.press("Escape")
    page.keyboard.press("r")
    page.keyboard.type(" ")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".error-summary")).to_be_focused()
    check_page(page, "reject-error")

    controls.turn_off(member=world.supervisor, reason="Checking a report")
    for name, proposal in [("linked", legs[0]), ("repeat", repeat), ("parcel", parcel), ("hostile", hostile(world))]:
        page.goto(review_path(proposal))
        check_page(page, f"review-{name}")
    page.goto(bulk)
    world.approve(lamp)
    page.get_by_role("button", name="Approve 2 refunds").click()
    page.get_by_text("Approved 1 of 2 refunds").wait_for()
    check_page(page, "bulk-results")
    page.goto("/?sort=newest")
    check_page(page, "queue-hostile")
