"""Asking for a passkey's signature or a code, for one review or several, and reading the answer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from django.utils.translation import gettext as _
from fido2.utils import websafe_decode, websafe_encode

from approvals.decisions import step_up
from approvals.models import CredentialKind, Proposal
from approvals.policy import credentials
from ledger.errors import Invalid
from refunds.access.identity import authenticators
from refunds.access.identity.second_factors import passkey_site
from refunds.console.base.access import ConsoleRequest

# An answer with a large RSA signature is under 2,000 characters.
_LONGEST_ANSWER = 8000
# The refusals after which the person is asked again.
CODES = {
    *("second_factor_needed", "passkey_needed", "offer_expired", "other_terms", "bad_signature"),
    *("wrong_code", "no_code", "too_many_codes"),
}


@dataclass(frozen=True)
class Prompt:
    offer: step_up.Offer
    # For the browser. None if the person has no passkey.
    passkey_options: dict[str, Any] | None
    takes_code: bool

    @property
    def can_be_answered(self) -> bool:
        return bool(self.passkey_options or self.takes_code)


def prompt_for(request: ConsoleRequest, legs: Sequence[Proposal]) -> Prompt:
    return prompt_of(request, step_up.make_offer(request.member, legs, request.shop.policy))


def prompt_of(request: ConsoleRequest, offer: step_up.Offer) -> Prompt:
    member, policy = request.member, request.shop.policy
    keys = authenticators.passkeys_of(member.user)
    options = {
        "challenge": websafe_encode(offer.challenge),
        "allowCredentials": [{"type": "public-key", "id": key["credential_id"]} for key in keys],
        "userVerification": "required",
    }
    has_app = bool(credentials.held_by(member.user_id, CredentialKind.APP))
    return Prompt(offer, {"publicKey": options} if keys else None, has_app and not policy.passkeys_only)


def posted_proof(request: ConsoleRequest) -> step_up.Proof | None:
    """None if nothing was asked. Raises if the answer is wrong."""
    if "offer" not in request.POST:
        return None
    offer = step_up.read_offer(request.member, request.POST["offer"])
    if answer := request.POST.get("credential"):
        return step_up.prove_with_passkey(request.member, offer, _signed(request, answer), origin=passkey_site())
    if not (code := request.POST.get("code", "").strip()):
        raise Invalid("no_code", _("Enter the code from your authenticator app."))
    return step_up.Proof(offer, authenticators.check_code(request, request.member.user, code[:20]))


def _signed(request: ConsoleRequest, answer: str) -> dict[str, str]:
    try:
        given = json.loads(answer[:_LONGEST_ANSWER])
        key = next(
            key for key in authenticators.passkeys_of(request.member.user) if key["credential_id"] == given["id"]
        )
        return {
            **key,
            "rp_id": urlsplit(passkey_site()).hostname or "",
            "authenticator_data": _base64url(given["response"]["authenticatorData"]),
            "client_data": _base64url(given["response"]["clientDataJSON"]),
            "signature": _base64url(given["response"]["signature"]),
        }
    except (ValueError, TypeError, KeyError, StopIteration, RecursionError):
        raise step_up.bad_signature() from None


def _base64url(text: str) -> str:
    """The decoder skips stray characters, which must not reach a permanent record."""
    return websafe_encode(websafe_decode(text))
