"""A clock that every machine shares, to tell whether an answer was asked for before other news arrived."""

from django.db import connection


def tick() -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT nextval('ledger_news_tick')")
        return int(cursor.fetchone()[0])
