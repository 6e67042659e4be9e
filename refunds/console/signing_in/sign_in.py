"""Sign-in, through allauth. People join by invitation only, so only these of its routes exist."""

import logging
from copy import copy
from typing import Any
from urllib.parse import urlsplit

from allauth.account import views
from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import path, re_path, reverse
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from approvals.models import User
from ledger.db import revisions
from refunds.console.base.access import sign_in_first
from refunds.console.base.error_pages import error_page
from refunds.console.base.sending_twice import answer_to_an_outdated_twin, may_replace_the_session

logger = logging.getLogger(__name__)

# The page that follows says as much.
_NEEDLESS_MESSAGES = {"account/messages/logged_in.txt"}


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        if message_template not in _NEEDLESS_MESSAGES:
            super().add_message(request, level, message_template, *args, **kwargs)

    def format_email_subject(self, subject: str) -> str:
        return f"Refund Desk: {subject.capitalize()}"

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return "/"

    def get_reset_password_from_key_url(self, key: str) -> str:
        # Not the address that the request came to, which its sender chose.
        return settings.PUBLIC_URL + urlsplit(super().get_reset_password_from_key_url(key)).path

    def pre_login(self, request: HttpRequest, user: User, **details: Any) -> Any:
        revisions.believe(user)
        return super().pre_login(request, user, **details)

    def send_password_reset_mail(self, user: User, email: str, context: dict[str, Any]) -> None:
        # Not the address that was typed: allauth also finds people by its own table of addresses, which nothing signs.
        if revisions.is_believed(user):
            super().send_password_reset_mail(user, user.email, context)

    def send_notification_mail(self, template_prefix: str, user: User, context: Any = None, email: Any = None) -> None:
        super().send_notification_mail(template_prefix, user, context, user.email)

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        # allauth counts failures by the Host header, which would give a guesser a fresh count for each name and port.
        at_our_host = copy(request)
        at_our_host.META = {**request.META, "HTTP_HOST": urlsplit(settings.PUBLIC_URL).netloc}
        email = credentials.get("email") or credentials.get("username", "")
        super().pre_authenticate(at_our_host, email=email.casefold())

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        transaction.on_commit(lambda: self._send_now(template_prefix, email, context))

    def _send_now(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        try:
            super().send_mail(template_prefix, email, context)
        except OSError:
            # An error page would tell a stranger that the address has an account.
            logger.exception("The mail server did not take a message about a sign-in.")


class ExplainUnverified(MiddlewareMixin):
    """allauth's views know nothing of refusals."""

    # It is the innermost, so all the others then run in the request's thread, and none hops there and back.
    async_capable = False

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, revisions.Unverified):
            return error_page(request, 403, _("That can’t be done"), exception.message, way_back=False)
        return None


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponseBase:
    if earlier := answer_to_an_outdated_twin(request):
        return earlier
    if not request.user.is_authenticated and not request.path.startswith(reverse("account_login")):
        return sign_in_first(request)
    sentence = _(
        "Nothing was changed. You may have signed in or changed shop in another tab, or cookies are blocked. "
        "Go back, reload that page and try again."
    )
    return error_page(request, 403, _("That page is out of date"), sentence)


urlpatterns = [
    path("login/", may_replace_the_session(views.login), name="account_login"),
    path("logout/", never_cache(views.logout), name="account_logout"),
    path("inactive/", views.account_inactive, name="account_inactive"),
    path("reauthenticate/", may_replace_the_session(views.reauthenticate), name="account_reauthenticate"),
    path("password/change/", may_replace_the_session(views.password_change), name="account_change_password"),
    path("password/reset/", may_replace_the_session(views.password_reset), name="account_reset_password"),
    path("password/reset/done/", views.password_reset_done, name="account_reset_password_done"),
    path("password/reset/key/done/", views.password_reset_from_key_done, name="account_reset_password_from_key_done"),
    re_path(
        r"^password/reset/key/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)/$",
        may_replace_the_session(views.password_reset_from_key),
        name="account_reset_password_from_key",
    ),
]
