"""All that a view tells a browser: its response, its messages and what it leaves in the session for the next page."""

import json
import zlib
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

from django.conf import settings
from django.contrib import messages
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.template.response import SimpleTemplateResponse
from django.utils.safestring import SafeData, SafeString

from refunds.access.identity.authenticators import has_second_factor


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict[str, str]
    body: str
    # The level, the text, and whether that is HTML.
    notes: list[tuple[int, str, bool]]
    put_in_session: dict[str, Any]
    taken_from_session: list[str]
    rotates_token: bool
    # False for a refusal, or a detour for a password. Sent again later, that form may well go through.
    is_final: bool
    # The cookie of the session that the view put in place of the one that was sent.
    new_session: str = ""
    # A second factor stands behind that session, so what was typed would not earn it again.
    has_second_factor: bool = False

    def to_bytes(self) -> bytes:
        return zlib.compress(json.dumps(asdict(self)).encode())

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return cls(**json.loads(zlib.decompress(stored)))

    def give(self, request: HttpRequest) -> HttpResponse:
        """The browser may have dropped the first response, or have followed it and dropped the page with its secret."""
        if self.new_session:
            request.session = type(request.session)(self.new_session)
            request.session.modified = True
        waiting = _unread_notes(request)
        for level, text, is_html in self.notes:
            if (level, text, is_html) not in waiting:
                messages.add_message(request, level, SafeString(text) if is_html else text)
        for key, value in self.put_in_session.items():
            request.session[key] = value
        for key in self.taken_from_session:
            request.session.pop(key, None)
        if self.rotates_token:
            rotate_token(request)
        if onward := self.headers.get("Location"):
            return HttpResponseRedirect(onward, status=self.status)
        return HttpResponse(self.body, status=self.status, headers=self.headers)


def record(request: HttpRequest, run: Callable[[], HttpResponseBase]) -> tuple[HttpResponseBase, Answer | None]:
    """There is no answer to keep for a download, or for a page that changed nothing, such as a preview."""
    session, secret = deepcopy(dict(request.session.items())), request.META.get("CSRF_COOKIE")
    older, writes = len(_unread_notes(request)), _Writes()
    with connection.execute_wrapper(writes):
        response = run()
    onward = response.get("Location") or response.get("HX-Redirect") or ""
    if not isinstance(response, HttpResponse) or "Content-Disposition" in response or not (onward or writes.any):
        return response, None
    if isinstance(response, SimpleTemplateResponse):
        response.render()
    notes = _unread_notes(request)[older:] if onward else []
    # A warning beside a change is a remark on it. With no change, it is a refusal.
    refusing_level = messages.ERROR if writes.any else messages.WARNING
    is_refused = response.status_code >= 400 or any(level >= refusing_level for level, *_rest in notes)
    answer = Answer(
        status=response.status_code,
        headers=dict(response.items()),
        body=response.text,
        notes=notes,
        put_in_session={key: value for key, value in request.session.items() if session.get(key) != value},
        taken_from_session=[key for key in session if key not in request.session],
        rotates_token=secret is not None and request.META.get("CSRF_COOKIE") != secret,
        is_final=not is_refused and not _is_a_detour(onward),
    )
    return response, _with_the_session(request, answer)


def _with_the_session(request: HttpRequest, answer: Answer) -> Answer:
    """What was put into a new session, such as who is signed in, must never be copied into another."""
    if request.session.is_empty() or request.session.session_key == request.COOKIES.get(settings.SESSION_COOKIE_NAME):
        return answer
    request.session.save()  # A twin that is waiting opens it before this response has left.
    return replace(
        answer,
        put_in_session={},
        taken_from_session=[],
        new_session=request.session.session_key or "",
        has_second_factor=request.user.is_authenticated and has_second_factor(request.user),
    )


class _Writes:
    """Notes whether any row was written, as PostgreSQL reports it."""

    any = False

    def __call__(self, execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]) -> Any:
        result, cursor = execute(sql, params, many, context), context["cursor"]
        if (cursor.statusmessage or "").startswith(("INSERT", "UPDATE", "DELETE")) and cursor.rowcount:
            self.any = True
        return result


def _unread_notes(request: HttpRequest) -> list[tuple[int, str, bool]]:
    storage: Any = messages.get_messages(request)
    notes = list(storage)
    storage.used = False
    for each in notes:
        each.message = str(each.message)  # Once a message has been read, Django no longer resolves a lazy one.
    return [(each.level, each.message, isinstance(each.message, SafeData)) for each in notes]


def _is_a_detour(url: str) -> bool:
    parts = urlsplit(url)
    return parts.path.startswith("/accounts/") and "next" in parse_qs(parts.query)
