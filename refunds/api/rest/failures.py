"""Whatever goes wrong in a route, the answer is a problem."""

import logging
from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from ninja.errors import HttpError, ValidationError

from ledger.errors import Invalid, NotFound, Refusal
from refunds.agent.presenters import problems

log = logging.getLogger(__name__)


def answering_with_problems(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """These views trust a key or a signature, never a cookie, so there is no request to forge."""

    @csrf_exempt
    @wraps(view)
    def wrapped(request: HttpRequest, **parameters: Any) -> HttpResponse:
        try:
            response = view(request, **parameters)
        except Exception as error:
            return problem_response(request, error)
        if isinstance(response, HttpResponseNotAllowed):
            allowed = ", ".join(sorted(response["Allow"].split(", ")))
            refusal = Invalid("method_not_allowed", _("This address takes {allowed}."), allowed=allowed)
            response = problem_response(request, refusal)
            response["Allow"] = allowed
        response["Cache-Control"] = "no-store"
        return response

    return wrapped


def problem_response(request: HttpRequest, error: Any) -> HttpResponse:
    return response_with(request, problems.problem_of(_refusal_of(error)))


def response_with(request: HttpRequest, problem: problems.Problem) -> HttpResponse:
    request.answers_with_problems = True  # type: ignore[attr-defined]  # Read by the logging filter in the settings.
    return HttpResponse(problem.encode(), status=problem.status, headers=problem.headers())


def no_such_address(request: HttpRequest) -> HttpResponse:
    raise NotFound("not_found", _("There is nothing at this address. /api/v1/openapi.json lists the routes."))


def _refusal_of(error: BaseException) -> Refusal:
    match error:
        case Refusal():
            return error
        case HttpError(status_code=HTTPStatus.BAD_REQUEST) if error.__cause__:
            return _refusal_of(error.__cause__)  # Ninja wraps whatever the parser raises.
        case ValidationError():
            return _invalid_parameters(error.errors)
        case RequestDataTooBig():
            return problems.body_too_large("2 MiB")
        case TooManyFieldsSent():
            return Invalid("invalid_request", _("The address has too many parameters."))
        case OperationalError() | InterfaceError():
            log.warning("The database failed an API request: %s", error)
            return problems.database_failed(error)
    log.error("An API request failed.", exc_info=error)
    return problems.internal_error()


def _invalid_parameters(errors: list[dict[str, Any]]) -> Refusal:
    for each in errors:
        if each["loc"][0] == "path":
            # A malformed id names nothing, and is answered like any other that names nothing.
            code = each["loc"][1].removesuffix("_id") + "_not_found"
            return NotFound(code, _("There is nothing here with that {name}."), name=each["loc"][1])
    # Ninja starts a location with its source and, for a body, the name of the view's argument.
    return problems.invalid_fields(
        [{**each, "loc": each["loc"][2 if each["loc"][0] == "body" else 1 :] or ["body"]} for each in errors]
    )
