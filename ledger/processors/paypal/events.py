"""PayPal's webhooks. It signs only a CRC-32 of the body, so an event is never more than a hint of where to look."""

import hashlib
import json
import re
import zlib
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from django.utils.translation import gettext as _

from ledger.errors import Invalid
from ledger.processors import http
from ledger.processors.contract import Credentials, Hint, ReadFailed
from ledger.processors.parsing import text_at, value_at
from ledger.processors.paypal import objects
from ledger.processors.paypal.api import HOSTS

_CERTIFICATE_URL = re.compile(r"https://([a-z.-]+)(/v1/notifications/certs/[A-Za-z0-9-]{1,100})")
# A web worker waits for this. PayPal sends the event again if it runs out.
_CERTIFICATE_TIMEOUT_SECONDS = 5
_OF_A_REFUND = ("PAYMENT.CAPTURE.REFUNDED", "PAYMENT.REFUND.")


def verify(body: bytes, headers: Mapping[str, str], credentials: Credentials, *, mode: str) -> None:
    """Raises `Invalid`, or `ReadFailed` if PayPal's certificate cannot be had just now.

    The time is signed but not judged: PayPal retries for three days, and a replay only repeats a stored event.
    """
    named = {name.lower(): value for name, value in headers.items()}
    address = _CERTIFICATE_URL.fullmatch(named.get("paypal-cert-url", ""))
    is_paypals = address and address[1] in HOSTS[mode] and named.get("paypal-auth-algo") == "SHA256withRSA"
    if address and is_paypals and credentials.webhook_secrets:
        url = credentials.base_url + address[2] if credentials.base_url else address[0]
        transmission = f"{named.get('paypal-transmission-id')}|{named.get('paypal-transmission-time')}"
        for webhook_id in credentials.webhook_secrets:
            with suppress(InvalidSignature, ValueError):
                signature = b64decode(named.get("paypal-transmission-sig", ""), validate=True)
                signed = f"{transmission}|{webhook_id}|{zlib.crc32(body)}".encode()
                _key_at(url).verify(signature, signed, padding.PKCS1v15(), hashes.SHA256())
                return
    raise Invalid("invalid_signature", _("The PAYPAL-TRANSMISSION-SIG header or its certificate is missing or wrong."))


def read_event(body: bytes, *, mode: str) -> Hint:
    try:
        event = json.loads(body)
    except (ValueError, RecursionError):
        event = None
    if not (event_type := text_at(event, "event_type")[:100]):
        raise Invalid("invalid_event", _("The body is not a PayPal event."))
    resource = value_at(event, "resource")
    refund = text_at(resource, "id") if event_type.startswith(_OF_A_REFUND) else ""
    # Not the event's own id: a body made to fit a genuine signature could claim that of one still to come.
    return Hint(hashlib.sha256(body).hexdigest(), event_type, mode, refund, _captures_in(resource, event_type))


def _captures_in(resource: Any, event_type: str) -> tuple[str, ...]:
    named: list[str] = []
    if event_type.startswith("CUSTOMER.DISPUTE."):
        named = [text_at(each, "seller_transaction_id") for each in objects.list_at(resource, "disputed_transactions")]
    elif event_type.startswith((*_OF_A_REFUND, "PAYMENT.CAPTURE.REVERSED")):
        named = [objects.capture_of(resource)]
    return tuple(filter(None, named))


def _key_at(url: str) -> rsa.RSAPublicKey:
    certificate = _certificate_at(url)
    key = certificate.public_key()
    is_current = certificate.not_valid_before_utc <= datetime.now(UTC) <= certificate.not_valid_after_utc
    if not (is_current and isinstance(key, rsa.RSAPublicKey)):
        raise InvalidSignature
    return key


@lru_cache(maxsize=16)
def _certificate_at(url: str) -> x509.Certificate:
    """TLS to PayPal's own host vouches for it. The request carries no credential, and follows no redirect."""
    try:
        reply = http.request("GET", url, headers={}, timeout_seconds=_CERTIFICATE_TIMEOUT_SECONDS)
    except http.NoReply as error:
        raise ReadFailed(error.code) from None
    if reply.status == 404:
        raise InvalidSignature
    if reply.status != 200:
        raise ReadFailed(f"http_{reply.status}")
    with ReadFailed.if_unreadable():
        return x509.load_pem_x509_certificate(reply.body)
