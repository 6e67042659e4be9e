"""The pages for a request that went nowhere. None of them says anything about money."""

import sys

from django.contrib.sessions.exceptions import SessionInterrupted
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext as _

from ledger.errors import Forbidden, Invalid, NotFound, Refusal
from refunds.common.connections import is_database_failure
from refunds.common.time_limit import STATEMENT_SECONDS, ran_out_of_time


def status_of(refusal: Refusal) -> int:
    statuses = {Invalid: 422, Forbidden: 403, NotFound: 404}
    return next((status for kind, status in statuses.items() if isinstance(refusal, kind)), 409)


def error_page(request: HttpRequest, status: int, title: str, sentence: str, *, way_back: bool = True) -> HttpResponse:
    if "HX-Request" in request.headers:
        # The script shows plain text as a notice, and leaves the page as it is.
        response = HttpResponse(sentence, status=status, content_type="text/plain; charset=utf-8")
    else:
        response = render(request, "error.html", {"title": title, "sentence": sentence, "way_back": way_back})
        response.status_code = status
    add_never_cache_headers(response)
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if is_database_failure(exception):
        return _unavailable(request, exception)
    if isinstance(exception, SessionInterrupted):  # The page's own work was done by then.
        sentence = _("Sign in again. If you were working on a refund, open it to see where it stands.")
        return _without_the_database(400, _("You were signed out meanwhile"), sentence)
    sentence = _("The request was too large, or not meant for this address. Nothing was changed.")
    return _without_the_database(400, _("That request can’t be read"), sentence)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, _("That can’t be done"), _("You don’t have access to this page."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    sentence = _("There is nothing at this address, or it belongs to a shop that you are not a member of.")
    return error_page(request, 404, _("Page not found"), sentence)


def too_many_requests(request: HttpRequest) -> HttpResponse:
    return error_page(request, 429, _("Too many tries"), _("Wait a few minutes, then try again."))


def server_error(request: HttpRequest) -> HttpResponse:
    if is_database_failure(error := sys.exception()):
        return _unavailable(request, error)
    sentence = _(
        "The desk could not finish this page. If you were working on a refund, open it to see where it stands."
    )
    return _without_the_database(500, _("Something went wrong on our side"), sentence)


def _unavailable(request: HttpRequest, error: BaseException | None) -> HttpResponse:
    title, why = _("The desk is not available"), _("The desk’s database is busy or down. Try again in a moment.")
    if ran_out_of_time(error):
        title = _("That took too long")
        why = _(
            "The desk stopped after {seconds} seconds, so that nobody else’s work is held up. "
            "Try again in a moment, or ask for less at a time, such as fewer days."
        ).format(seconds=STATEMENT_SECONDS)
    sentence = f"{why} {_('If you were working on a refund, open it to see where it stands.')}"
    if "HX-Request" in request.headers:
        response = HttpResponse(sentence, status=503, content_type="text/plain; charset=utf-8")
    else:
        response = _without_the_database(503, title, sentence, can_retry=request.method == "GET")
    response["Retry-After"] = "5"
    return response


def _without_the_database(status: int, title: str, sentence: str, *, can_retry: bool = False) -> HttpResponse:
    context = {"title": title, "sentence": sentence, "way_back": True, "can_retry": can_retry}
    return HttpResponse(render_to_string("error.html", context), status=status)
