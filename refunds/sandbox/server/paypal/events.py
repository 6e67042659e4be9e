"""PayPal's webhooks, and the certificate that verifies them."""

import json
import zlib
from base64 import b64encode
from datetime import UTC, datetime
from functools import cache
from uuid import uuid4

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from refunds.sandbox.server.books import Dispute, Refund
from refunds.sandbox.server.dialect import Json, Sealed
from refunds.sandbox.server.outbox import ABOUT_A_DISPUTE, Event, EventKind
from refunds.sandbox.server.paypal import objects
from refunds.sandbox.server.switches import Switches

CERTIFICATE_PATH = "/v1/notifications/certs/CERT-sandbox-0001"

_OF_A_REFUND = {
    "COMPLETED": "PAYMENT.CAPTURE.REFUNDED",
    "PENDING": "PAYMENT.REFUND.PENDING",
    "FAILED": "PAYMENT.REFUND.FAILED",
}
_OF_A_DISPUTE = dict(zip(ABOUT_A_DISPUTE, ("CREATED", "UPDATED", "RESOLVED"), strict=True))


def event_names(kind: EventKind, snapshot: Json, switches: Switches) -> list[str]:
    """There is no event for a bank reference, nor for a cancelled refund."""
    if kind in _OF_A_DISPUTE:
        return [f"CUSTOMER.DISPUTE.{_OF_A_DISPUTE[kind]}"]
    if kind not in (EventKind.REFUND_CREATED, EventKind.REFUND_UPDATED):
        return []
    name = _OF_A_REFUND.get(objects.STATUSES[snapshot["status"]])
    return [name] if name and (snapshot["idempotency_key"] or switches.announces_others_refunds) else []


def event_object(event: Event, switches: Switches) -> Json:
    if event.kind in ABOUT_A_DISPUTE:
        kind, resource = "dispute", objects.dispute_resource(Dispute(**event.snapshot))
    else:
        kind, resource = "refund", objects.refund_resource(Refund(**event.snapshot), switches)
    return {
        "id": f"WH-{event.token.upper()}",
        "event_version": "1.0",
        "create_time": objects.moment(event.created),
        "resource_type": kind,
        "event_type": event.name,
        "resource": resource,
    }


def seal(event: Json, webhook_id: str) -> Sealed:
    body, transmission, at = json.dumps(event).encode(), str(uuid4()), objects.moment(datetime.now(UTC).timestamp())
    signed = f"{transmission}|{at}|{webhook_id}|{zlib.crc32(body)}".encode()
    return body, {
        "Content-Type": "application/json",
        "PAYPAL-AUTH-ALGO": "SHA256withRSA",
        "PAYPAL-CERT-URL": objects.ORIGIN + CERTIFICATE_PATH,
        "PAYPAL-TRANSMISSION-ID": transmission,
        "PAYPAL-TRANSMISSION-TIME": at,
        "PAYPAL-TRANSMISSION-SIG": b64encode(_key().sign(signed, padding.PKCS1v15(), hashes.SHA256())).decode(),
    }


@cache
def certificate() -> bytes:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "The sandbox's stand-in for PayPal")])
    period = datetime(2020, 1, 1, tzinfo=UTC), datetime(2120, 1, 1, tzinfo=UTC)
    unsigned = x509.CertificateBuilder(name, name, _key().public_key(), 1, *period)
    return unsigned.sign(_key(), hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


@cache
def _key() -> rsa.RSAPrivateKey:
    """From two Mersenne primes, so that the server and its clients sign alike, and nobody takes it for a secret."""
    p, q, e = 2**1279 - 1, 2**607 - 1, 65537
    d = pow(e, -1, (p - 1) * (q - 1))
    shortcuts = rsa.rsa_crt_dmp1(d, p), rsa.rsa_crt_dmq1(d, q), rsa.rsa_crt_iqmp(p, q)
    return rsa.RSAPrivateNumbers(p, q, d, *shortcuts, rsa.RSAPublicNumbers(e, p * q)).private_key()
