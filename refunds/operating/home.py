"""Noticing that the database was loaded from a dump. A snapshot or a point-in-time recovery leaves no such trace."""

from django.db import connection, transaction

from refunds.operating.models import Home


def was_restored() -> bool:
    return Home.objects.exclude(table_oid=_table_oid()).exists()


@transaction.atomic
def settle_in() -> None:
    Home.objects.all().delete()
    Home.objects.create(table_oid=_table_oid())


def _table_oid() -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT %s::regclass::oid::bigint", [Home._meta.db_table])
        return int(cursor.fetchone()[0])
