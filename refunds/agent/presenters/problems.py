"""Every refusal as an RFC 9457 problem with a stable `code`. docs/api.md lists the codes."""

import json
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, Field

from ledger.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from refunds.access.callers.managing import RateLimited
from refunds.common.time_limit import STATEMENT_SECONDS, ran_out_of_time

CONTENT_TYPE = "application/problem+json"
_ERRORS_SHOWN = 10

_STATUS_BY_CLASS = {Invalid: 422, NotFound: 404, Forbidden: 403, Conflict: 409, RateLimited: 429}
_STATUS_BY_CODE = {
    "invalid_json": 400,
    "too_deep": 400,
    "invalid_signature": 400,
    "invalid_event": 400,
    "unauthenticated": 401,
    "method_not_allowed": 405,
    "body_too_slow": 408,
    "body_too_large": 413,
    "unsupported_media_type": 415,
    "internal_error": 500,
    "database_unavailable": 503,
    "provider_unavailable": 503,
    "account_unavailable": 503,
    "shop_unavailable": 503,
    "busy": 503,
    "took_too_long": 503,
}


class Problem(BaseModel):
    """Some codes add members of their own, such as the figures in `detail`."""

    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Names the rule that refused the request. It never changes.")
    detail: str

    def headers(self) -> dict[str, str]:
        headers = {"Content-Type": CONTENT_TYPE, "Cache-Control": "no-store"}
        if self.status == HTTPStatus.UNAUTHORIZED:
            headers["WWW-Authenticate"] = "Bearer"
        if seconds := getattr(self, "retry_after_seconds", None):
            headers["Retry-After"] = str(seconds)
        return headers

    def encode(self) -> bytes:
        return json.dumps(self.model_dump(mode="json")).encode()


def problem_of(refusal: Refusal) -> Problem:
    status = _STATUS_BY_CODE.get(refusal.code) or next(
        status for kind, status in _STATUS_BY_CLASS.items() if isinstance(refusal, kind)
    )
    members = {"title": HTTPStatus(status).phrase, "status": status, "code": refusal.code, "detail": refusal.message}
    return Problem.model_validate(refusal.details | members)


def invalid_fields(errors: Sequence[Mapping[str, Any]]) -> Invalid:
    """From pydantic's errors. It names each field, and never echoes a value."""
    # A misspelt field is also a missing one, and the spelling is the cause.
    errors = sorted(errors, key=lambda error: error["type"] != "extra_forbidden")[:_ERRORS_SHOWN]
    found = [{"field": ".".join(str(part)[:100] for part in each["loc"]), "message": _why(each)} for each in errors]
    if errors[0]["type"] == "extra_forbidden":
        code = "unknown_field"
    else:
        code = "invalid_amount" if found[0]["field"].rpartition(".")[2] == "amount" else "invalid_request"
    causes = "; ".join(": ".join(filter(None, each.values())) for each in found)
    return Invalid(code, "{detail}", detail=f"{causes}.", errors=found)


def database_failed(error: BaseException) -> Refusal:
    if ran_out_of_time(error):
        sentence = _("The desk’s database took over {seconds} s, and was stopped. Send the same request again shortly.")
        return Refusal("took_too_long", sentence, seconds=STATEMENT_SECONDS, retry_after_seconds=5)
    sentence = _("The desk cannot reach its database. Send the same request again shortly.")
    return Refusal("database_unavailable", sentence, retry_after_seconds=5)


def internal_error() -> Refusal:
    return Refusal("internal_error", _("The desk failed on this request, and has logged why."))


def body_too_large(limit: str) -> Invalid:
    return Invalid("body_too_large", _("A request’s body may hold {limit} at most."), limit=limit)


def _why(error: Mapping[str, Any]) -> str:
    if error["type"] == "extra_forbidden":
        return _("there is no such field")
    if error["type"] in ("model_type", "model_attributes_type"):
        return _("must be a JSON object")
    return str(error["msg"]).removeprefix("Value error, ")
