from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from refunds.audit import rotation
from refunds.config.data_dir import settings_file
from refunds.local import desk_env
from refunds.operating.commands import OperatorCommand

STEPS = {
    "add": (rotation.add, "Then restart every process of the desk, and run `rotate_keys use`."),
    "use": (
        rotation.use,
        "Then restart every process of the desk. Save a copy of these keys and run `export_head` before you run "
        "`rotate_keys retire`: it drops the old keys, and older backups cannot be read without them.",
    ),
    "retire": (rotation.retire, "Then restart every process of the desk, and take a backup."),
}


class Command(OperatorCommand):
    help = "Rotate the signing and encryption keys: add new ones, use them, then retire the old."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("step", choices=list(STEPS))

    def handle(self, *, step: str, **options: Any) -> None:
        take_step, afterwards = STEPS[step]
        saved, before = desk_env.read_saved(settings.DATA_DIR), rotation.Keys.listed().as_variables()
        variables = take_step().as_variables()
        if all(saved.get(name) == value for name, value in before.items()):
            desk_env.save(settings.DATA_DIR, variables)
            path = settings_file(settings.DATA_DIR)
            self.answer({"ok": True, "saved_in": str(path)}, f"The keys are saved in {path}.", afterwards)
        else:
            lines = [f"{name}={value}" for name, value in variables.items()]
            self.answer(
                {"ok": True, "variables": variables}, "Set these wherever the keys are kept:", *lines, afterwards
            )
