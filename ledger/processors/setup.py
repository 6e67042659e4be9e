"""What connecting an account asks for. The settings page and `refund-desk connect` are both drawn from this."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from ledger.errors import Invalid

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

MAX_LENGTH = 500


@dataclass(frozen=True)
class Field:
    name: str
    label: "StrOrPromise"
    # Where to find it.
    hint: "StrOrPromise"
    pattern: str
    # What to say when the pattern does not match. It never quotes the value.
    problem: "StrOrPromise"
    is_required: bool = True
    is_secret: bool = True
    # An option that says where the key goes, and so cannot change.
    is_fixed: bool = False
    # Where there are few values, each with its label. A page offers the first.
    choices: tuple[tuple[str, "StrOrPromise"], ...] = ()

    def accepts(self, value: str) -> bool:
        if not value:
            return not self.is_required
        return len(value) <= MAX_LENGTH and re.fullmatch(self.pattern, value) is not None


@dataclass(frozen=True)
class Permission:
    # In the processor's own words.
    name: str
    # False if refunds work without it, and only the sync of orders needs it.
    is_required: bool = True
    # What it is for, if it is for anything else.
    purpose: "StrOrPromise" = ""


@dataclass(frozen=True)
class Setup:
    # Which key to make, and with what rights.
    advice: "StrOrPromise"
    # The parts of the key. They are stored encrypted, joined by colons.
    key: tuple[Field, ...]
    webhook_secret: Field
    events: tuple[str, ...]
    # Anything else that the adapter needs. These are stored in the clear and kept in history.
    options: tuple[Field, ...] = ()
    # Where a key can be restricted.
    permissions: tuple[Permission, ...] = ()
    # What else to set on the webhook.
    webhook_advice: "StrOrPromise" = ""
    # The adapter sets the webhook up itself.
    subscribes: bool = False

    def join_key(self, values: Mapping[str, str]) -> str:
        return ":".join(values.get(part.name, "") for part in self.key)

    def split_key(self, key: str) -> list[str]:
        """Raises `Invalid` unless every part has its form."""
        values = key.split(":", len(self.key) - 1)
        for part, value in zip(self.key, [*values, *[""] * len(self.key)], strict=False):
            _require(part, value, "invalid_key")
        return values

    def clean_options(self, options: Mapping[str, str]) -> dict[str, str]:
        return clean_values(self.options, options, code="invalid_option")

    def check_webhook_secret(self, secret: str) -> None:
        _require(self.webhook_secret, secret, "invalid_webhook_secret")


def clean_values(fields: Sequence[Field], values: Mapping[str, str], *, code: str) -> dict[str, str]:
    """Those that are not empty. Raises `Invalid` for one that is unknown, missing or of the wrong form."""
    names = [each.name for each in fields]
    if unknown := sorted(set(values) - set(names)):
        sentence = _("It has no option “{name}”. Its options are: {names}.")
        raise Invalid(code, sentence, name=unknown[0][:50], names=", ".join(names) or _("none"))
    for each in fields:
        _require(each, values.get(each.name, ""), code)
    return {name: values[name] for name in names if values.get(name)}


def _require(field: Field, value: str, code: str) -> None:
    if not field.accepts(value):
        raise Invalid(code, "{problem}", problem=str(field.problem), field=field.name)
