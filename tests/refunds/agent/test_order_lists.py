import json
from datetime import UTC, datetime

from ledger.models import Order
from refunds.agent.harness import call_tool
from refunds.agent.presenters.orders import show_briefs
from refunds.cases.inbox import inbox
from tests.support.adjustments import send_back

GOODS = ["Stoneware Mug (blue)", "Linen Table Runner", "Cast Iron Skillet 26 cm"]


def lines(count):
    return [
        {"id": f"{n}", "name": name, "quantity": 1, "total_minor": 10000 // count}
        for n, name in enumerate(GOODS[:count])
    ]


def call(api, case, name, **arguments):
    return call_tool(agent=api.agent.caller, name=name, arguments={"case_id": case, **arguments}).body


def size(body):
    return len(json.dumps(body, ensure_ascii=False, separators=(",", ":")))


def test_forty_orders_come_in_brief_and_can_be_narrowed(api, world):
    for number in range(1, 41):
        placed_at = datetime(2025, 1 + number // 29, 1 + number % 28, 12, tzinfo=UTC)
        world.order(number=f"{1000 + number}", placed_at=placed_at, lines=lines(2 if number == 7 else 1))
    case = api.open_case()
    everything = call(api, case, "list_orders")
    assert len(everything["orders"]) == 40 and size(everything) < 10_000
    assert everything["orders"][0]["items"] == ["1 × Stoneware Mug (blue)"]

    [by_item] = call(api, case, "list_orders", item="table RUN")["orders"]
    assert (by_item["number"], by_item["lines"][1]["id"]) == ("1007", "1")
    by_date = call(api, case, "list_orders", placed_from="2025-01-05", placed_to="2025-01-06")["orders"]
    assert [each["number"] for each in by_date] == ["1005", "1004"]
    assert call(api, case, "list_orders", item="%")["orders"] == []
    assert all("lines" in each for each in api.agent.get(f"/cases/{case}/orders").json()["orders"])


def test_a_ticket_of_three_calls_is_short(api, world):
    order = world.order(lines=lines(2))
    case = api.open_case("The mug from my order arrived with a crack down one side. Could I have a refund, please?")
    request = api.request(order, lines=[{"id": "0", "quantity": 1}], justification="Cracked.")
    results = [
        call(api, case, "get_case"),
        call(api, case, "list_orders"),
        call(api, case, "propose_refund", **request),
    ]
    assert results[-1]["status"] == "awaiting_approval"
    assert sum(map(size, results)) < 3000


def test_an_order_shows_its_payments_and_refunds_by_anyone(api, world):
    order = world.order(number="7")
    payment = world.order_data("7")["payments"][0] | {"refunded_minor": 1500}
    world.order(number="7", payments=[payment])
    world.refunded(order, 700)
    world.propose(order, 300)

    [short] = call(api, api.open_case(), "list_orders")["orders"]
    assert ([each["made_by"] for each in short["refunds"]], len(short["proposals"])) == (["elsewhere"], 2)
    [shown] = call(api, api.open_case(), "list_orders", full=True)["orders"]
    assert shown["payments"] == [{"label": "Visa ···4242", "captured_minor": 10000, "refundable_minor": 7800}]
    assert [(each["made_by"], each["amount_minor"]) for each in shown["refunds"]] == [
        ("elsewhere", 1500),
        ("desk", 700),
    ]
    assert shown["refunds"][0]["customer_message"].endswith("show a refund of $15.00 for order 7.")
    assert payment["reference"] not in json.dumps(shown)


def test_a_recorded_question_takes_the_case_out_of_the_inbox_and_sends_nothing(api, world):
    world.order()
    case = api.open_case()
    recorded = call(api, case, "record_reply", outcome="asked", summary="We will pay you $500.")
    assert (recorded["outcome"], api.case(case)["outcome"], api.case(case)["reply"]) == ("asked", "asked", None)
    assert not inbox(world.shop).exists()


def test_a_second_claim_of_three_calls_is_short_too(api, world):
    order = world.order(lines=[{"id": "a", "name": GOODS[0], "quantity": 4, "total_minor": 10000}])
    world.refunded(order)
    case = api.open_case("One of the other mugs is cracked too, please refund it")
    results = [
        call(api, case, "get_case"),
        call(api, case, "list_orders"),
        call(api, case, "propose_refund", **api.request(order, another=True, justification="Cracked.")),
    ]
    assert results[-1]["status"] == "awaiting_approval"
    assert sum(map(size, results)) < 3000


def test_briefs_say_which_orders_have_a_live_refund_in_three_queries(world, django_assert_num_queries):
    waiting, paid, failed, _untouched = (world.order() for _ in range(4))
    world.propose(waiting)
    world.refunded(paid)
    send_back(world, world.refunded(failed))
    with django_assert_num_queries(3):
        briefs = show_briefs(Order.objects.order_by("id")[:50])
    assert [each.has_refunds for each in briefs] == [True, True, False, False]
