"""A form that is sent twice acts once, and both sendings get the first one's answer.

Django masks the CSRF token anew for each page that it draws, so the token with what was typed names one sending. This
spares people a wrong answer and a second invitation. No money rests on it: the ledger has its own keys, and if an
answer is lost here, the view simply runs again.
"""

import json
import time
from base64 import urlsafe_b64encode
from collections.abc import Callable
from hashlib import sha256

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest, HttpResponseBase
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from ledger.db.locks import semaphore
from ledger.errors import Conflict
from refunds.console.base.answers import Answer, record

# Longer than a view waits for a mail server or a processor.
LONGEST_WAIT_SECONDS = 60
_PAUSE_SECONDS = 0.05


def answer_once(request: HttpRequest, run: Callable[[], HttpResponseBase], *, scope: object = "") -> HttpResponseBase:
    """Call `run`, unless this very sending has been answered. It opens no transaction, so `run` may call out."""
    if request.method != "POST" or not (token := _page_token(request)):
        return run()
    sending, has_waited = _Sending(request, token, scope), False
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while time.monotonic() < deadline:
        with semaphore(sending.name) as is_our_turn:
            if is_our_turn:
                return _answer(request, sending, run, has_waited=has_waited)
        has_waited = True
        time.sleep(_PAUSE_SECONDS)
    sentence = _("You sent this twice, and the first is still being worked on. Look again in a moment.")
    raise Conflict("still_working", sentence)


class _Sending:
    """Its answer may hold a new key, so like a session it opens only with the cookie, which the database lacks."""

    def __init__(self, request: HttpRequest, token: str, scope: object) -> None:
        # htmx can leave a form in place. Once the page has had an answer, pressing it again is meant.
        page = [token, request.headers.get("HX-Request"), request.headers.get("X-Answers-Seen")]
        sent = [request.get_full_path(), sorted(request.POST.lists()), _files(request)]
        whole = json.dumps([request.session.session_key, str(scope), page, sent])
        self.name = "form:" + salted_hmac("form name", whole, algorithm="sha256").hexdigest()
        self._cipher = Fernet(urlsafe_b64encode(salted_hmac("form answer", whole, algorithm="sha256").digest()))

    def earlier_answer(self) -> Answer | None:
        try:
            return Answer.from_bytes(self._cipher.decrypt(str(cache.get(self.name, "")).encode()))
        except InvalidToken:
            return None

    def keep(self, answer: Answer) -> None:
        seconds = settings.SESSION_COOKIE_AGE if answer.is_final else LONGEST_WAIT_SECONDS
        cache.set(self.name, self._cipher.encrypt(answer.to_bytes()).decode(), seconds)


def _answer(
    request: HttpRequest, sending: _Sending, run: Callable[[], HttpResponseBase], *, has_waited: bool
) -> HttpResponseBase:
    if earlier := sending.earlier_answer():
        if earlier.is_final or has_waited:
            return earlier.give(request)
        cache.delete(sending.name)  # What was refused may have been mended since.
    response, answer = record(request, run)
    if answer:
        sending.keep(answer)
    return response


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
