"""The chain's hashes and signatures. It needs no database or settings, so an auditor's copy runs the same code.

Stored chains and exported files depend on every byte here. docs/audit.md describes the format.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ledger.core import merkle
from ledger.core.signing import canonical

FORMAT = 1


@dataclass(frozen=True)
class Header:
    """A block, less its rows. Its hash covers the block before it, and so all that was sealed earlier."""

    number: int
    previous: str
    root: str
    sealed_at: str
    key: str

    @property
    def hash(self) -> str:
        return hashlib.sha256(canonical("block", asdict(self))).hexdigest()


def row_digest(message: bytes, row_signature: str) -> bytes:
    """`message` is what the row's HMAC signs. The HMAC also salts it, so a digest tells nothing about its row."""
    return hashlib.sha256(message + row_signature.encode()).digest()


def leaf_hash(table: str, row_id: int, digest: bytes) -> bytes:
    return merkle.leaf(f"{table} {row_id} ".encode() + digest)


class Tree(merkle.Tree):
    """Of a block's rows, each as its table, id and digest."""

    def __init__(self, leaves: Iterable[tuple[str, int, bytes]]) -> None:
        ordered = sorted(leaves)
        super().__init__(leaf_hash(*leaf) for leaf in ordered)
        self._places = {(table, row_id): place for place, (table, row_id, _) in enumerate(ordered)}

    def path(self, table: str, row_id: int) -> list[str]:
        return self.path_at(self._places[table, row_id])


def public_key(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def sign(key: Ed25519PrivateKey, purpose: str, value: Any) -> str:
    return key.sign(canonical(purpose, value)).hex()


def is_signed(key: str, purpose: str, value: Any, signature: str) -> bool:
    try:
        raw = bytes.fromhex(signature)
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(raw, canonical(purpose, value))
    except (InvalidSignature, ValueError, TypeError):
        return False
    return raw.hex() == signature  # One signature has one spelling.


def signers(signatures: Any, purpose: str, value: Any) -> list[str]:
    """The keys in a {key: signature} mapping, or none at all if any signature is wrong."""
    is_sound = isinstance(signatures, dict) and all(
        is_signed(key, purpose, value, signature) for key, signature in signatures.items()
    )
    return list(signatures) if is_sound else []
