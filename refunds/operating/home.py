"""Noticing that the database was loaded from a dump. A snapshot or a point-in-time recovery leaves no such trace."""

from django.db import connection, transaction

from refunds.operating.models import Home


def was_restored() -> bool:
    """Vacuuming, physical replication and pg_upgrade change neither number."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT FROM operating_home WHERE table_oid <> tableoid::int8 OR written_in <> xmin::text::int8")
        return bool(cursor.rowcount)


@transaction.atomic
def settle_in() -> None:
    Home.objects.all().delete()
    Home.objects.create(table_oid=0)  # PostgreSQL's numbers can be read only from a row that exists.
    with connection.cursor() as cursor:
        cursor.execute("UPDATE operating_home SET table_oid = tableoid::int8, written_in = xmin::text::int8")
