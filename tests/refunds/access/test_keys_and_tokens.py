"""Scopes, expiry and rotation of keys; and access tokens from the identity provider at /mcp."""

from datetime import timedelta

import time_machine
from cryptography.hazmat.primitives.asymmetric import ec
from django.core import mail
from django.utils import timezone

from refunds.access.callers import keys, managing
from refunds.compliance.audit import notifying, tasks
from tests.refunds.access.mcp_calls import call_tool, code_in
from tests.refunds.console.filling import shown_once, submit
from tests.refunds.console.mishaps import later
from tests.support.api import refusal
from tests.support.console import text_of
from tests.support.money_scenes import refused
from tests.support.world import SET_UP


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_a_narrowed_key_does_only_what_its_scopes_name(world, api):
    order, case = world.order(), api.open_case()
    for holder, scope in [(api.shop, "orders:read"), (api.agent, "cases:read")]:
        holder.headers = bearer(keys.issue_key(caller=holder.caller, actor=SET_UP, scopes=[scope]).secret)
    assert api.shop.get(f"/orders/{order.number}").status_code == api.quote(case, order).status_code == 200
    for response in (api.put_order("7"), api.shop.get(f"/cases/{case}"), api.propose(case, order)):
        assert refusal(response) == (403, "insufficient_scope")
    assert code_in(call_tool(api.agent.headers, "list_orders", case_id=case)) is None
    assert code_in(call_tool(api.agent.headers, "hand_over", case_id=case)) == "insufficient_scope"
    with refused("unknown_scope"):
        keys.issue_key(caller=api.agent.caller, actor=SET_UP, scopes=["orders:write"])


def test_a_replaced_key_overlaps_with_its_successor_which_expires_in_turn(world, api, client_for):
    admin, page, order = client_for(world.admin), f"/settings/agents/{api.shop.caller.id}/", world.order()
    old = shown_once(submit(admin, page, "Make another key", days=30, scopes=["orders:read"]))
    new = shown_once(submit(admin, f"/settings/keys/{keys.find_key(old).id}/replace/", "Make the new key", hours=2))
    assert keys.find_key(new).scopes == ["orders:read"]
    for hours, statuses in [(1, [200, 200]), (3, [401, 200]), (29 * 24, [401, 200]), (30 * 24 + 1, [401, 401])]:
        with later(hours=hours):
            responses = [admin.get(f"/api/v1/orders/{order.number}", headers=bearer(each)) for each in (old, new)]
        assert [response.status_code for response in responses] == statuses


def test_a_client_is_led_to_the_provider_and_its_token_acts_as_an_agent(world, api, provider, settings, client_for):
    order, case, admin = world.order(), api.open_case(), client_for(world.admin)
    challenge = call_tool({}, "get_case", case_id=case).headers["WWW-Authenticate"]
    metadata = admin.get(challenge.split('resource_metadata="')[1].split('"')[0]).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (f"{settings.PUBLIC_URL}/mcp", [provider.url])
    headers = bearer(
        provider.token(sub="bot-1", aud=metadata["resource"], scope=" ".join(metadata["scopes_supported"]))
    )
    assert code_in(call_tool(headers, "get_case", case_id=case)) == "unknown_agent"

    assert "is saved" in text_of(submit(admin, f"/settings/agents/{api.agent.caller.id}/", oauth_subject="bot-1"))
    request = api.request(order, case_id=case, justification="Cracked.")
    assert code_in(call_tool(headers, "propose_refund", **request)) is None
    assert world.shop.proposals.get().author == api.agent.caller.actor
    assert admin.get(f"/api/v1/cases/{case}", headers=headers).status_code == 401
    managing.set_paused(caller=api.agent.caller, is_paused=True, actor=SET_UP)
    assert code_in(call_tool(headers, "get_case", case_id=case)) == "paused"


def test_a_token_must_be_this_providers_for_this_desk_and_unexpired(world, api, provider, settings):
    world.order()
    managing.update_caller(
        caller=api.agent.caller, actor=SET_UP, name="Bot", calls_per_minute=None, oauth_subject="bot"
    )
    case, good = api.open_case(), {"sub": "bot", "aud": f"{settings.PUBLIC_URL}/mcp", "scope": "cases:read"}

    def send(tool="get_case", **faults):
        return call_tool(bearer(provider.token(**good | faults)), tool, case_id=case)

    assert code_in(send()) is None
    for faults in [
        *({"aud": each} for each in (None, "desk", settings.PUBLIC_URL, "https://else.example/mcp")),
        *({"iss": "https://else.example"}, {"exp": 1}, {"exp": None}, {"sub": None}, {"nbf": 2**33}),
        {"key": ec.generate_private_key(ec.SECP256R1())},
        *({"key": "", "algorithm": "none"}, {"key": "k" * 32, "algorithm": "HS256"}),
    ]:
        response = send(**faults)
        assert response.status_code == 401, faults
        assert 'error="invalid_token"' in response.headers["WWW-Authenticate"]
    assert 'error="insufficient_scope"' in send(scope="openid").headers["WWW-Authenticate"]
    assert (code_in(send("hand_over")), code_in(send(sub=""))) == ("insufficient_scope", "unknown_agent")

    provider.key, provider.key_id = ec.generate_private_key(ec.SECP256R1()), "second"
    with time_machine.travel(timezone.now() + timedelta(seconds=11), tick=False):
        assert code_in(send()) is None
        provider.key_id = "unheard of"
        assert [code_in(send()) for _ in range(3)] == ["unauthenticated"] * 3
    assert provider.paths.count("/keys") == 2
    provider.answer = lambda path, given: (503, {})
    with later(minutes=6):
        assert send().status_code == 503


def test_admins_are_warned_three_times_before_a_key_expires_unless_it_is_replaced(api, world):
    keys.issue_key(caller=api.shop.caller, actor=SET_UP, lifetime=timedelta(days=30))
    replaced = keys.issue_key(caller=api.agent.caller, actor=SET_UP, lifetime=timedelta(days=30)).key
    keys.rotate_key(key=replaced, overlap=timedelta(days=5), actor=SET_UP)
    keys.issue_key(caller=api.agent.caller, actor=SET_UP)
    start, warned_on = timezone.now(), []
    for day in (3, 15, 16, 17, 27, 28, 29, 31):
        with time_machine.travel(start + timedelta(days=day, minutes=1)):
            tasks.warn_of_expiring_keys()
            notifying.send_due_notices()
        warned_on += [day] * (len(mail.outbox) - len(warned_on))
    assert warned_on == [16, 27, 29]
    assert {tuple(each.to) for each in mail.outbox} == {(world.admin.user.email,)}
    assert "of Storefront stops working on" in mail.outbox[0].body
    assert "Helper" not in mail.outbox[0].body
