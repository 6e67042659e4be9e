"""Checking a passkey's signature of approvals. It needs no database and no secret, so an auditor can run it too.

An assertion is a JSON object: the approvals' `digests`, the `rp_id` (the desk's host name), and in base64url the
`credential_id`, its COSE `public_key`, and the device's `authenticator_data`, `client_data` and `signature`.

For a recall, the device signs one digest of a whole list. Each refund's copy of that assertion then has `in_list`:
what was `approved`, the list's `entry` that names those terms, and the entry's `path` to the list's Merkle root.
"""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from fido2 import cbor
from fido2.cose import CoseKey
from fido2.utils import websafe_decode
from fido2.webauthn import AuthenticatorData, CollectedClientData

from ledger.core import merkle, signing

# A challenge to sign in is random, so neither kind of signature can pass for the other.
_PURPOSE = "refund-desk approval"


def challenge_for(digests: Sequence[str]) -> bytes:
    """Each digest covers one proposal's terms, the approver and the expiry."""
    return bytes.fromhex(signing.digest([_PURPOSE, list(digests)]))


def list_leaf(entry: str) -> bytes:
    return merkle.leaf(entry.encode())


def list_approval_digest(list_digest: str, user_id: int, expires_at: datetime | str) -> str:
    return signing.digest({"list": list_digest, "approver": user_id, "expires_at": expires_at})


def for_one_of_a_list(
    assertion: Mapping[str, Any], approved: dict[str, Any], entry: str, path: list[str]
) -> dict[str, Any]:
    return {**assertion, "in_list": {"approved": signing.jsonable(approved), "entry": entry, "path": path}}


def fingerprint(key: Mapping[str, Any]) -> str:
    """Of a passkey, or of the passkey that made an assertion."""
    return signing.digest(["webauthn", key["credential_id"], key["public_key"]])


def origin_of(assertion: Mapping[str, Any]) -> str:
    """The site that asked for the signature, according to the browser. For an assertion that verifies."""
    return CollectedClientData(websafe_decode(assertion["client_data"])).origin


def verifies(assertion: Mapping[str, Any], approval_digest: str) -> bool:
    """Whether the key in the assertion signed this approval, after its holder unlocked it."""
    try:
        client = CollectedClientData(websafe_decode(assertion["client_data"]))
        device = AuthenticatorData(websafe_decode(assertion["authenticator_data"]))
        cose: Any = cbor.decode(websafe_decode(assertion["public_key"]))
        CoseKey.parse(cose).verify(device + client.hash, websafe_decode(assertion["signature"]))
        return (
            _signed_for(assertion, approval_digest) in list(assertion["digests"])
            and client.challenge == challenge_for(assertion["digests"])
            and client.type == CollectedClientData.TYPE.GET
            and not client.cross_origin
            and urlsplit(client.origin).hostname == assertion["rp_id"]
            and device.rp_id_hash == hashlib.sha256(assertion["rp_id"].encode()).digest()
            and device.is_user_present()
            and device.is_user_verified()
        )
    except Exception:  # The parsers raise many kinds of error on bytes that are not what they claim to be.
        return False


def _signed_for(assertion: Mapping[str, Any], approval_digest: str) -> str | None:
    """The digest that the device must have signed. None if the assertion is about another approval."""
    if (place := assertion.get("in_list")) is None:
        return approval_digest
    approved, entry = place["approved"], place["entry"]
    if signing.digest(approved) != approval_digest or signing.digest(approved["terms"]) not in entry.split():
        return None
    root = merkle.root_from(list_leaf(entry), place["path"])
    return list_approval_digest(root, approved["approver"], approved["expires_at"])
