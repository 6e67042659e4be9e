import json
from uuid import uuid4

import pytest

from ledger.core.actors import WORKER, Actor
from ledger.errors import Refusal
from refunds.access.actor_names import ActorNames
from refunds.access.callers import keys, managing
from refunds.access.callers.models import Key
from refunds.api.rest.api import api as routes
from tests.support.api import Keyed, refusal
from tests.support.world import SET_UP

KINDS_BY_SCHEME = {
    "IntegrationKey": {"integration"},
    "AgentKey": {"agent"},
    "IntegrationOrAgentKey": {"integration", "agent"},
    "RobotOrIntegrationKey": {"integration", "robot"},
}


def every_route():
    for path, methods in routes.get_openapi_schema(path_prefix="/")["paths"].items():
        filled = path.format(number="1", case_id=uuid4(), proposal_id=uuid4(), hand_off_id=uuid4())
        for method, operation in methods.items():
            [[scheme]] = operation["security"]
            yield method.upper(), filled, KINDS_BY_SCHEME[scheme]


def test_every_route_needs_a_key_of_its_own_kind(api, world):
    robot, stranger = Keyed(world.shop, "robot", "Robot"), Keyed(world.shop, "agent", "Stranger")
    stranger.headers = {}
    assert len(list(every_route())) == 16
    for method, path, kinds in every_route():
        assert refusal(stranger.send(method, path)) == (401, "unauthenticated")
        for each in (api.shop, api.agent, robot):
            assert (each.send(method, path).status_code != 403) == (each.caller.kind in kinds), (method, path)


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer nonsense", "Basic {secret}", "{secret}", "Bearer {secret}x"])
def test_a_bad_authorization_header_is_refused(api, header):
    api.shop.headers = {"Authorization": header.format(secret=api.shop.secret)}
    response = api.shop.get("/orders/1")
    assert refusal(response) == (401, "unauthenticated")
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_an_agent_cannot_read_orders_outside_a_case(api, world):
    assert refusal(api.agent.get(f"/orders/{world.order().number}")) == (403, "wrong_key_kind")


def test_a_secret_is_stored_nowhere(api):
    stored = json.dumps([*Key.objects.values(), *Key.history.values()], default=str)
    assert api.agent.secret[-20:] not in stored
    assert api.agent.secret[-4:] in stored


def test_an_agent_stays_the_same_actor_when_its_key_is_replaced(api, world):
    order, second_order = world.order(), world.order()
    case = api.open_case()
    first = api.row(api.propose(case, order))
    new = keys.issue_key(caller=api.agent.caller, actor=world.admin.actor)
    keys.revoke_key(key=api.agent.key, actor=world.admin.actor)

    assert refusal(api.propose(case, second_order)) == (401, "unauthenticated")
    api.agent.headers = {"Authorization": f"Bearer {new.secret}"}
    assert api.row(api.propose(case, second_order)).author == first.author == api.agent.caller.actor
    assert keys.find_key(new.secret).last_used_at is not None
    assert api.agent.key.history.latest().actor == world.admin.actor


def test_one_agent_can_be_paused_alone(api, world):
    order, other = world.order(), Keyed(world.shop, "agent", "Other")
    case = api.open_case()
    managing.set_paused(caller=api.agent.caller, is_paused=True, actor=world.admin.actor)

    assert refusal(api.propose(case, order)) == (403, "paused")
    assert other.get(f"/cases/{case}").status_code == 200
    managing.set_paused(caller=api.agent.caller, is_paused=False, actor=world.admin.actor)
    assert api.propose(case, order).status_code == 201


@pytest.mark.parametrize("kind", ["agent", "integration"])
def test_each_caller_has_its_own_rate_limit(api, world, kind):
    world.order()
    path = f"/cases/{api.open_case()}"
    limited = Keyed(world.shop, kind, "Limited", calls_per_minute=2)

    first, second, third = (limited.get(path) for _ in range(3))

    assert (first.status_code, second.status_code) == (200, 200)
    assert refusal(third) == (429, "rate_limited")
    assert third.headers["Retry-After"] == "30"
    assert api.agent.get(path).status_code == 200


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ({"name": "Helper"}, "name_taken"),
        ({"name": " "}, "invalid_name"),
        ({"kind": "approver"}, "unknown_kind"),
        ({"calls_per_minute": 0}, "invalid_rate_limit"),
    ],
)
def test_a_bad_caller_is_refused(api, world, values, code):
    with pytest.raises(Refusal) as refused:
        managing.add_caller(**{"shop": world.shop, "kind": "agent", "name": "New", "actor": SET_UP, **values})
    assert refused.value.code == code


def test_actors_of_every_kind_are_named_in_one_query(api, world, django_assert_num_queries):
    expected = {
        world.staff.actor: "Staff",
        api.agent.caller.actor: "Helper",
        api.shop.caller.actor: "Storefront",
        Actor.processor(world.stripe.id): "stripe",
        WORKER: "Refund Desk",
        Actor("agent", "gone"): "Agent",
    }
    names = ActorNames(world.shop.id)
    with django_assert_num_queries(1):
        assert {actor: names.of(actor) for actor in expected} == expected
