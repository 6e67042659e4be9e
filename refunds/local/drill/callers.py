"""The desk's callers over HTTP: systems with a key, and staff with a session. They retry while the desk is down."""

import html
import re
import time
from collections.abc import Mapping
from typing import Any

import requests

from refunds.common.errors import SetupError
from refunds.local.drill.calling import PATIENCE_SECONDS


class Refused(Exception):
    """The desk understood, and said no. Only the REST API gives a code."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(f"{status} {code}: {detail}")
        self.status, self.code = status, code


class KeyHolder:
    def __init__(self, url: str, key: str) -> None:
        self._url, self._headers = f"{url}/api/v1", {"Authorization": f"Bearer {key}"}

    def call(self, method: str, path: str, body: dict[str, Any]) -> dict[str, Any]:
        reply = _send(method, self._url + path, headers=self._headers, json=body)
        answer: dict[str, Any] = reply.json()
        if not reply.ok:
            raise Refused(reply.status_code, answer["code"], answer["detail"])
        return answer


class SignedIn:
    def __init__(self, url: str, email: str, password: str) -> None:
        self._url = url
        self._cookies = _send("GET", f"{url}/accounts/login/").cookies.get_dict()
        self._cookies |= self._post("/accounts/login/", {"login": email, "password": password}).cookies.get_dict()

    def decide(self, proposal_id: object, decision: str, fields: dict[str, object]) -> None:
        """Post one of the review page's forms."""
        review = f"/proposals/{proposal_id}/"
        reply = self._post(f"{review}{decision}/", fields)
        if not reply.headers.get("Location", "").startswith(review):
            raise Refused(reply.status_code, decision, reply.headers.get("Location", "the console refused"))

    def read(self, path: str) -> str:
        return _send("GET", self._url + path, cookies=self._cookies).text

    def submit(self, path: str, fields: Mapping[str, object]) -> str:
        """Post a form, and return where the console leads next. One that it draws again was refused."""
        reply = self._post(path, fields)
        if not reply.is_redirect:
            raise Refused(reply.status_code, path, "the console refused")
        return reply.headers["Location"]

    def fetch(self, order: str) -> None:
        """As from a search that found nothing."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (
            not (reply := self._post("/books/sync/fetch/", {"payment": order}))
            .headers["Location"]
            .startswith("/orders/")
        ):
            if time.monotonic() > deadline:
                raise Refused(reply.status_code, "fetch", f"order {order} was not found")
            time.sleep(0.25)

    def _post(self, path: str, fields: Mapping[str, object]) -> requests.Response:
        form = {**fields, "csrfmiddlewaretoken": self._cookies["csrftoken"]}
        return _send("POST", self._url + path, cookies=self._cookies, data=form)


def hidden_value(page: str, name: str) -> str:
    found = re.search(f'name="{name}" value="([^"]*)"', page)
    return html.unescape(found[1]) if found else ""


def _send(method: str, url: str, **arguments: Any) -> requests.Response:
    """A server error that no crash explains is retried too, and then found in the desk's logs."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    with requests.Session() as session:
        session.trust_env = False
        while True:
            reply = session.request(method, url, allow_redirects=False, timeout=2 * PATIENCE_SECONDS, **arguments)
            # Django answers 400 when it cannot save a session because the database has just gone.
            if reply.status_code < 500 and not (reply.status_code == 400 and "cookies" in arguments):
                return reply
            if time.monotonic() > deadline:
                raise SetupError(f"The drill cannot go on: {method} {url} keeps answering {reply.status_code}.")
            time.sleep(0.25)
