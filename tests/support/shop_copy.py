"""Most tests begin with the same shop. Copying its rows and objects is several times quicker than opening it."""

import os
import pickle
from datetime import timedelta
from functools import cache

import time_machine
from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

# After this the shop is opened afresh, so that to every test it is a shop that has only just opened.
LIFETIME = timedelta(seconds=20)
MIGRATED_APPS = ("auth", "contenttypes")


class ShopCopy:
    def __init__(self):
        self._circumstances = self._made_at = self._statements = self._objects = self._last_test = None

    def of(self, open_shop, *depends_on):
        """What `open_shop` returns, with the rows that it writes.

        It really runs in a database that is not empty, under a test's own clock, and for a test that asks again,
        which may want another desk and not this one as it was.
        """
        test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
        asks_again, self._last_test = test == self._last_test, test
        if asks_again or time_machine.escape_hatch.is_travelling():
            return open_shop()
        keys = [settings.SECRET_KEY, *settings.SIGNING_KEYS, *settings.ENCRYPTION_KEYS, *settings.PASSWORD_HASHERS]
        circumstances = [connection.settings_dict["NAME"], settings.PRODUCTION, *keys, *depends_on]
        with transaction.atomic():
            # So that nothing which a worker writes meanwhile gets into the copy.
            _run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            if not _filled_tables():
                if circumstances != self._circumstances or timezone.now() - self._made_at > LIFETIME:
                    return self._make(open_shop, circumstances)
                _run(self._statements)
                return pickle.loads(self._objects)
        return open_shop()

    def _make(self, open_shop, circumstances):
        made_at, sequences = timezone.now(), _sequences()
        objects = open_shop()
        # The replica role skips triggers, which these rows have passed once.
        statements = ["SET LOCAL session_replication_role = replica", *map(_insert_of, _filled_tables())]
        statements += [f"SELECT setval('{name}', {value})" for name, value in _sequences() - sequences]
        self._statements, self._objects = "; ".join(statements), pickle.dumps(objects)
        self._circumstances, self._made_at = circumstances, made_at
        return objects


def _run(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def _sequences():
    return set(_run("SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = 'public'"))


def _filled_tables():
    return [table for table, is_filled in zip(_tables(), _run(_which_are_filled())[0], strict=True) if is_filled]


@cache
def _tables():
    models = [each for each in apps.get_models(include_auto_created=True) if each._meta.app_label not in MIGRATED_APPS]
    return sorted({each._meta.db_table for each in models if each._meta.managed})


@cache
def _which_are_filled():
    return "SELECT " + ", ".join(f'EXISTS (TABLE "{table}")' for table in _tables())


def _insert_of(table):
    [(rows,)] = _run(f'SELECT quote_literal(array_agg(each_row)::text) FROM "{table}" each_row')
    return f'INSERT INTO "{table}" SELECT * FROM unnest({rows}::"{table}"[])'
