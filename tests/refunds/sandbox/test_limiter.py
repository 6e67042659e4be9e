import pytest
from starlette.requests import Request

from refunds.sandbox.server.stripe import limiter


def request_for(kind, own_id):
    scope = {"type": "http", "method": "GET", "path": f"/v1/{kind}/{own_id}", "headers": []}
    return Request({**scope, "path_params": {"id": own_id}})


@pytest.mark.parametrize(
    ("mode", "endpoints", "allowed", "reason"),
    [("live", 1, 25, "endpoint-rate"), ("live", 5, 100, "global-rate"), ("test", 2, 25, "global-rate")],
)
def test_stripe_allows_25_a_second_for_an_endpoint_within_the_accounts_limit(
    monkeypatch, mode, endpoints, allowed, reason
):
    stripe = limiter.Limiter()
    stripe.set_limits(mode)
    for now in (0, 1.001):
        monkeypatch.setattr(limiter, "monotonic", lambda now=now: now)
        answers = [stripe.refusal(request_for(f"kind{n % endpoints}", f"x_{n}")) for n in range(150)]
        assert answers.count(None) == allowed
        assert (answers[-1].status_code, answers[-1].headers["Stripe-Rate-Limited-Reason"]) == (429, reason)
    assert stripe.traffic()["throttled"] == 2 * (150 - allowed)
