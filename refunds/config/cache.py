"""Django's database cache, less its trust: a pickle written into the table would run as the desk, with its keys."""

import base64
import datetime
import io
import pickle
from collections.abc import Iterable
from typing import Any

from django.core.cache.backends.db import DatabaseCache
from django.utils import timezone

from ledger.db import revisions, sql

_CLASSES = {("datetime", each.__name__): each for each in (datetime.datetime, datetime.timedelta, datetime.timezone)}


class PlainDataCache(DatabaseCache):
    """Holds text, numbers, times and collections of them. Anything else counts as missing."""

    def __init__(self, table: str, params: dict[str, Any]) -> None:
        super().__init__(table, params)
        self._select = f'SELECT cache_key, value FROM "{table}" WHERE cache_key = ANY(%s) AND expires >= %s'
        self._delete_expired = f'DELETE FROM "{table}" WHERE expires < %s'

    def clear_expired(self) -> None:
        """Django does it only once the table is full."""
        sql.run(self._delete_expired, [timezone.now()])

    def get_many(self, keys: Iterable[Any], version: int | None = None) -> dict[Any, Any]:
        asked, found = {self.make_and_validate_key(key, version=version): key for key in keys}, {}
        for key, value in sql.run(self._select, [list(asked), timezone.now()]):
            try:
                found[asked[key]] = _PlainUnpickler(io.BytesIO(base64.b64decode(value))).load()
            except (pickle.UnpicklingError, ValueError, EOFError):
                revisions.raise_alarm("a row of the cache")
        return found


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _CLASSES:
            raise pickle.UnpicklingError(f"{module}.{name} is not plain data.")
        return _CLASSES[module, name]
