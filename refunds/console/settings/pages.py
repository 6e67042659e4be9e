"""What every settings page shares: its lock, its frame, its confirmations and its secrets that are shown once."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from approvals.models import Member, Role
from approvals.policy import authority
from ledger.db.revisions import believe
from ledger.errors import Refusal
from ledger.models import Shop
from refunds.console.base.access import ConsoleRequest, View, confirm_password, console_view, go
from refunds.console.base.error_pages import status_of
from refunds.console.base.refusals import needs_password, refuse
from refunds.console.base.tabs import tabs_at
from refunds.console.settings.editing import SettingsForm

Text = Any  # A string, or a lazy translation of one.

SECTIONS = {
    "settings": _("Overview"),
    "settings_shop": _("Shop"),
    "settings_members": _("Members"),
    "settings_limits": _("Approval limits"),
    "settings_policy": _("Policy"),
    "settings_accounts": _("Accounts and caps"),
    "settings_channels": _("Channels"),
    "settings_wording": _("Customer wording"),
    "settings_callers": _("Agents and keys"),
    "settings_webhooks": _("Webhooks"),
    "settings_alerts": _("Alerts"),
    "settings_retention": _("Retention"),
    "settings_solo": _("Solo mode"),
}


def settings_view(view: View) -> View:
    return console_view(Role.ADMIN)(taking_turns(view))


def taking_turns(view: View) -> View:
    """A shop's changes take turns, and each sees the shop and its author's roles as they then are."""

    @wraps(view)
    def take_turns(request: ConsoleRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        # A form filled in from a changed row would have an admin save the change as their own.
        believe(request.shop, request.shop.policy)
        if request.method != "POST":
            return view(request, *args, **kwargs)
        with transaction.atomic():
            # Without `no_key`, this would hold up every new row that points at the shop.
            Shop.objects.select_for_update(no_key=True).get(pk=request.shop.pk)
            request.member = authority.require(request.member, Role.ADMIN)
            request.shop = request.member.shop
            return view(request, *args, **kwargs)

    return take_turns


def show(request: ConsoleRequest, template: str, **context: Any) -> HttpResponse:
    """Draw a page. A form on it that was refused sets the status, and the way forward."""
    forms = [each for each in context.values() if isinstance(each, SettingsForm)]
    status = 400 if any(form.errors for form in forms) else 200
    for form in forms:
        if form.refusal and needs_password(form.refusal):
            form.keep_draft()
            return confirm_password(request, request.path)
        if form.refusal:
            status = status_of(form.refusal)
            if form.refusal.code == "own_authority":
                context["way_forward"] = _who_else_could(request.member)
    # A key's pages belong with its holder's.
    sections = tabs_at(request.path.replace("/settings/keys/", "/settings/agents/"), SECTIONS)
    return render(request, f"console/settings/{template}.html", {"sections": sections, **context}, status=status)


def done(request: ConsoleRequest, sentence: Text, page: str, *args: Any) -> HttpResponse:
    messages.success(request, str(sentence))
    return go(request, url_of(page, *args))


def act(request: ConsoleRequest, action: Callable[[], object], sentence: Text, page: str, *args: Any) -> HttpResponse:
    """Do something for which nothing was typed, and return to a page that says how it went."""
    try:
        with transaction.atomic():
            action()
    except Refusal as refusal:
        return refuse(request, refusal, url_of(page, *args))
    return done(request, sentence, page, *args)


def ask_first(request: ConsoleRequest, *, question: Text, consequence: Text, button: Text, back: str) -> HttpResponse:
    """The page before something that cannot be undone. Its form posts to the same address."""
    return show(request, "confirm", question=question, consequence=consequence, button=button, back=back)


def url_of(page: str, *args: Any) -> str:
    return reverse(f"console:{page}", args=args)


def keep_to_show_once(request: ConsoleRequest, secret: str, *, on: str) -> None:
    """A secret crosses one redirect, so that reloading makes no second one."""
    request.session[_once_key(request, on)] = secret


def take_shown_once(request: ConsoleRequest) -> str:
    return str(request.session.pop(_once_key(request, request.path), "")) if request.method == "GET" else ""


def _once_key(request: ConsoleRequest, path: str) -> str:
    return f"shown_once:{request.shop.id}:{path}"


def _who_else_could(member: Member) -> dict[str, Any]:
    admins = member.shop.members.filter(roles__contains=[Role.ADMIN], user__is_active=True).exclude(pk=member.pk)
    return {
        "admins": [each.user for each in admins.select_related("user")],
        "is_alone": authority.is_one_person_shop(member.shop_id),
    }
