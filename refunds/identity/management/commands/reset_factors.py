import json
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from approvals.models import User
from refunds.identity.resetting import reset
from refunds.operating.commands import operator


class Command(BaseCommand):
    help = "Remove someone's passkeys, authenticator app and recovery codes, when no admin can."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--json", action="store_true", dest="as_json", help="Print one JSON object.")

    def handle(self, *, email: str, as_json: bool, **options: Any) -> None:
        user = User.objects.filter(email__iexact=email).first()
        if user is None:
            raise CommandError(f"Nobody signs in as {email!r}.")
        removed = reset(user=user, actor=operator())
        sentence = f"Removed {removed}. They are signed out, and their unsent approvals are void."
        self.stdout.write(json.dumps({"removed": removed}) if as_json else sentence)
