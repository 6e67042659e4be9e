"""A person's own sign-in methods. Changing them takes one that they already have."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.views import view_recovery_codes
from django.conf import settings
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from approvals.models import CredentialKind, User
from approvals.policy import authority, credentials
from ledger.db.revisions import believe
from refunds.access.identity import sessions
from refunds.access.identity.authenticators import credential_of, has_second_factor
from refunds.access.identity.requirement import lacks_a_second_factor
from refunds.access.identity.second_factors import passkeys_work_here
from refunds.console.base.access import confirm_password, sign_in_first, signed_in_at
from refunds.console.base.sending_twice import answer_once

View = Callable[..., HttpResponseBase]


@never_cache
@require_safe
def security(request: HttpRequest) -> HttpResponse:
    if not request.user.is_authenticated:
        return sign_in_first(request)
    user, held = request.user, list(Authenticator.objects.filter(user=request.user).order_by("id"))
    codes = next((each for each in held if each.type == CredentialKind.RECOVERY_CODES), None)
    lacks = lacks_a_second_factor(is_production=settings.PRODUCTION)
    context = {
        "passkeys": [each for each in held if each.type == CredentialKind.PASSKEY],
        "app": next((each for each in held if each.type == CredentialKind.APP), None),
        "codes": codes,
        "codes_left": len(codes.wrap().get_unused_codes()) if codes else 0,
        "is_linked": bool(credentials.held_by(user.id, CredentialKind.PROVIDER)),
        "required_by": user.memberships.exclude(roles=[]).filter(lacks).first(),
    }
    return render(request, "mfa/index.html", context)


def freshly_confirmed(view: View) -> View:
    """For a change of sign-in methods. It commits together with the desk's record of it."""

    @wraps(view)
    def admit(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return sign_in_first(request)
        user = request.user

        def run() -> HttpResponseBase:
            if detour := confirm_first(request, user):
                return detour
            with transaction.atomic():
                return view(request, *args, **kwargs)

        return answer_once(request, run)

    return never_cache(admit)


def recovery_codes(request: HttpRequest) -> HttpResponseBase:
    """Someone else's seed, copied into this person's row, would otherwise be shown as their codes."""
    stored = Authenticator.objects.filter(user=request.user, type=CredentialKind.RECOVERY_CODES)
    if not all(map(credential_of, stored)):
        raise Http404
    response: HttpResponseBase = view_recovery_codes(request)
    return response


def confirm_first(request: HttpRequest, user: User) -> HttpResponse | None:
    """With a second factor, the password is no longer enough: it is what the factor is there to back up."""
    believe(user)
    if not has_second_factor(user):
        return None if authority.is_fresh(signed_in_at(request)) else confirm_password(request, request.path)
    if authority.is_fresh(sessions.second_factor_at(request)):
        return None
    has_passkey = credentials.held_by(user.id, CredentialKind.PASSKEY)
    page = "mfa_reauthenticate_webauthn" if has_passkey and passkeys_work_here(request) else "mfa_reauthenticate"
    return HttpResponseRedirect(f"{reverse(page)}?{urlencode({'next': request.path})}")
