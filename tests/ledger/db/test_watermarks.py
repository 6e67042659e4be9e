from django.db import connection

from ledger.db.watermarks import News
from ledger.models import Note

INSERT = "INSERT INTO ledger_note (text, created_at) VALUES (%s, now())"


def read():
    news = News("test", [Note])
    texts = set(news.rows(Note).values_list("text", flat=True))
    news.finish()
    return texts


def test_a_row_that_commits_below_one_already_read_is_not_missed(database):
    Note.objects.create(text="old")
    assert (read(), read()) == ({"old"}, set())
    slow, slower = connection.copy(), connection.copy()
    try:
        slow.cursor().execute("BEGIN")
        slow.cursor().execute(INSERT, ["slow"])
        Note.objects.create(text="quick")
        assert read() == read() == {"quick"}

        # With someone always writing, the mark still moves.
        slower.cursor().execute("BEGIN")
        slower.cursor().execute(INSERT, ["slower"])
        slow.cursor().execute("COMMIT")
        Note.objects.create(text="later")
        assert (read(), read()) == ({"slow", "quick", "later"}, {"later"})
        slower.cursor().execute("COMMIT")
    finally:
        slow.close()
        slower.close()
    assert (read(), read()) == ({"slower", "later"}, set())


def test_news_that_was_not_finished_is_given_again(database):
    read()
    Note.objects.create(text="new")
    assert News("test", [Note])
    assert read() == {"new"}
    assert not News("test", [Note])
