from playwright.sync_api import expect

from approvals.models import WAITING
from tests.refunds.console.proposing.test_refund_form import as_shown, edit
from tests.support.adjustments import mugs, off
from tests.support.console import check_page, text_of


def test_an_edit_keeps_the_adjustment_and_the_agents_retry_finds_it(world, client_for):
    order, client = mugs(world), client_for(world.staff)
    proposal = world.propose(order, **off("11.00"))
    form = client.get(edit(proposal))
    assert "only $66.00 was paid" in text_of(client.post(edit(proposal), as_shown(form, amount="66.01")))
    client.post(edit(proposal), as_shown(form, amount="5.50"))

    edited = order.proposals.get(status__in=WAITING)
    adjustment = edited.goods.adjustment
    assert (adjustment.line, adjustment.amount_minor, adjustment.tax_minor) == ("a", 550, 50)
    assert world.propose(order, **off("11.00")) == edited
    world.approve(edited)
    world.execute(edited)
    world.refunded(order, lines={"a": 3})
    assert world.paid(order) == [550, 6050]


def test_moving_it_to_another_item_needs_someone_else_to_approve(world, client_for):
    order, client = mugs(world), client_for(world.staff)
    proposal = world.propose(order, **off("11.00"))
    client.post(edit(proposal), as_shown(client.get(edit(proposal)), amount="5", adjusted_line="b"))
    assert order.proposals.get(status__in=WAITING).writers == [world.staff.user_id]


def test_staff_propose_one_and_the_pages_say_what_it_is(world, page_for):
    order = mugs(world)
    page = page_for(world.staff, f"/orders/{order.id}/refund/")
    page.get_by_label("An amount").check()
    page.get_by_label("Reason", exact=True).select_option("late_delivery")
    page.get_by_label("As a price adjustment on").select_option("a")
    page.get_by_label("Amount", exact=True).fill("11")
    expect(page.locator("#total")).to_contain_text("Price adjustment on Mug, including $1.00 tax")
    check_page(page, "adjustment-form")
    page.get_by_role("button", name="Propose refund").click()
    expect(page.locator(".breakdown")).to_contain_text("Price adjustment on Mug")
    check_page(page, "adjustment-refund")

    adjustment = order.proposals.get()
    page.goto(f"/proposals/{adjustment.id}/")
    expect(page.locator(".review-sum")).to_contain_text("Price adjustment on Mug $66.00 paid for 3")
    check_page(page, "adjustment-review")
    world.approve(adjustment, by=world.staff2)
    world.execute(adjustment)
    later = world.propose(order)
    for path, table in ((f"/refunds/{later.id}/", ".breakdown"), (f"/proposals/{later.id}/", ".review-sum")):
        page.goto(path)
        expect(page.locator(table)).to_contain_text("$22.00")
        expect(page.locator(table)).to_contain_text("Earlier price adjustments−$3.67")
    check_page(page, "adjusted-unit-review")
