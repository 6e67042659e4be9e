"""PayPal's error replies: a name for the status, and an issue that tells one refusal from another."""

import secrets

from starlette.responses import JSONResponse

from refunds.sandbox.server.front import Refused
from refunds.sandbox.server.messages import Verdict
from refunds.sandbox.server.switches import Switches

_NAMES = {
    400: ("INVALID_REQUEST", "Request is not well-formed, syntactically incorrect, or violates schema."),
    401: (
        "AUTHENTICATION_FAILURE",
        "Authentication failed due to missing authorization header, or invalid authentication credentials.",
    ),
    403: ("NOT_AUTHORIZED", "Authorization failed due to insufficient permissions."),
    404: ("RESOURCE_NOT_FOUND", "The specified resource does not exist."),
    409: ("RESOURCE_CONFLICT", "The server has detected a conflict while processing this request."),
    413: ("INVALID_REQUEST", "The request is too large."),
    422: (
        "UNPROCESSABLE_ENTITY",
        "The requested action could not be performed, semantically incorrect, or failed business validation.",
    ),
    429: ("RATE_LIMIT_REACHED", "Too many requests. Blocked due to rate limiting."),
    500: ("INTERNAL_SERVER_ERROR", "An internal server error occurred."),
    503: ("SERVICE_UNAVAILABLE", "Service Unavailable."),
}
# PayPal documents no issue for a changed request. That one, and the unfamiliar refusal, are made up.
_REFUSALS = {
    Verdict.DECLINED: (422, "REFUND_TIME_LIMIT_EXCEEDED"),
    Verdict.UNEXPLAINED: (422, "REFUND_REFUSED_FOR_A_NEW_REASON"),
    Verdict.DISPUTED: (422, "TRANSACTION_DISPUTED"),
    Verdict.ALREADY_REFUNDED: (422, "CAPTURE_FULLY_REFUNDED"),
    Verdict.EXCEEDS_BALANCE: (422, "REFUND_AMOUNT_EXCEEDED"),
    Verdict.AMOUNT_NEEDED: (400, "MISSING_REQUIRED_PARAMETER"),
    Verdict.DUPLICATE_REFERENCE: (422, "DUPLICATE_INVOICE_ID"),
    Verdict.KEY_IN_USE: (409, "PREVIOUS_REQUEST_IN_PROGRESS"),
    Verdict.KEY_MISMATCH: (422, "DUPLICATE_REQUEST_ID"),
    Verdict.SERVER_ERROR: (500, ""),
    Verdict.UNAVAILABLE: (503, ""),
    Verdict.RATE_LIMITED: (429, ""),
    Verdict.UNAUTHORIZED: (401, ""),
}


def error(status: int, issue: str = "", *, name: str = "", message: str = "") -> JSONResponse:
    usual_name, usual_message = _NAMES[status]
    debug_id = secrets.token_hex(7)
    body = {"name": name or usual_name, "message": message or usual_message, "debug_id": debug_id}
    details = {"details": [{"issue": issue}]} if issue else {}
    return JSONResponse(body | details, status, {"Paypal-Debug-Id": debug_id})


def refused(status: int, issue: str = "") -> Refused:
    return Refused(error(status, issue))


def refusal(verdict: Verdict, switches: Switches) -> JSONResponse:
    status, issue = _REFUSALS[verdict]
    return error(422 if status == 409 and not switches.conflicts_are_409 else status, issue)
