"""Stripe's rate limiter, and a count of the requests that met it.

Stripe documents requests a second, for each endpoint and for all together, and not how it treats a burst. Each limit
here is a token bucket that holds one second's worth.
"""

from collections import Counter
from time import monotonic
from typing import Literal

from starlette.requests import Request
from starlette.responses import Response

from refunds.sandbox.server.messages import Verdict
from refunds.sandbox.server.stripe.errors import REFUSALS

PER_ENDPOINT = 25
OVERALL = {"live": 100, "test": 25}


class Limiter:
    def __init__(self) -> None:
        self.set_limits(None)

    def set_limits(self, mode: Literal["live", "test"] | None) -> None:
        """Those of a live or a test account, or none. The counts start again."""
        self._mode = mode
        # By bucket: when it will be full again.
        self._full_at: dict[str, float] = {}
        self._requests: Counter[str] = Counter()
        self._throttled = 0

    def traffic(self) -> dict[str, object]:
        return {"requests": self._requests, "throttled": self._throttled}

    def refusal(self, request: Request) -> Response | None:
        path, own_id = request.url.path, request.path_params.get("id")
        endpoint = f"{request.method} {path.replace(own_id, '{id}') if own_id else path}"
        self._requests[endpoint] += 1
        if self._mode is None:
            return None
        now = monotonic()
        buckets = {"global-rate": ("", OVERALL[self._mode]), "endpoint-rate": (endpoint, PER_ENDPOINT)}
        after = {name: max(self._full_at.get(name, now), now) + 1 / rate for name, rate in buckets.values()}
        for reason, (name, _) in buckets.items():
            if round(after[name] - now, 6) > 1:
                self._throttled += 1
                response = REFUSALS[Verdict.RATE_LIMITED].response()
                response.headers["Stripe-Rate-Limited-Reason"] = reason
                return response
        self._full_at |= after
        return None
