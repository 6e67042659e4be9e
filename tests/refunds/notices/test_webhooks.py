import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from approvals.decisions import deciding
from approvals.proposals import wording
from ledger.errors import Conflict, Forbidden, Invalid, NotFound
from ledger.settlement import lookups
from refunds.cases.inbox import link_proposal
from refunds.cases.inputs import NewCase
from refunds.cases.intake import open_case
from refunds.notices import endpoints
from refunds.notices.deliveries import SENDERS, deliver_webhooks
from refunds.notices.events import read_events
from refunds.notices.models import Delivery, DeliveryAttempt, Endpoint
from refunds.notices.tidying import tidy
from tests.support.waiting import wait_for
from tests.support.world import SHOP_SYSTEM, World


@pytest.fixture
def add(world, receiver):
    return lambda **fields: endpoints.add_endpoint(**{"member": world.admin, "url": receiver.url, **fields})


def link_to_ticket(world, proposal, ticket):
    data = NewCase(customer_id="c1", message="The lamp is broken.", external_id=ticket)
    case, _ = open_case(shop=world.shop, data=data, actor=SHOP_SYSTEM)
    link_proposal(case_id=case.id, proposal=proposal, member=world.staff)


def verified(secret, request):
    return Webhook(secret).verify(request.body, request.headers)


def test_a_refund_reaches_the_helpdesk_signed_and_with_its_ticket(world, receiver, add):
    _, secret = add(topics=["proposal", "refund"])
    proposal = world.propose(world.order(3600))
    link_to_ticket(world, proposal, "T-17")
    world.run_due_work()
    world.approve(proposal)
    world.execute(proposal)
    world.run_due_work()

    events = [verified(secret, request) for request in receiver.requests]
    assert receiver.names() == ["proposal.proposed", "proposal.approved", "refund.succeeded"]
    assert [(each["data"]["external_id"], each["data"]["is_current"]) for each in events] == [
        ("T-17", True),
        ("T-17", False),
        ("T-17", True),
    ]
    first, last = events[0]["data"], events[-1]["data"]
    assert (first["money_moved"], first["refund"], last["money_moved"]) == ("no", None, "yes")
    assert last["lines"] == [{"id": "a", "name": "Desk lamp", "sku": None, "quantity": 1, "amount_minor": 3600}]
    assert last["customer_message"] == wording.customer_message([world.reload(proposal)])
    assert last["refund"]["reference"] == world.sandbox.refunds()[0].id
    assert not any(b"tara" in request.body.lower() for request in receiver.requests)


def test_a_proposal_waits_a_moment_for_its_case_and_an_edit_keeps_it(world, receiver, add, later):
    add()
    order = world.order()
    proposal = world.propose(order)
    later.clock.move_to(proposal.created_at, tick=False)
    world.run_due_work()
    assert receiver.requests == []

    link_to_ticket(world, proposal, "T-17")
    world.propose(order, 500, supersedes=proposal.id)
    world.propose(world.order())
    later(seconds=60)

    proposed = receiver.events("proposal.proposed")
    tickets = {(each["data"]["order"], each["data"]["proposal"]["amount_minor"]): each["data"] for each in proposed}
    assert {key: data["external_id"] for key, data in tickets.items()} == {
        ("1001", 10000): "T-17",
        ("1001", 500): "T-17",
        ("1002", 10000): None,
    }


def test_a_late_delivery_never_says_that_returned_money_was_refunded(world, receiver, add, later):
    add(topics=["refund", "exception"])
    order = world.order()
    operation = world.operation(world.refunded(order))
    world.sandbox.set_status(operation.reference, "failed")
    lookups.read_payment(world.payment(order))
    later(seconds=1)

    assert receiver.names() == ["refund.succeeded", "exception.opened", "refund.returned"]
    assert [each["data"]["is_current"] for each in receiver.events()] == [False, True, True]
    assert all("did not go through" in each["data"]["customer_message"] for each in receiver.events())


def test_an_exception_with_no_proposal_is_delivered(world, receiver, add, later):
    add()
    payment = world.payment(world.order())
    world.propose(payment.order, 100)
    world.sandbox.refund_elsewhere(payment.reference, 700, currency="USD")
    lookups.read_payment(payment)
    later(minutes=1)

    [data] = [each["data"] for each in receiver.events("exception.opened")]
    assert (data["exception"]["kind"], data["exception"]["amount_minor"]) == ("made_elsewhere", 700)
    assert (data["proposal"], data["customer_message"], data["lines"]) == (None, None, [])


def test_a_refused_event_holds_up_its_own_order_only_and_keeps_its_id(world, receiver, add, later):
    endpoint, secret = add(topics=["proposal"])
    receiver.answer = lambda request: 500 if request.json["data"]["order"] == "1001" else 200
    for order in (world.order(), world.order()):
        deciding.reject(proposal_id=world.propose(order).id, member=world.staff, reason="No.")
    later.clock.shift(6)
    world.run_due_work()
    receiver.answer = 200
    later(minutes=10)

    assert [(each["data"]["order"], each["type"]) for each in receiver.events()] == [
        ("1001", "proposal.proposed"),
        ("1002", "proposal.proposed"),
        ("1002", "proposal.rejected"),
        ("1001", "proposal.proposed"),
        ("1001", "proposal.rejected"),
    ]
    first, retry = receiver.requests[0], receiver.requests[3]
    assert first.headers["webhook-id"] == retry.headers["webhook-id"] and verified(secret, retry)
    oldest = endpoints.delivery_log(endpoint).last()
    assert (oldest.state, [attempt.status for attempt in oldest.attempts.all()]) == ("delivered", [500, 200])


def test_redelivering_a_stuck_event_frees_those_behind_it(world, receiver, add, later):
    add(topics=["proposal"])
    receiver.answer = 500
    world.approve(world.propose(world.order()))
    later.clock.move_to(world.shop.proposals.get().created_at, tick=False)
    later(seconds=6)
    receiver.answer = 200
    endpoints.redeliver(member=world.admin, delivery_id=Delivery.objects.earliest("id").id)
    world.run_due_work()
    assert receiver.names() == ["proposal.proposed", "proposal.proposed", "proposal.approved"]


def test_an_endpoint_that_is_down_gets_one_try_after_each_rest(world, receiver, add, later):
    add(topics=["refund"])
    receiver.answer = 503
    for _ in range(5):
        world.refunded(world.order())
    later(minutes=1)
    assert len(receiver.requests) == 2

    receiver.answer = 200
    later(minutes=1)
    assert (Delivery.objects.filter(state="delivered").count(), Endpoint.objects.get().failures_in_a_row) == (5, 0)


def test_endpoints_that_hang_hold_few_workers(world, receiver, add, in_thread):
    hooks = [add(url=f"{receiver.url}/{number}", topics=["refund"])[0] for number in range(SENDERS + 2)]
    world.refunded(world.order())
    read_events()
    receiver.gate.clear()

    workers = [in_thread(deliver_webhooks, hook.id) for hook in hooks * 2]
    wait_for(lambda: len(receiver.requests) == SENDERS and sum(not each.done() for each in workers) == SENDERS)
    receiver.gate.set()
    for worker in workers:
        worker.result()
    world.run_due_work()

    assert sorted(request.path for request in receiver.requests) == [f"/hooks/{n}" for n in range(SENDERS + 2)]


def test_after_three_days_it_fails_and_can_be_sent_by_hand_until_the_log_is_cleared(world, receiver, add, later):
    add(topics=["refund"])
    receiver.answer = 500
    world.refunded(world.order())
    later(days=3, minutes=1)
    tidy()
    delivery = Delivery.objects.get()
    assert (delivery.state, delivery.problem, delivery.due_at) == ("failed", "refused", None)

    receiver.answer = 200
    endpoints.redeliver(member=world.admin, delivery_id=delivery.id)
    later(days=29)
    tidy()
    assert Delivery.objects.get().state == "delivered"
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 1

    later(days=2)
    tidy()
    assert (Delivery.objects.count(), DeliveryAttempt.objects.count()) == (0, 0)


def test_gone_turns_the_endpoint_off(world, receiver, add, later):
    endpoint, _ = add()
    receiver.answer = 410
    world.refunded(world.order())
    later(hours=1)
    world.refunded(world.order())
    later(hours=1)

    assert (len(receiver.requests), list(Delivery.objects.values_list("state", flat=True))) == (1, ["failed"] * 3)
    with pytest.raises(Conflict, match="turned off"):
        endpoints.send_ping(member=world.admin, endpoint_id=endpoint.id)


def test_both_secrets_verify_for_a_day_after_a_rotation(world, receiver, add, later):
    endpoint, old = add()
    new = endpoints.rotate_secret(member=world.admin, endpoint_id=endpoint.id)
    endpoints.send_ping(member=world.admin, endpoint_id=endpoint.id)
    world.run_due_work()
    assert verified(old, receiver.requests[0]) == verified(new, receiver.requests[0])

    later(hours=25)
    endpoints.send_ping(member=world.admin, endpoint_id=endpoint.id)
    world.run_due_work()
    assert verified(new, receiver.requests[1])["type"] == "ping"
    with pytest.raises(WebhookVerificationError):
        verified(old, receiver.requests[1])


def test_a_ping_is_tried_once_and_the_guard_runs_at_sending(world, receiver, add, later, settings):
    endpoint, _ = add()
    settings.PRIVATE_DESTINATIONS = []
    ping = endpoints.send_ping(member=world.admin, endpoint_id=endpoint.id)
    later(hours=1)
    ping.refresh_from_db()
    assert (ping.state, ping.problem, ping.attempt_count, receiver.requests) == ("failed", "not_allowed", 1, [])


def test_history_names_the_admin_and_no_row_shows_a_secret(world, receiver, add):
    endpoint, secret = add(url=f"{receiver.url}?token=first")
    named = {"member": world.admin, "endpoint_id": endpoint.id}
    endpoints.change_endpoint(**named, url=f"{receiver.url}?token=second", name="Helpdesk", topics=["refund"])
    stored = str(list(Endpoint.objects.values()))
    endpoints.set_endpoint_on(**named, is_on=False)
    endpoints.remove_endpoint(**named)

    rows = endpoint.history.order_by("history_id")
    assert [row.history_change_reason for row in rows] == ["Added", "Address changed", "Turned off", "Removed"]
    assert all(row.actor == world.admin.actor and row.is_authentic() for row in rows)
    assert not any(word in stored + str(list(rows.values())) for word in (secret, "token="))
    assert not endpoints.endpoints_of(world.shop)


def test_only_the_shops_own_admin_manages_and_hears(world, sandbox, receiver, add):
    endpoint, _ = add()
    ping, other = endpoints.send_ping(member=world.admin, endpoint_id=endpoint.id), World(sandbox, "other")
    named = {"endpoint_id": endpoint.id}
    calls = [
        (endpoints.change_endpoint, {**named, "url": receiver.url, "name": "", "topics": ["refund"]}),
        (endpoints.set_endpoint_on, {**named, "is_on": False}),
        (endpoints.redeliver, {"delivery_id": ping.id}),
        *((each, named) for each in (endpoints.rotate_secret, endpoints.send_ping, endpoints.remove_endpoint)),
    ]
    for function, arguments in calls:
        for member, refusal in [(world.supervisor, Forbidden), (other.admin, NotFound)]:
            with pytest.raises(refusal):
                function(member=member, **arguments)
    with pytest.raises(Forbidden):
        add(member=world.supervisor)

    other.refunded(other.order())
    world.run_due_work()
    assert receiver.names() == ["ping"]


def test_bad_settings_are_refused(add):
    for fields in ({"topics": []}, {"topics": ["switch"]}, {"name": "x" * 101}, {"url": "https://10.0.0.1/"}):
        with pytest.raises(Invalid):
            add(**fields)
    for _ in range(endpoints.MAX_ENDPOINTS):
        add()
    with pytest.raises(Conflict, match="10 endpoints"):
        add()
