"""The `refund-desk` command: Django's management commands, with plain words for the usual mishaps."""

import gc
import os
import re
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import OperationalError

from refunds.common.connections import has_no_connections_left
from refunds.common.environment.data_dir import data_dir, is_production_folder, settings_file
from refunds.common.errors import SetupError

PROGRAM = "refund-desk"
OUR_PACKAGES = ("refunds", "approvals", "ledger")
_WITHOUT_SETTINGS = {
    # Loading them would mix the last run's desk.env into the caller's environment.
    **dict.fromkeys(("bench", "demo", "drill", "evaluate"), "refunds.local"),
    "verify_evidence": "refunds.compliance.audit",  # An auditor runs it with no desk at all.
}


def main() -> None:
    arguments = sys.argv[1:]
    database_was_given = bool(os.environ.get("DATABASE_URL"))
    try:
        _dispatch(arguments)
    except SetupError as error:
        sys.exit(str(error))
    except (OperationalError, ImproperlyConfigured) as error:
        explanation = _explain(error, database_was_given=database_was_given)
        if explanation is None or "--traceback" in arguments:
            raise
        sys.exit(explanation)
    except KeyboardInterrupt:
        sys.exit(130)


def _dispatch(arguments: list[str]) -> None:
    if arguments and (app := _WITHOUT_SETTINGS.get(arguments[0])):
        load_command_class(app, arguments[0]).run_from_argv([PROGRAM, *arguments])
        return
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "refunds.config.settings")
    if arguments[:1] == ["serve"] and "web" in arguments:
        os.environ["REFUND_DESK_POOL_CONNECTIONS"] = "true"
    if arguments[:1] in (["init"], ["migrate"], ["upgrade"]):
        gc.set_threshold(50_000)  # Migrations make so many classes that collecting them would be a quarter of the work.
    if arguments in ([], ["help"], ["--help"], ["-h"]):
        print(_overview())
    elif arguments == ["help", "--all"]:
        execute_from_command_line([PROGRAM, "help"])
    else:
        execute_from_command_line([PROGRAM, *arguments])


def _overview() -> str:
    django.setup()
    ours = {name: app for name, app in sorted(get_commands().items()) if app.partition(".")[0] in OUR_PACKAGES}
    width = max(map(len, ours))
    summaries = {name: load_command_class(app, name).help.strip().partition("\n")[0] for name, app in ours.items()}
    return "\n".join(
        [
            f"Usage: {PROGRAM} COMMAND [OPTIONS]\n",
            *(f"  {name:<{width}}   {summary}" for name, summary in summaries.items()),
            f"\n`{PROGRAM} help COMMAND` lists a command's options. `{PROGRAM} help --all` adds Django's own commands.",
            f"Data folder: {data_dir()} (set REFUND_DESK_DATA_DIR to use another).",
        ]
    )


def _explain(error: Exception, *, database_was_given: bool) -> str | None:
    """One sentence, or None for an error that is not about finding the desk and deserves its traceback."""
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    if has_no_connections_left(error):
        return (
            f"The database has no connections left: {cause}. Stopping the desk’s workers frees some, "
            "and no refund is sent without them."
        )
    if getattr(error.__cause__, "sqlstate", None):  # The server answered, so it is running.
        return None
    if isinstance(error, ImproperlyConfigured) and not re.search("SECRET_KEY|REFUND_DESK_|_URL must", str(error)):
        return None
    folder = data_dir()
    if not database_was_given and not settings_file(folder).is_file():
        return (
            f"There is no desk in {folder}: start one with `{PROGRAM} demo`, "
            "or set REFUND_DESK_DATA_DIR or DATABASE_URL to find yours."
        )
    if isinstance(error, ImproperlyConfigured):
        return f"The desk is not fully configured: {cause}."
    if database_was_given or is_production_folder(folder) or "FATAL" in cause:
        return f"The database in DATABASE_URL cannot be reached: {cause}."
    return f"The database of the desk in {folder} is not running: start it with `{PROGRAM} demo` and try again."


if __name__ == "__main__":
    main()
