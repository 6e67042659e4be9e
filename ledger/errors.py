"""Why the desk said no. The class says what sort of refusal it is; the code names the rule and never changes."""

from typing import Any


class Refusal(Exception):
    """Nothing was changed. `message` is a sentence for a person, and `details` holds the figures that fill it."""

    def __init__(self, code: str, sentence: str, /, **details: Any) -> None:
        self.code = code
        self.message = sentence.format(**details)
        self.details = details
        super().__init__(self.message)


class Invalid(Refusal):
    """The input is wrong in itself, and sending it again will not help."""


class NotFound(Refusal):
    """There is no such record, or it is someone else's. The two are never told apart."""


class Forbidden(Refusal):
    """This person lacks the authority."""


class Conflict(Refusal):
    """The input is sound, but the records as they stand forbid it."""
