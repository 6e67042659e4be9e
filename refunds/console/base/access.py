"""Who is asking, for which shop, and whether they may. Every console view is wrapped in `console_view`."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache, wraps
from typing import Any
from urllib.parse import urlencode, urlsplit

from allauth.account.authentication import get_authentication_records
from django.conf import settings
from django.db.models import BooleanField, ExpressionWrapper, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.gzip import gzip_page
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from approvals.models import Member, Role, User
from ledger.core.money import formats_of
from ledger.db.revisions import believe
from ledger.errors import Forbidden, NotFound, Refusal
from ledger.models import Shop
from refunds.access.identity.requirement import lacks_a_second_factor
from refunds.access.identity.sessions import note_activity
from refunds.console.base.error_pages import error_page, status_of
from refunds.console.base.sending_twice import answer_once

SHOP_KEY = "console_shop"

View = Callable[..., HttpResponseBase]


class ConsoleRequest(HttpRequest):
    user: User
    member: Member
    shop: Shop
    memberships: list[Member]
    htmx: HtmxDetails


def console_view(*roles: Role) -> Callable[[View], View]:
    """Admit members of the current shop who have one of these roles, or any member if none is named.

    A form that is posted to the view twice runs it once.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def admit(request: ConsoleRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return sign_in_first(request)
            request.memberships = _memberships(request.user)
            believe(request.user, *request.memberships, *(each.user for each in request.memberships))
            request.memberships = [each for each in request.memberships if each.has_role(*Role)]
            if not request.memberships:
                sentence = _("You are signed in, but are not a member of any shop. Ask an admin to invite you.")
                return error_page(request, 403, _("No shop yet"), sentence, way_back=False)

            # One sign-in serves all of a person's shops, so the strictest of them decides.
            if any(each.lacks_a_second_factor for each in request.memberships):  # type: ignore[attr-defined]
                return _add_a_second_factor_first(request)
            note_activity(request)

            def run(member: Member) -> HttpResponseBase:
                request.member, request.shop = member, member.shop
                with (
                    formats_of(member.user.locale or member.shop.locale),
                    timezone.override(member.shop.zone),
                ):
                    _require(member, roles)
                    return answer_once(request, lambda: view(request, *args, **kwargs), scope=member.id)

            current = _current(request)
            try:
                return run(current)
            except (Http404, Refusal) as problem:
                if (args or kwargs) and (followed := _follow_into_another_shop(request, current, run)):
                    return followed
                request.member, request.shop = current, current.shop
                if isinstance(problem, Refusal) and not isinstance(problem, NotFound):
                    return error_page(request, status_of(problem), _("That can’t be done"), problem.message)
                raise Http404 from problem

        return gzip_page(never_cache(admit))

    return decorate


def choose_shop(request: HttpRequest, shop: Shop) -> None:
    request.session[SHOP_KEY] = shop.id
    # A form still open in another tab was drawn for the old shop. It must fail, not change this one.
    rotate_token(request)


def signed_in_at(request: HttpRequest) -> datetime | None:
    """When the person last proved who they are in this session. A provider may let them in without asking."""
    records = get_authentication_records(request, request.user)
    moments = [record["at"] for record in records if record["method"] in ("password", "mfa")]
    return datetime.fromtimestamp(max(moments), UTC) if moments else None


def confirm_password(request: HttpRequest, next_url: str) -> HttpResponse:
    """Ask for the password, then return to a page. What was refused is never replayed."""
    return go(request, f"{reverse('account_reauthenticate')}?{urlencode({'next': next_url})}")


def sign_in_first(request: HttpRequest) -> HttpResponse:
    return _turn_away(request, f"{reverse('account_login')}?{urlencode({'next': _page_to_return_to(request)})}")


def go(request: HttpRequest, url: str) -> HttpResponse:
    """Redirect the whole page, so that htmx never draws one page inside another."""
    return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else HttpResponseRedirect(url)


def _add_a_second_factor_first(request: HttpRequest) -> HttpResponse:
    if _is_a_page(request):
        request.session["page_before_enrolling"] = request.get_full_path()
    return _turn_away(request, reverse("mfa_index"))


def _turn_away(request: HttpRequest, url: str) -> HttpResponse:
    response = go(request, url)
    if "HX-Request" in request.headers:
        response.status_code = 401
    return response


def _memberships(user: User) -> list[Member]:
    return sorted(_all_members(is_production=settings.PRODUCTION).filter(user=user), key=lambda each: each.id)


@cache
def _all_members(*, is_production: bool) -> QuerySet[Member]:
    """Built once, since every request starts from it. It is never run as it is."""
    lacks = ExpressionWrapper(lacks_a_second_factor(is_production=is_production), BooleanField())
    members = Member.objects.exclude(roles=[]).annotate(lacks_a_second_factor=lacks)
    return members.select_related("user", "shop__policy")


def _current(request: ConsoleRequest) -> Member:
    # An open page names its shop, so that it keeps polling that one after another tab has moved on.
    wanted = request.headers.get("X-Shop") or str(request.session.get(SHOP_KEY))
    return next((each for each in request.memberships if str(each.shop_id) == wanted), request.memberships[0])


def _require(member: Member, roles: tuple[Role, ...]) -> None:
    if roles and not member.has_role(*roles):
        names = _(" or ").join(str(role.label).lower() for role in roles)
        raise Forbidden("role_needed", _("This needs the {roles} role. An admin can give it to you."), roles=names)


def _follow_into_another_shop(
    request: ConsoleRequest, current: Member, run: Callable[[Member], HttpResponseBase]
) -> HttpResponse | None:
    if request.method != "GET" or request.htmx:
        return None
    for member in request.memberships:
        if member == current:
            continue
        try:
            run(member)
        except (Http404, Refusal):
            continue
        choose_shop(request, member.shop)
        return HttpResponseRedirect(request.get_full_path())
    return None


def _is_a_page(request: HttpRequest) -> bool:
    return request.method == "GET" and "HX-Request" not in request.headers


def _page_to_return_to(request: HttpRequest) -> str:
    """The page that the person was on, when the request itself is a poll or an action. Sign-in checks it is ours."""
    if _is_a_page(request):
        return request.get_full_path()
    try:
        page = urlsplit(request.headers.get("HX-Current-URL") or request.headers.get("Referer") or "/")
    except ValueError:
        return "/"
    return page.path + (f"?{page.query}" if page.query else "")
