"""A Merkle tree, which lets one leaf be shown to be under a root without showing any other.

Stored chains, approvals and exported files depend on every byte here.
"""

import hashlib
from collections.abc import Iterable, Sequence


def leaf(content: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + content).digest()


class Tree:
    def __init__(self, leaves: Iterable[bytes]) -> None:
        self._levels = [list(leaves)]
        while len(level := self._levels[-1]) > 1:
            pairs = [_parent(left, right) for left, right in zip(level[::2], level[1::2], strict=False)]
            self._levels.append(pairs + level[2 * len(pairs) :])

    @property
    def root(self) -> str:
        return (self._levels[-1] or [hashlib.sha256().digest()])[0].hex()

    def path_at(self, place: int) -> list[str]:
        """The hashes beside a leaf on its way up, each marked as lying to the left or the right."""
        steps = []
        for level in self._levels:
            if place ^ 1 < len(level):
                steps.append(("L" if place % 2 else "R") + level[place ^ 1].hex())
            place //= 2
        return steps


def root_from(start: bytes, path: Sequence[str]) -> str:
    for step in path:
        beside = bytes.fromhex(step[1:])
        start = _parent(beside, start) if step[0] == "L" else _parent(start, beside)
    return start.hex()


def _parent(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()
