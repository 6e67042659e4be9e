from typing import Any

from django.core.management.base import CommandError, CommandParser

from approvals.models import User
from refunds.identity.resetting import reset
from refunds.operating.commands import OperatorCommand, operator


class Command(OperatorCommand):
    help = "Remove someone's passkeys, authenticator app and recovery codes, when no admin can."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email")

    def handle(self, *, email: str, **options: Any) -> None:
        user = User.objects.filter(email__iexact=email).first()
        if user is None:
            raise CommandError(f"Nobody signs in as {email!r}.")
        removed = reset(user=user, actor=operator())
        sentence = f"Removed {removed}. They are signed out, and their unsent approvals are void."
        self.answer({"removed": removed}, sentence)
