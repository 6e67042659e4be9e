"""A second factor, given for particular approvals: the desk offers their digests, and the person answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.core import signing as tokens
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import passkeys
from approvals.models import Approval, Credential, CredentialKind, Member, Policy, Proposal
from approvals.policy import credentials, signatures
from approvals.snapshots import LockedSnapshot
from ledger.errors import Conflict, Forbidden

OFFER_LIFETIME = timedelta(minutes=5)


@dataclass(frozen=True)
class Offer:
    """The approvals that a person is about to give. Their expiry is in their digests, so it is fixed beforehand."""

    member_id: int
    expires_at: datetime
    digests: list[str]

    @property
    def challenge(self) -> bytes:
        return passkeys.challenge_for(self.digests)

    @property
    def token(self) -> str:
        """Goes to the browser and back. It is signed, so that no challenge can be answered ahead of time."""
        return tokens.dumps([self.expires_at.isoformat(), self.digests], salt=f"offer:{self.member_id}")


@dataclass(frozen=True)
class Proof:
    offer: Offer
    credential: Credential
    # None for a code, which signs nothing.
    assertion: dict[str, Any] | None = None


def make_offer(member: Member, legs: Sequence[Proposal], policy: Policy) -> Offer:
    expires_at = signatures.expiry_from_now(policy)
    return Offer(member.id, expires_at, [signatures.approval_digest(leg, member.user_id, expires_at) for leg in legs])


def read_offer(member: Member, token: str) -> Offer:
    try:
        expires_at, digests = tokens.loads(token, salt=f"offer:{member.id}", max_age=OFFER_LIFETIME)
    except tokens.BadSignature:
        raise _expired() from None
    return Offer(member.id, datetime.fromisoformat(expires_at), digests)


def prove_with_passkey(member: Member, offer: Offer, signed: dict[str, str], *, origin: str) -> Proof:
    """`signed` is an assertion without its digests. `origin` is the address at which the desk is served."""
    assertion = {**signed, "digests": offer.digests}
    credential = credentials.find(member.user_id, passkeys.fingerprint(assertion))
    if not (credential and passkeys.verifies(assertion, offer.digests[0]) and passkeys.origin_of(assertion) == origin):
        raise bad_signature()
    return Proof(offer, credential, assertion)


def require(snapshot: LockedSnapshot, proof: Proof | None, member: Member, legs: Sequence[Proposal]) -> Proof:
    """The proof must be this person's, for exactly these terms, and unused."""

    def digests(expires_at: datetime) -> list[str]:
        return [signatures.approval_digest(leg, member.user_id, expires_at) for leg in legs]

    proof = require_for(snapshot.policy, proof, member, digests)
    # A refund that came back to the queue keeps its terms, and must not be approved again by the old signature.
    if Approval.objects.filter(proposal__in=legs, digest__in=digests(proof.offer.expires_at)).exists():
        raise _expired()
    return proof


def require_for(policy: Policy, proof: Proof | None, member: Member, digests: Callable[[datetime], list[str]]) -> Proof:
    """`digests` gives those of what is being approved, under an expiry."""
    if proof is None:
        raise Forbidden("second_factor_needed", _("This refund needs your passkey or a code. Nothing was approved."))
    if policy.passkeys_only and proof.credential.kind != CredentialKind.PASSKEY:
        raise Forbidden("passkey_needed", _("This shop takes only a passkey for a refund of this size."))
    expires_at = proof.offer.expires_at
    if proof.credential.user_id != member.user_id or not set(digests(expires_at)) <= set(proof.offer.digests):
        raise Forbidden("other_terms", _("What you confirmed is not this refund. Nothing was approved."))
    if not timezone.now() < expires_at <= signatures.expiry_from_now(policy):
        raise _expired()
    return proof


def bad_signature() -> Forbidden:
    return Forbidden("bad_signature", _("That is not your passkey’s signature of this refund. Nothing was approved."))


def _expired() -> Conflict:
    return Conflict("offer_expired", _("That request was used, or is over five minutes old. Confirm it again."))
