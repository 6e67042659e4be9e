import re

import pytest
from playwright.sync_api import expect

from approvals.decisions import deciding
from approvals.models import Proposal
from tests.refunds.console import mishaps
from tests.refunds.console.conversations import agent_proposes, handed_over, open_case
from tests.support.console import OVERFLOW, check_page
from tests.support.money_scenes import card, gift_card, line, parcel

HOSTILE = "<img src=x onerror=alert(1)>{{ 7|add:7 }}" + "W" * 55


def furnished_order(world):
    lines = [line("a", 8000, 2, name="Desk lamp", sku="LMP-2", tax_minor=1280), line("b", 1500, name="Linen shade")]
    payments = [card("pi_3Nq8LkJx2eZvKYlo", 7000, label="Visa ···4242"), gift_card(3000, label="Gift card")]
    return world.order(lines=lines, shipping_minor=500, payments=payments, returns=[parcel("RT-1")], status="delivered")


def search(page, text):
    box = page.get_by_role("searchbox", name="Search", exact=True)
    box.fill(text)
    box.press("Enter")


def test_typed_amounts_are_read_exactly_or_refused(world, page_for):
    order = world.order(300000, "EUR")
    page, approver = page_for(world.staff), page_for(world.supervisor)

    def type_amount(typed):
        page.goto(f"/orders/{order.id}/refund/")
        page.get_by_label("An amount").check()
        page.get_by_label("Reason", exact=True).select_option("goodwill")
        page.get_by_label("Amount", exact=True).fill(typed)

    for typed, shown in [("6,95", "€6.95"), ("79,00", "€79.00"), ("2.614,50", "€2,614.50")]:
        type_amount(typed)
        expect(page.locator("#total-amount")).to_have_text(shown)
        page.get_by_role("button", name="Propose refund").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(shown)
        approver.goto(page.get_by_role("link", name="Review", exact=True).get_attribute("href"))
        expect(approver.locator("main")).to_contain_text(f"Approve {shown} refund")

    type_amount("2.614")
    expect(page.locator("#total")).to_contain_text("could be read in two ways")
    page.get_by_role("button", name="Propose refund").click()
    expect(page.locator(".error-summary")).to_be_focused()
    expect(page.get_by_label("Amount", exact=True)).to_have_value("2.614")
    check_page(page, "refund-form-refused")
    assert sorted(Proposal.objects.values_list("amount_minor", flat=True)) == [695, 7900, 261450]


def test_polls_leave_the_edit_form_alone(world, page_for):
    proposal, note = world.propose(world.order(), 3000), "Agreed on the phone: she keeps the lamp."
    page = page_for(world.staff)
    page.clock.install()
    page.goto(f"/proposals/{proposal.id}/edit/")
    page.get_by_label("Amount", exact=True).fill("12.50")
    page.get_by_label("Note for the approver").press_sequentially(note)
    newcomer = world.propose(world.order())
    for _ in range(3):
        with page.expect_response("**/counts/") as poll:
            page.clock.fast_forward(10_000)
        poll.value.finished()

    expect(page.locator("#count-queue")).to_have_text("2")
    expect(page.locator("#total-amount")).to_have_text("$12.50")
    expect(page.get_by_label("Amount", exact=True)).to_have_value("12.50")
    expect(page.get_by_label("Note for the approver")).to_be_focused()
    page.get_by_role("button", name="Save changes").click()
    expect(page.get_by_text("saved as a new version")).to_be_visible()
    edited = Proposal.objects.get(supersedes=proposal)
    assert (edited.amount_minor, edited.justification.text) == (1250, note)
    assert world.reload(newcomer).status == "awaiting_approval"


def test_the_refund_page_follows_the_money_without_taking_focus(world, page_for):
    proposal = world.approved(world.order(), 2500)
    world.arm(proposal.order, "reset_after_commit")
    page = page_for(world.staff)
    page.clock.install()
    page.goto(f"/refunds/{proposal.id}/")
    check_page(page, "refund-approved")

    box = page.get_by_role("searchbox")
    box.fill("half a nam")
    world.execute(proposal)
    expect(page.locator("#answer")).to_contain_text("It may have been paid")
    expect(box).to_be_focused()
    expect(box).to_have_value("half a nam")
    check_page(page, "refund-unknown")

    page.locator("#copy-customer-text").focus()
    mishaps.look(world, proposal.order)
    world.run_due_work()
    page.clock.fast_forward(5000)
    expect(page.locator("#receipt")).to_contain_text("The mail server accepted it")
    expect(page.locator("#region-headline")).to_have_text("Yes. $25.00 was refunded")
    expect(page.locator("#copy-customer-text")).to_be_focused()
    expect(page.locator("#refund-poll")).to_have_count(0)
    check_page(page, "refund-paid")
    assert world.paid(proposal.order) == [2500]


def test_staff_find_an_order_and_refund_it_without_javascript(world, page_for):
    order = furnished_order(world)
    page = page_for(world.staff, "/", java_script_enabled=False)
    search(page, "tara")
    page.get_by_role("link", name="Tara Singh").click()
    page.get_by_role("link", name=f"New refund on order {order.number}").click()
    page.get_by_label("Quantity of Desk lamp").fill("1")
    page.get_by_label("Shipping", exact=True).check()
    page.get_by_role("button", name="Update total").click()
    expect(page.locator("#total-amount")).to_have_text("$45.00")
    expect(page.locator("#total")).to_contain_text("Someone else will have to approve this")
    page.get_by_label("Reason", exact=True).select_option("damaged")
    page.get_by_role("button", name="Propose refund").click()
    expect(page.locator("#answer")).to_contain_text("waiting for approval")

    proposal = Proposal.objects.get()
    world.approve(proposal, by=world.staff2)
    world.execute(proposal)
    page.reload()
    expect(page.locator("#answer")).to_contain_text("Yes. $45.00 was refunded")
    assert world.paid(order) == [4500]


def test_finance_finds_and_reads_but_is_offered_no_refund(world, page_for):
    order = furnished_order(world)
    paid = world.refunded(order, lines={"b": 1})
    world.propose(order, 500, reason="goodwill")
    world.run_due_work()
    page = page_for(world.finance, "/refunds/")
    actions = page.locator("main :is(a, button)").filter(
        has_text=re.compile("New refund|Refund (all|this)|Edit|Withdraw|Resend")
    )
    check_page(page, "refunds")
    page.get_by_role("link", name="$5.00").click()
    expect(page.locator("#answer")).to_contain_text("waiting for approval")
    expect(actions).to_have_count(0)

    search(page, paid.operation_or_none.reference)
    expect(page.locator("#timeline")).to_contain_text("Approved $15.00")
    expect(actions).to_have_count(0)
    for name in (f"Order {order.number}", "Tara Singh"):
        page.get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(name)
        expect(actions).to_have_count(0)


@pytest.mark.lengthy
def test_empty_pages_are_accessible(world, page_for):
    page = page_for(world.staff)
    for name in ("refunds", "orders", "inbox", "search"):
        page.goto(f"/{name}/")
        check_page(page, f"{name}-empty")


@pytest.mark.lengthy
def test_busy_pages_are_accessible(world, page_for):
    order = furnished_order(world)
    photo = {"url": "https://help.example/photo.jpg", "name": "cracked-base.jpg"}
    case = open_case(world, "The lamp and its shade\narrived cracked.", attachments=[photo], ticket_url=photo["url"])
    for ref in "abz":
        agent_proposes(world, case, order, ref)
    handed_over(world, case)
    open_case(world, "Where is my parcel?")
    disputed = mishaps.overpaid(world)
    failed = mishaps.faulty(world, "declined")
    split = world.try_proposing(world.order(payments=[card("pi_2", 6000, label="Visa"), gift_card(3000)]), 9000).legs
    world.approve(split[0])
    for leg in split:
        world.execute(leg)
    world.set_policy(return_window_days=30, limits={"USD": {"staff_minor": 9000}})
    page = page_for(world.staff)
    for name, path in {
        "orders": "/orders/",
        "order": f"/orders/{order.id}/",
        "order-disputed": f"/orders/{disputed.id}/",
        "customer": f"/customers/{order.customer_id}/",
        "search": "/search/?q=tar",
        "inbox": "/inbox/",
        "case": f"/cases/{case.id}/",
        "refund-form": f"/orders/{order.id}/refund/?everything=1",
        "refund-failed": f"/refunds/{failed.id}/",
        "refund-split": f"/refunds/{split[0].id}/",
        "refund-report": f"/refunds/{split[0].id}/report/wrong/",
    }.items():
        assert page.goto(path).ok
        check_page(page, name)


def test_hostile_text_stays_text_and_fits(world, page_for):
    order = world.order(
        number=HOSTILE,
        customer={"id": "c1", "name": HOSTILE},
        lines=[line("a", 10000, name=HOSTILE, sku=HOSTILE)],
        payments=[card("pi_1", 10000, label=HOSTILE)],
        returns=[parcel(HOSTILE)],
    )
    case = open_case(world, HOSTILE, attachments=[{"url": "https://help.example/a", "name": HOSTILE}])
    agent_proposes(world, case, order, justification=HOSTILE)
    proposal = Proposal.objects.get()
    deciding.reject(proposal_id=proposal.id, member=world.staff, reason=HOSTILE)
    page = page_for(world.staff, viewport={"width": 375, "height": 800})
    for path in [
        *("/orders/", "/refunds/", "/inbox/?all=1", "/search/?q=onerror", f"/customers/{order.customer_id}/"),
        *(f"/orders/{order.id}/", f"/orders/{order.id}/refund/?everything=1", f"/cases/{case.id}/"),
        f"/refunds/{proposal.id}/",
    ]:
        page.goto(path)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        expect(page.locator("main img")).to_have_count(0)
        assert page.evaluate(OVERFLOW) <= 0, path
    check_page(page, "refund-rejected")
