"""What one rule says of a refund."""

from dataclasses import dataclass

from django.db import models
from django.utils.translation import gettext_lazy as _


class Answer(models.TextChoices):
    PASS = "pass", _("Passes")
    WAIT = "wait", _("Waits")
    SUPERVISOR = "needs_supervisor", _("Needs a supervisor")
    REFUSE = "refuse", _("Refused")


@dataclass(frozen=True)
class Result:
    rule: str
    answer: Answer
    sentence: str
