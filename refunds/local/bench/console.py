"""A signed-in member at the real web server, with a stopwatch."""

import re
import time
from html import unescape
from typing import Any

import requests
from django.conf import settings

from refunds.common.errors import SetupError

_HIDDEN_FIELD = re.compile(r'<input type="hidden" name="(\w+)" value="([^"]*)"')


class Console:
    def __init__(self, url: str, *, email: str, password: str) -> None:
        self._url, self._session = url, requests.Session()
        self._session.trust_env = False
        self.get("/accounts/login/")
        self.post("/accounts/login/", {"login": email, "password": password})

    def get(self, path: str) -> float:
        """Milliseconds until the whole answer has come."""
        return self._timed("GET", path, (200, 302) if path.startswith("/search/") else (200,))[0]

    def post(self, path: str, fields: dict[str, str]) -> float:
        token = {"csrfmiddlewaretoken": self._session.cookies[settings.CSRF_COOKIE_NAME]}
        return self._timed("POST", path, (302,), data={**fields, **token})[0]

    def approve_form(self, proposal_id: object) -> tuple[str, dict[str, str]]:
        """Open the review, and return what its button would post."""
        page = self._timed("GET", f"/proposals/{proposal_id}/", (200,))[1].text
        form = page.partition('<form id="approve"')[2].partition("</form>")[0]
        return f"/proposals/{proposal_id}/approve/", _hidden_in(form)

    def turn_off(self) -> float:
        return self.post("/switch/", {"reason": "Benchmark"})

    def turn_on(self) -> None:
        self.post("/switch/on/", _hidden_in(self._timed("GET", "/switch/on/", (200,))[1].text))

    def call_api(self, method: str, path: str, key: str, body: dict[str, Any]) -> Any:
        headers = {"Authorization": f"Bearer {key}"}
        return self._timed(method, f"/api/v1{path}", (200, 201), json=body, headers=headers)[1].json()

    def _timed(self, method: str, path: str, good: tuple[int, ...], **options: Any) -> tuple[float, requests.Response]:
        began = time.perf_counter()
        answer = self._session.request(method, self._url + path, allow_redirects=False, timeout=60, **options)
        took_ms = (time.perf_counter() - began) * 1000
        if answer.status_code not in good:
            raise SetupError(f"The benchmark cannot go on: {method} {path} answered {answer.status_code}.")
        return took_ms, answer


def _hidden_in(form: str) -> dict[str, str]:
    return {name: unescape(value) for name, value in _HIDDEN_FIELD.findall(form)}
