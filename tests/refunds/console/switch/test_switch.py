from datetime import timedelta

from django.utils import timezone

from approvals.admin import controls
from ledger.accounts import switch
from ledger.db import history
from refunds.console.switch import seen
from tests.approvals.recalls.scene import approve_twice, lamp_order, preview, work
from tests.refunds.console import mishaps
from tests.support.console import text_of
from tests.support.world import SET_UP, World

EVERYWHERE = "/switch/on/?scope=installation"


def turn_on(client, path="/switch/on/"):
    return client.post(path, {"shown": client.get(path).context["shown"]}, follow=True)


def test_off_needs_a_reason_and_the_role_and_shows_who_and_why(world, client_for):
    assert client_for(world.staff).post("/switch/", {"reason": "Mine."}).status_code == 403
    assert client_for(world.supervisor).post("/switch/", {"reason": " "}).status_code == 422
    assert switch.is_on(world.shop.id)

    client_for(world.supervisor).post("/switch/", {"reason": "<b>Prices</b> are wrong."})
    again = client_for(world.admin).post("/switch/", {"reason": "Me too."}, follow=True)
    assert "the earlier reason stands" in text_of(again)
    text = text_of(client_for(world.staff).get("/switch/"))
    for phrase in ("Turned off by Supervisor", "<b>Prices</b> are wrong.", "brings no money back", "An admin can turn"):
        assert phrase in text
    order = world.refunded(world.order()).order
    assert world.sent(order) == []


def test_it_lists_what_was_already_in_flight(world, client_for):
    world.refunded(world.order())
    mishaps.hand_off(world)
    flying = [
        mishaps.faulty(world, "pending").operation_or_none,
        mishaps.faulty(world, "reset_after_commit").operation_or_none,
    ]
    flying.append(mishaps.claimed(world))
    response = client_for(world.supervisor).post("/switch/", {"reason": "Checking."}, follow=True)
    assert response.context["page"].rows == flying


def test_the_desks_own_stop_says_so(world, client_for):
    mishaps.duplicate(world)
    text = text_of(client_for(world.admin).get("/switch/on/"))
    for phrase in ("Refund Desk, by itself", "was paid twice", "1 exception is still open"):
        assert phrase in text


def test_on_first_shows_what_will_go_in_each_currency(world, client_for):
    controls.turn_off(member=world.supervisor, reason="Checking.")
    orders = [world.refunded(world.order(*paid)).order for paid in [(1000, "USD"), (250, "USD"), (4500, "JPY")]]
    assert client_for(world.supervisor).get("/switch/on/").status_code == 403
    admin = client_for(world.admin)
    assert "3 approved refunds will go JPY ¥4,500 USD $12.50" in text_of(admin.get("/switch/on/"))
    assert not switch.is_on(world.shop.id)

    assert "Refunds are on" in text_of(turn_on(admin))
    world.run_due_work()
    assert [world.paid(order) for order in orders] == [[1000], [250], [4500]]


def test_on_is_refused_if_the_stop_changed_or_much_more_would_go_than_was_shown(
    world, client_for, time_machine, monkeypatch
):
    def stop_again():
        controls.turn_on(member=world.admin)
        controls.turn_off(member=world.supervisor, reason="Something worse.")

    def approve_while_the_page_is_left_open():
        world.approved(world.order())
        time_machine.move_to(timezone.now() + timedelta(minutes=2))

    def approve_many():
        monkeypatch.setattr(seen, "_A_FEW", 0)
        world.approved(world.order())

    controls.turn_off(member=world.supervisor, reason="Checking.")
    admin = client_for(world.admin)
    for change in (stop_again, approve_while_the_page_is_left_open, approve_many):
        shown = admin.get("/switch/on/").context["shown"]
        change()
        assert admin.post("/switch/on/", {"shown": shown}).status_code == 409
    assert admin.post("/switch/on/", {"shown": "é"}).status_code == 409
    assert not switch.is_on(world.shop.id)


def test_on_shows_all_of_a_recall_and_works_while_it_is_released_and_approvals_arrive(world, client_for):
    controls.turn_off(member=world.supervisor, reason="Checking.")
    orders = [lamp_order(world) for _ in range(2)]
    recall, admin = approve_twice(world, preview(world)), client_for(world.admin)
    page = admin.get("/switch/on/")
    assert "2 approved refunds will go USD $40.00" in text_of(page)
    work(recall)
    assert controls.backlog(world.shop.id) == page.context["backlog"]

    shown = admin.get("/switch/on/").context["shown"]
    orders.append(world.refunded(world.order()).order)
    assert admin.post("/switch/on/", {"shown": shown}).status_code == 302
    world.run_due_work()
    assert [world.paid(each) for each in orders] == [[2000], [2000], [10000]]


def test_the_installations_switch_is_for_those_who_run_it(world, sandbox, client_for):
    other, admin = World(sandbox, "other"), client_for(world.admin)
    everywhere = {"reason": "Upgrading.", "scope": "installation"}
    assert "every shop" not in text_of(admin.get("/switch/"))
    assert admin.post("/switch/", everywhere).status_code == 403

    history.change(world.admin, actor=SET_UP, reason="Set up", runs_installation=True)
    mishaps.claimed(other)
    assert "1 refund is in flight in other shops" in text_of(admin.post("/switch/", everywhere, follow=True))
    assert not switch.is_on(other.shop.id)
    assert "Turned off by Admin" in text_of(client_for(other.staff).get("/switch/"))
    assert client_for(other.admin).get(EVERYWHERE).status_code == 403

    controls.turn_off(member=world.admin, reason="Ours too.")
    assert "Nothing goes until both are on" in text_of(admin.get("/switch/on/"))
    turn_on(admin, EVERYWHERE)
    assert (switch.is_on(world.shop.id), switch.is_on(other.shop.id)) == (False, True)
