"""A clock that every machine shares, to tell whether an answer was asked for before other news arrived."""

from ledger import prepared


def tick() -> int:
    return int(prepared.execute("SELECT nextval('ledger_news_tick')")[0][0])
