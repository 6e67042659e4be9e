"""What a page costs does not grow with the history, and grows only in step with a large record."""

import re
from html import unescape

from approvals.admin import policies, reassessing
from approvals.models import Flag, Proposal
from ledger.db import sql
from ledger.models import Customer
from refunds.cases.inputs import MAX_MESSAGE_LENGTH, NewCase
from refunds.cases.intake import open_case
from refunds.cases.models import Message
from refunds.console.lists import searching
from tests.support.console import text_of
from tests.support.costs import functions_called, queries_made, rows_read
from tests.support.world import SHOP_SYSTEM


def test_reports_read_each_row_of_history_once(world, client_for):
    proposal, client = world.approved(world.order()), client_for(world.finance)
    columns = ", ".join(f'"{each.column}"' for each in Proposal.history.model._meta.fields if not each.primary_key)
    # As if it had been held and let go many times.
    sql.run(
        f"INSERT INTO approvals_historicalproposal ({columns}) SELECT {columns} "
        "FROM approvals_historicalproposal, generate_series(1, 300) WHERE status = 'approved' AND id = %s",
        [proposal.id],
    )
    sql.run("ANALYZE approvals_historicalproposal")  # Autovacuum may have last seen it empty.

    def view():
        assert {client.get(path).status_code for path in ("/reports/", "/reports/agents/")} == {200}

    assert 300 < rows_read(view, "approvals_historicalproposal") < 320
    assert rows_read(view, "approvals_historicalproposal") < 10


def test_an_order_with_ten_times_the_lines_costs_at_most_ten_times_as_much(world, client_for):
    client = client_for(world.supervisor)

    def costs(count):
        lines = [{"id": f"l{n}", "name": f"Item {n}", "quantity": 1, "total_minor": 100} for n in range(count)]
        order = world.order(100 * count, lines=lines)
        proposal = world.propose(order, lines={line["id"]: 1 for line in lines})
        paths = [f"/proposals/{proposal.id}/", f"/refunds/{proposal.id}/", f"/orders/{order.id}/"]
        assert {client.get(path).status_code for path in paths} == {200}
        return [functions_called(lambda path=path: client.get(path)) for path in paths]

    assert all(large < 10 * small for small, large in zip(costs(100), costs(1000), strict=True))


def test_a_long_case_is_shown_a_page_at_a_time(world, client_for):
    world.order()
    case, _ = open_case(shop=world.shop, data=NewCase(customer_id="c1", message="The first."), actor=SHOP_SYSTEM)
    texts = (f"Number {number}. ".ljust(MAX_MESSAGE_LENGTH, "x") for number in range(2, 201))
    latest = Message.objects.bulk_create(Message(case=case, text=text) for text in texts)[-1]
    client = client_for(world.staff)

    first = client.get(f"/cases/{case.id}/")
    assert len(first.content) < 1_100_000
    assert re.findall(r"Number (\d+)", text_of(first)) == [str(number) for number in range(181, 201)]

    Message.objects.create(case=case, text="One more thing.")
    link = re.search(r'href="([^"]+)">Earlier messages', first.content.decode())[1]
    earlier = client.get(unescape(link))
    assert "Number 180." in text_of(earlier)
    # Whoever acts from here has not read the new message.
    assert earlier.context["seen"] == first.context["seen"] == latest.id


def test_saving_the_policy_takes_the_same_queries_however_many_wait(world, monkeypatch):
    monkeypatch.setattr(reassessing, "BATCH", 5)

    def save(staff_minor):
        limits = {"USD": {"staff_minor": staff_minor}}
        return queries_made(lambda: policies.set_policy(member=world.admin, limits=limits, customer_limit_days=30))

    def flagged():
        return Proposal.objects.filter(flags__contains=[Flag.SUPERVISOR]).count()

    world.propose(world.order())
    save(100_000)
    with_one = save(50)
    save(100_000)
    for _ in range(7):
        world.propose(world.order())
    assert (save(50), flagged()) == (with_one, 5)
    assert queries_made(reassessing.follow_policies) < 30
    assert flagged() == 8
    assert rows_read(reassessing.follow_policies, "approvals_proposal") == 0


def test_a_search_for_a_common_name_reads_only_some_who_bear_it(world):
    names = [*(f"Given{number} Smith" for number in range(3000)), "Smith"]
    Customer.objects.bulk_create(Customer(shop=world.shop, name=name) for name in names)
    sql.run("ANALYZE ledger_customer")
    assert searching.find(world.shop, "smith").customers[0].name == "Smith"
    assert rows_read(lambda: searching.find(world.shop, "smith"), "ledger_customer") < 500
