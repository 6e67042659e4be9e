"""/mcp as an OAuth resource server: it takes signed access tokens from one identity provider, and issues none."""

import logging
import threading
import time
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import jwt
from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from ledger.db.revisions import is_believed
from ledger.errors import Forbidden, NotFound, Refusal
from ledger.processors import http
from refunds.access.callers.models import Caller, Kind
from refunds.access.callers.scopes import OF_KIND
from refunds.api.authentication import bearer_in
from refunds.common.environment.issuers import is_protected

log = logging.getLogger(__name__)

METADATA_PATH = ".well-known/oauth-protected-resource"
SCOPES = [str(scope) for scope in OF_KIND[Kind.AGENT]]
# Only public-key algorithms: with a shared one, the provider's published key would be the secret.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_LONGEST_TOKEN = 16_000
_LEEWAY_SECONDS = 30
_TIMEOUT_SECONDS = 5
# A key that the provider withdraws stops working this long after, at the latest.
_KEYS_KEPT_SECONDS = 300
# Anyone can send a token that names an unknown key, and must not be able to make us flood the provider.
_BETWEEN_FETCHES_SECONDS = 10


@require_safe
def metadata(request: HttpRequest) -> HttpResponse:
    """RFC 9728."""
    if not settings.MCP_ISSUER:
        raise NotFound("not_found", _("This desk takes only its own keys."))
    return JsonResponse(
        {
            "resource": resource(),
            "resource_name": "Refund Desk",
            "authorization_servers": [settings.MCP_ISSUER],
            "scopes_supported": SCOPES,
            "bearer_methods_supported": ["header"],
        }
    )


def resource() -> str:
    return f"{settings.PUBLIC_URL}/mcp"


def challenge(refusal: Refusal, *, sent_credentials: bool) -> dict[str, str]:
    """The header that leads a client to the provider."""
    errors = {"unauthenticated": "invalid_token", "insufficient_scope": "insufficient_scope"}
    if not settings.MCP_ISSUER or refusal.code not in errors:
        return {}
    parts = [f'resource_metadata="{settings.PUBLIC_URL}/{METADATA_PATH}/mcp"', f'scope="{" ".join(SCOPES)}"']
    parts += [f'error="{errors[refusal.code]}"'] if sent_credentials else []
    return {"WWW-Authenticate": "Bearer " + ", ".join(parts)}


def token_in(header: str) -> str:
    """The access token, or "" if the header holds a key or nothing."""
    token = bearer_in(header)
    return token if settings.MCP_ISSUER and token.count(".") == 2 else ""


def agent_for(token: str) -> Caller:
    """The provider says who is calling. Only an admin's mapping makes that someone an agent of a shop."""
    claims = _verified(token)
    granted = claims.get("scope", claims.get("scp", ""))
    scopes = [each for each in SCOPES if each in (granted if isinstance(granted, list) else str(granted).split())]
    if not scopes:
        raise Forbidden("insufficient_scope", _("The token has none of these scopes: {all}."), all=", ".join(SCOPES))
    agents = Caller.objects.filter(kind=Kind.AGENT).exclude(oauth_subject="").select_related("shop")
    agent = agents.filter(oauth_subject=claims["sub"]).first() if claims["sub"].isprintable() else None
    if agent is None or not is_believed(agent) or agent.oauth_subject != claims["sub"]:
        raise Forbidden("unknown_agent", _("No agent here has this token’s subject. An admin can give it to one."))
    agent.scopes = scopes
    return agent


def _verified(token: str) -> dict[str, Any]:
    try:
        if len(token) > _LONGEST_TOKEN:
            raise jwt.DecodeError
        return jwt.decode(
            token,
            _keys.named(jwt.get_unverified_header(token).get("kid")),
            algorithms=_ALGORITHMS,
            audience=resource(),
            issuer=settings.MCP_ISSUER,
            leeway=_LEEWAY_SECONDS,
            options={"require": ["exp", "iss", "aud", "sub"]},
        )
    except jwt.PyJWTError:
        sentence = _("The token must be unexpired, and signed by {issuer} for the audience {audience}.")
        raise Forbidden("unauthenticated", sentence, issuer=settings.MCP_ISSUER, audience=resource()) from None


@dataclass
class _ProviderKeys:
    """Kept in the process, not the database, where a key could be planted."""

    issuer: str = ""
    by_id: dict[str | None, jwt.PyJWK] = field(default_factory=dict)
    fetched_at: float = 0
    tried_at: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def named(self, key_id: str | None) -> jwt.PyJWK:
        with self.lock:
            now = time.time()
            if self.issuer != settings.MCP_ISSUER:
                self.issuer, self.fetched_at, self.tried_at = settings.MCP_ISSUER, 0, 0
            is_wanted = key_id not in self.by_id or now - self.fetched_at > _KEYS_KEPT_SECONDS
            if is_wanted and now - self.tried_at > _BETWEEN_FETCHES_SECONDS:
                self._fetch()
            if now - self.fetched_at > _KEYS_KEPT_SECONDS:
                sentence = _("The desk cannot get the identity provider’s keys. Send the same request again shortly.")
                raise Refusal("provider_unavailable", sentence, retry_after_seconds=_BETWEEN_FETCHES_SECONDS)
            if key_id not in self.by_id:
                raise jwt.InvalidKeyError
            return self.by_id[key_id]

    def _fetch(self) -> None:
        try:
            published = jwt.PyJWKSet.from_dict(_get(_discover(self.issuer)["jwks_uri"]))
            self.by_id, self.fetched_at = {key.key_id: key for key in published.keys}, time.time()
        except (http.NoReply, jwt.PyJWTError, LookupError, TypeError, ValueError, AttributeError) as error:
            log.warning("The keys of %s could not be fetched: %s", self.issuer, type(error).__name__)
        self.tried_at = time.time()


_keys = _ProviderKeys()


class _Refused(LookupError):
    """The provider answered, but not with the document."""


def _discover(issuer: str) -> dict[str, Any]:
    """As OpenID Connect has it, or else RFC 8414."""
    address = urlsplit(issuer.rstrip("/"))
    try:
        found = _get(f"{address.geturl()}/.well-known/openid-configuration")
    except _Refused:
        found = _get(address._replace(path=f"/.well-known/oauth-authorization-server{address.path}").geturl())
    if found["issuer"] != issuer:
        raise ValueError("The provider goes by another name.")
    return found


def _get(url: str) -> dict[str, Any]:
    if not is_protected(url):
        raise ValueError("Not an https address.")
    response = http.request("GET", url, headers={"Accept": "application/json"}, timeout_seconds=_TIMEOUT_SECONDS)
    if response.status != HTTPStatus.OK:
        raise _Refused
    return dict(response.json())
