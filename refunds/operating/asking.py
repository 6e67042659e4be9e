"""What `connect` is given: options as arguments, and secrets from a file or a terminal, which others can't see."""

import getpass
import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from ledger.errors import Invalid
from ledger.processors.setup import Field, clean_values

_MAX_SECRETS_BYTES = 10_000


def options_from(fields: Sequence[Field], pairs: list[str], saved: Mapping[str, str] | None) -> dict[str, str]:
    """`saved` is None for something new."""
    if not all("=" in each for each in pairs):
        raise Invalid("invalid_option", "Write each option as --option NAME=VALUE.")
    options = {**(saved or {}), **dict(each.split("=", 1) for each in pairs)}
    if saved is None and not pairs and sys.stdin.isatty():
        options = {each.name: _ask(each) for each in fields}
    if missing := [each.name for each in fields if each.is_required and each.name not in options]:
        raise Invalid("invalid_option", "It needs --option {name}=VALUE.", name=missing[0])
    return clean_values(fields, options, code="invalid_option")


def secrets_from(source: str | None, *, known: Sequence[Field], wanted: Sequence[Field]) -> dict[str, str]:
    if source:
        return _read_secrets(source, [each.name for each in known])
    if wanted and not sys.stdin.isatty():
        sentence = "There is no terminal to ask on. Use --secrets-from, with JSON that has: {names}."
        raise Invalid("secrets_needed", sentence, names=", ".join(each.name for each in wanted))
    return {each.name: _ask(each) for each in wanted}


def _read_secrets(source: str, known: list[str]) -> dict[str, str]:
    try:
        with nullcontext(sys.stdin.buffer) if source == "-" else Path(source).open("rb") as file:
            values = json.loads(file.read(_MAX_SECRETS_BYTES))
    except OSError as error:
        # Not the name, which may be a secret that was given in a file's place.
        raise Invalid("invalid_secrets", "The secrets file cannot be read: {why}.", why=error.strerror) from None
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict) or not all(name in known and isinstance(values[name], str) for name in values):
        sentence = "The secrets must be one JSON object of strings, with only these names: {names}."
        raise Invalid("invalid_secrets", sentence, names=", ".join(known))
    return {name: value.strip() for name, value in values.items()}


def _ask(field: Field) -> str:
    print(field.hint, file=sys.stderr)
    if field.is_secret:
        return getpass.getpass(f"{field.label}: ").strip()
    print(f"{field.label}: ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()
