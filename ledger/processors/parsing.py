"""Taking values out of what a processor sent, whatever shape it turns out to have."""

import hmac
from base64 import b64encode
from collections.abc import Iterable
from typing import Annotated, Any
from uuid import UUID

from django.utils.translation import gettext as _
from pydantic import Field

from ledger.errors import Invalid

Reference = Annotated[str, Field(pattern=r"^[!-~]{1,200}$")]
UnixTime = Annotated[int, Field(ge=0, lt=2**35)]


def value_at(data: Any, *path: str) -> Any:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def text_at(data: Any, *path: str) -> str:
    """Printable text that fits a reference's column, or ""."""
    value = value_at(data, *path)
    return value[:200] if isinstance(value, str) and value.isprintable() else ""


def uuid_in(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None


def is_same_signature(expected: str, given: str) -> bool:
    return given.isascii() and hmac.compare_digest(expected, given)


def require_signed_body(body: bytes, signature: str, secrets: Iterable[str]) -> None:
    """As shops sign their webhooks: Base64 of the body's HMAC-SHA256, under any of the secrets."""
    expected = (b64encode(hmac.digest(each.encode(), body, "sha256")).decode() for each in secrets)
    if not any(is_same_signature(each, signature) for each in expected):
        raise Invalid("invalid_signature", _("The signature does not match."))
