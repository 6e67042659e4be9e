"""What happens around the main paths: Back, a refused form, a dropped connection, a phone."""

from playwright.sync_api import expect

from tests.refunds.console import mishaps
from tests.refunds.console.conversations import open_case
from tests.refunds.console.review_scenes import review_path
from tests.support.console import NARROW, check_page
from tests.support.money_scenes import line

SMALL_TARGETS = """() => [...document.querySelectorAll(".button, .sections a, .tabs a, select, .menu > summary")]
    .filter((each) => each.checkVisibility() && each.offsetHeight < 44).map((each) => each.outerHTML)"""


def test_the_queue_refreshes_under_a_focused_tick_box_with_the_header_in_step(world, page_for):
    first = world.propose(world.order())
    page = page_for(world.staff)
    page.route("**/counts/", lambda route: route.fulfill(status=204))
    page.goto("/")
    page.locator(f"#pick-{first.id}").focus()
    world.propose(world.order())
    expect(page.locator(".queue > li")).to_have_count(2)
    expect(page.locator("#count-queue")).to_have_text("2")
    expect(page.locator(f"#pick-{first.id}")).to_be_focused()
    page.set_viewport_size(NARROW)
    assert page.evaluate(SMALL_TARGETS) == []
    check_page(page, "queue-with-targets")


def test_a_dropped_connection_covers_no_button_and_a_refused_reason_is_sent_by_the_same_keys(world, page_for):
    proposal = world.propose(world.order())
    page = page_for(world.staff, review_path(proposal))
    page.route("**/approve/", lambda route: route.abort())
    page.locator("#approve button").click()
    notice = page.locator("#notice")
    expect(notice).to_be_visible()
    assert notice.bounding_box()["y"] + notice.bounding_box()["height"] < page.locator("#approve").bounding_box()["y"]
    page.problems.clear()  # The request that was dropped on purpose.
    check_page(page, "dropped-connection")
    notice.get_by_role("button", name="Dismiss").click()
    expect(notice).to_be_hidden()

    page.keyboard.press("r")
    page.locator("#reject_words").fill(" ")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".error-summary")).to_contain_text("Give a reason")
    page.locator("#reject_words").fill("Already replaced")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Rejected $100.00").first).to_be_visible()


def test_the_notice_repeats_the_desks_own_word_on_an_outage_and_not_a_proxys(world, page_for):
    page = page_for(world.staff, review_path(world.propose(world.order())))
    answer = {"status": 503, "content_type": "text/plain", "body": "no healthy upstream"}
    page.route("**/approve/", lambda route: route.fulfill(**answer))
    page.locator("#approve button").click()
    expect(page.locator("#notice")).to_contain_text("The desk could not answer")
    answer.update(body="The desk stopped after 15 seconds.", headers={"Retry-After": "5"})
    page.locator("#approve button").click()
    expect(page.locator("#notice")).to_contain_text("The desk stopped after 15 seconds.")


def test_the_total_follows_what_the_back_button_restores(world, page_for):
    order = world.order(lines=[line("a", 10000, 4)])
    page = page_for(world.staff, f"/orders/{order.id}/refund/")
    page.locator("#refund-form input[type=number]").first.fill("2")
    page.get_by_label("Reason", exact=True).select_option("damaged")
    expect(page.locator("#total-amount")).to_have_text("$50.00")
    page.get_by_role("link", name="Orders", exact=True).click()
    page.wait_for_url("**/orders/")
    page.go_back()
    expect(page.locator("#total-amount")).to_have_text("$50.00")


def test_the_trial_a_hand_off_a_bulk_preview_and_a_search_are_accessible(world, page_for):
    page = page_for(world.admin, "/settings/")
    page.get_by_role("link", name="Make a trial order").click()
    check_page(page, "trial")
    world.set_policy(limits={"USD": {"staff_minor": 20000}})
    order = world.order(27000, lines=[line("a", 15000), line("b", 12000)])
    chosen = "&".join(f"proposal={world.propose(order, lines={ref: 1}).id}" for ref in "ab")
    by_hand = mishaps.manual_order(world, lines=[line("a", 20000, 2, tax_minor=2000)])
    open_case(world, "Where is my refund?", external_id=order.number)
    page = page_for(world.staff)
    for name, path in [
        ("bulk-preview-with-items", f"/queue/approve/?{chosen}"),
        ("search-with-a-case", f"/search/?q={order.number}"),
        ("hand-off-with-items", f"/hand-offs/{mishaps.claimed(world, None, by_hand).id}/"),
    ]:
        page.goto(path)
        check_page(page, name)
