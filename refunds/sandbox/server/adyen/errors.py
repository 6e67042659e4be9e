"""Adyen's error replies."""

from starlette.responses import JSONResponse

from refunds.sandbox.server.adyen.objects import new_token
from refunds.sandbox.server.front import Refused
from refunds.sandbox.server.messages import Verdict
from refunds.sandbox.server.switches import Switches

# Adyen documents no code for a changed request under a known key, nor for an outage or a rate limit: "000" stands in.
_REFUSALS = {
    Verdict.KEY_IN_USE: (409, "704", "request already processed or in progress", "validation"),
    Verdict.KEY_MISMATCH: (422, "000", "This idempotency key was first used with other parameters", "validation"),
    Verdict.KEYS_UNAVAILABLE: (503, "703", "required resource temporarily unavailable", "internal"),
    Verdict.SERVER_ERROR: (500, "903", "Internal error", "internal"),
    Verdict.UNAVAILABLE: (503, "000", "HTTP Status Response - Service Unavailable", "internal"),
    Verdict.RATE_LIMITED: (429, "000", "HTTP Status Response - Too Many Requests", "security"),
    Verdict.UNAUTHORIZED: (401, "000", "HTTP Status Response - Unauthorized", "security"),
}
_TRANSIENT = (Verdict.KEY_IN_USE, Verdict.KEYS_UNAVAILABLE, Verdict.UNAVAILABLE)


def error(status: int, code: str, message: str, kind: str = "validation") -> JSONResponse:
    """Its `pspReference` names the failed request, and no refund."""
    body = {"status": status, "errorCode": code, "message": message, "errorType": kind}
    return JSONResponse(body if code in ("000", "702") else body | {"pspReference": new_token()}, status)


def invalid(code: str, message: str, status: int = 422) -> Refused:
    return Refused(error(status, code, message))


def refusal(verdict: Verdict, switches: Switches) -> JSONResponse:
    status, code, message, kind = _REFUSALS[verdict]
    response = error(422 if status == 409 and not switches.conflicts_are_409 else status, code, message, kind)
    # The header is Adyen's promise that a retry under the same key is safe.
    if verdict in _TRANSIENT or (verdict is Verdict.SERVER_ERROR and switches.after_error == "resolved"):
        response.headers["transient-error"] = "true"
    return response
