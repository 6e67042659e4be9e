import shutil
from contextlib import ExitStack, closing

import psycopg
import pytest

from refunds.local import migrated_database
from refunds.local.desk import LocalDesk
from refunds.local.migrated_database import schema_digest
from tests.support.paths import CHECKOUT


@pytest.fixture
def start(services, monkeypatch, tmp_path):
    """Migrates a new throwaway desk, with one small migration. Gives what it holds, and how often that has run."""
    runs = []

    def migrate(desk, *arguments):
        runs.append(arguments)
        with psycopg.connect(desk.database_url) as connection:
            connection.execute("CREATE TABLE made AS SELECT 42")

    def start():
        desk = desks.enter_context(closing(LocalDesk.throwaway().open()))
        desk.start("postgres")
        desk.migrate()
        with psycopg.connect(desk.database_url) as connection:
            return connection.execute("TABLE made").fetchall(), len(runs)

    monkeypatch.setattr(LocalDesk, "manage", migrate)
    monkeypatch.setattr(migrated_database, "cache_dir", lambda: tmp_path / "cache")
    with ExitStack() as desks:
        yield start


def test_a_damaged_dump_is_made_again_and_a_sound_one_saves_migrating(start, tmp_path):
    assert start() == ([(42,)], 1)
    [dump] = tmp_path.rglob("*.dump")
    dump.write_bytes(dump.read_bytes()[:-40])
    assert start() == ([(42,)], 2)
    assert start() == ([(42,)], 2)


def test_a_desk_starts_where_no_dump_can_be_kept(start, tmp_path):
    (tmp_path / "cache").write_text("A file in place of the folder.")
    assert start() == ([(42,)], 1)


def test_a_changed_migration_or_list_of_apps_outdates_the_dump_and_other_code_does_not(tmp_path):
    decisive = [
        "refunds/config/settings.py",
        "ledger/apps.py",
        "refunds/orders/imports/migrations/0001_order_imports.py",
    ]
    for name in [*decisive, "refunds/cli.py"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, tmp_path / name)

    def outdates(name):
        before = schema_digest(tmp_path)
        (tmp_path / name).write_text("# Changed.")
        return schema_digest(tmp_path) != before

    assert [outdates(name) for name in [*decisive, "refunds/cli.py"]] == [True, True, True, False]
