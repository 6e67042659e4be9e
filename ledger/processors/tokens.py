"""Access tokens from OAuth's client-credentials grant. Reads fetch them, so that a send stays one request.

The ledger reads before every send, in the same process. Tokens stay in its memory, and are never stored.
"""

import re
import time
from collections.abc import Callable, Hashable

from ledger.processors import http
from ledger.processors.contract import ReadFailed
from ledger.processors.parsing import value_at

# A token is renewed this long before it expires, so that a send never meets one that has.
_RENEWAL_SECONDS = 3600

# Each token, and when to renew it.
_held: dict[Hashable, tuple[str, float]] = {}


class AccessToken:
    """`owner` is the address and the credentials. `ask` makes the request, and raises `ReadFailed` if it is refused."""

    def __init__(self, owner: Hashable, ask: Callable[[], http.Response]) -> None:
        self._owner, self._ask = owner, ask

    def held(self) -> str:
        """For a send. Empty until a read has fetched one."""
        return _held.get(self._owner, ("", 0))[0]

    def fresh(self) -> str:
        """For a read. Raises `NoReply` or `ReadFailed`."""
        token, renew_at = _held.get(self._owner, ("", 0))
        return token if time.time() < renew_at else self._renew()

    def forget(self) -> None:
        _held.pop(self._owner, None)

    def _renew(self) -> str:
        granted = self._ask().json()
        token, seconds = value_at(granted, "access_token"), value_at(granted, "expires_in")
        if not (isinstance(token, str) and re.fullmatch("[!-~]{1,4096}", token) and isinstance(seconds, int)):
            raise ReadFailed("unreadable_reply")
        _held[self._owner] = token, time.time() + max(seconds - _RENEWAL_SECONDS, seconds // 2)
        return token
