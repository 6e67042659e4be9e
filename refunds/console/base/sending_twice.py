"""A form that is sent twice acts once, and both sendings get the first one's answer.

Django masks the CSRF token anew for each page that it draws, so the token with what was typed names one sending. This
spares people a wrong answer and a second invitation. No money rests on it: the ledger has its own keys, and if an
answer is lost here, the view simply runs again.
"""

import json
import time
from base64 import urlsafe_b64encode
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from hashlib import sha256
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest, HttpResponseBase
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from ledger.db.locks import semaphore
from ledger.errors import Conflict
from refunds.console.base.answers import Answer, record
from refunds.console.base.error_pages import error_page

# Longer than a view waits for a mail server or a processor.
LONGEST_WAIT_SECONDS = 60
_PAUSE_SECONDS = 0.05
_SIGNING_IN, _OUTDATED = "signing in", "outdated"


def answer_once(request: HttpRequest, run: Callable[[], HttpResponseBase], *, scope: object = "") -> HttpResponseBase:
    """Call `run`, unless this very sending has been answered. It opens no transaction, so `run` may call out."""
    if request.method != "POST" or not _page_token(request):
        return run()
    sending, overlaps = _Sending(request, scope), None
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while time.monotonic() < deadline:
        with semaphore(sending.name) as is_our_turn:
            if is_our_turn:
                return _answer(request, sending, run, overlaps=bool(overlaps))
        if overlaps is None:
            # Waiting proves nothing by itself: the one in front may only be fetching an old answer too.
            overlaps = sending.earlier_answer() is None
        time.sleep(_PAUSE_SECONDS)
    sentence = _("You sent this twice, and the first is still being worked on. Look again in a moment.")
    raise Conflict("still_working", sentence)


def may_replace_the_session(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """For the forms around signing in. Nothing may read the session before this, since a twin's is being replaced."""

    @wraps(view)
    def admit(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            return answer_once(request, lambda: view(request, *args, **kwargs), scope=_SIGNING_IN)
        except Conflict as refusal:
            return error_page(request, 409, _("That can’t be done"), refusal.message)

    return never_cache(sensitive_post_parameters()(admit))


def answer_to_an_outdated_twin(request: HttpRequest) -> HttpResponseBase | None:
    """For a form whose CSRF token was ended by its own first sending. It runs nothing, and gives no session."""
    earlier = _Sending(request, _OUTDATED).earlier_answer() if _page_token(request) else None
    return earlier.give(request) if earlier else None


class _Sending:
    """Its answer may hold a new key, so like a session it opens only with the cookie, which the database lacks."""

    def __init__(self, request: HttpRequest, scope: object, *, session: str = "") -> None:
        self.scope, cookies = scope, request.COOKIES
        # Before there is a session, only the CSRF cookie tells this browser from one that was tricked into sending.
        browser = session or cookies.get(settings.SESSION_COOKIE_NAME) or cookies.get(settings.CSRF_COOKIE_NAME)
        # htmx can leave a form in place. Once the page has had an answer, pressing it again is meant.
        page = [_page_token(request), request.headers.get("HX-Request"), request.headers.get("X-Answers-Seen")]
        sent = [request.get_full_path(), sorted(request.POST.lists()), _files(request)]
        whole = json.dumps([browser, str(scope), page, sent])
        self.name = "form:" + salted_hmac("form name", whole, algorithm="sha256").hexdigest()
        self._cipher = Fernet(urlsafe_b64encode(salted_hmac("form answer", whole, algorithm="sha256").digest()))

    def earlier_answer(self) -> Answer | None:
        try:
            return Answer.from_bytes(self._cipher.decrypt(str(cache.get(self.name, "")).encode()))
        except InvalidToken:
            return None

    def keep(self, answer: Answer) -> None:
        lasts = answer.is_final and not answer.new_session and self.scope not in (_SIGNING_IN, _OUTDATED)
        seconds = settings.SESSION_COOKIE_AGE if lasts else LONGEST_WAIT_SECONDS
        cache.set(self.name, self._cipher.encrypt(answer.to_bytes()).decode(), seconds)


def _answer(
    request: HttpRequest, sending: _Sending, run: Callable[[], HttpResponseBase], *, overlaps: bool
) -> HttpResponseBase:
    if earlier := sending.earlier_answer():
        if earlier.has_second_factor and not overlaps:
            # A code works once. Only a twin that came while it still worked, and might have been first, shares in it.
            earlier = replace(earlier, new_session="")
        if earlier.is_final or overlaps:
            return earlier.give(request)
        cache.delete(sending.name)  # What was refused may have been mended since.
    response, answer = record(request, run)
    if answer and sending.scope == _SIGNING_IN:
        # allauth refuses with a 200, and counts each wrong guess. What it notes in a session is proof, and stays there.
        answer = replace(answer, put_in_session={}, taken_from_session=[]) if "Location" in response else None
    if answer:
        sending.keep(answer)
        _keep_for_the_new_cookies(request, sending, answer)
    return response


def _keep_for_the_new_cookies(request: HttpRequest, sending: _Sending, answer: Answer) -> None:
    """The browser may take the first answer's cookies, and only then send the form again."""
    if answer.is_final and (answer.new_session or answer.rotates_token):
        told = replace(answer, new_session="", rotates_token=False, put_in_session={}, taken_from_session=[])
        _Sending(request, _OUTDATED if answer.rotates_token else sending.scope, session=answer.new_session).keep(told)


def _page_token(request: HttpRequest) -> str:
    """Empty for a poll, and for a program that sends the bare cookie, which is the same on every page."""
    by_hand = request.headers.get("X-CSRFToken", "") if "X-By-Hand" in request.headers else ""
    token = request.POST.get("csrfmiddlewaretoken") or by_hand
    return "" if token == request.COOKIES.get(settings.CSRF_COOKIE_NAME) else token


def _files(request: HttpRequest) -> list[tuple[str, str | None, str]]:
    found = []
    for field, files in request.FILES.lists():
        for file in files:
            digest = sha256()
            for chunk in file.chunks():
                digest.update(chunk)
            file.seek(0)
            found.append((field, file.name, digest.hexdigest()))
    return found
