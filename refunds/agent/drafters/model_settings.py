"""Which model drafts, where it is served, and how much one draft may use. Needs neither Django nor the model's SDK."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from urllib.parse import urlsplit

PREFIX = "REFUND_DESK_MODEL"
PROTOCOLS = ("anthropic", "openai")


class ModelNotReady(Exception):
    """Its sentence names the setting to correct, and never a key."""


@dataclass(frozen=True)
class ModelSettings:
    protocol: str
    name: str
    url: str | None
    key: str = field(repr=False)
    seconds: int
    tokens: int


def model_variables(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    return {name: value.strip() for name, value in environment.items() if name.startswith(PREFIX) and value.strip()}


def read_model_settings(variables: Mapping[str, str]) -> ModelSettings:
    protocol, _colon, name = variables.get(PREFIX, "").partition(":")
    url, key = variables.get(f"{PREFIX}_URL"), variables.get(f"{PREFIX}_KEY", "")
    if protocol not in PROTOCOLS or not name:
        raise ModelNotReady(f"{PREFIX} must be anthropic:NAME or openai:NAME.")
    if url and not _is_web_address(url):
        raise ModelNotReady(f"{PREFIX}_URL must be an http or https address.")
    if not url and not key:
        raise ModelNotReady(f"Set {PREFIX}_KEY, or {PREFIX}_URL for a server that needs no key.")
    if not find_spec("pydantic_ai") or not find_spec(protocol):
        raise ModelNotReady(f"{PREFIX} is set, but its libraries are missing: install refund-desk[model].")
    seconds = _whole_number(variables, f"{PREFIX}_SECONDS", default=60, most=600)
    tokens = _whole_number(variables, f"{PREFIX}_TOKENS", default=100_000, most=10_000_000)
    return ModelSettings(protocol, name, url, key, seconds, tokens)


def _is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


def _whole_number(variables: Mapping[str, str], name: str, *, default: int, most: int) -> int:
    text = variables.get(name, str(default))
    if not (text.isascii() and text.isdecimal() and len(text) < 10 and 1 <= int(text) <= most):
        raise ModelNotReady(f"{name} must be a whole number from 1 to {most:,}.")
    return int(text)
