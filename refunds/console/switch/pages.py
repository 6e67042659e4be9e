"""The switch: anyone can see how it stands, turning it off takes a reason, and turning it on shows what will go."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.admin import controls
from approvals.models import Role
from approvals.policy import authority
from ledger.accounts.switch import UNTIL_AFTER_RESTORE, in_flight, switches_off
from ledger.core.actors import Actor
from ledger.errors import Forbidden
from ledger.models import Shop, Switch
from refunds.access.actor_names import ActorNames
from refunds.common.time_limit import without_time_limit
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.confirmation import note_field
from refunds.console.base.paging import page_of
from refunds.console.base.refusals import form_status, refusals_shown_on
from refunds.console.switch import seen


class OffForm(forms.Form):
    reason = note_field(
        gettext_lazy("Reason"), gettext_lazy("Everyone who is affected can read it, and it is kept."), required=True
    )


@console_view()
@without_time_limit()
def switch(request: ConsoleRequest) -> HttpResponse:
    if request.method != "POST":
        return _show(request, OffForm())
    authority.require(request.member, Role.SUPERVISOR, Role.ADMIN)
    form, everywhere = OffForm(request.POST), request.POST.get("scope") == "installation"
    if form.is_valid():
        was_off = _find_off(request, everywhere)
        with refusals_shown_on(form):
            controls.turn_off(member=request.member, reason=form.cleaned_data["reason"], everywhere=everywhere)
            if was_off:
                messages.warning(request, _("Refunds were off already, so the earlier reason stands."))
            return redirect("console:switch")
    return _show(request, form, status=form_status(form))


@console_view(Role.ADMIN)
@without_time_limit()
def switch_on(request: ConsoleRequest) -> HttpResponse:
    everywhere = request.GET.get("scope") == "installation"
    if everywhere and not request.member.runs_installation:
        raise Forbidden("role_needed", _("Only those who run this installation can switch all its shops."))
    off = _find_off(request, everywhere)
    if off is None:
        messages.info(request, _("That switch is on already."))
        return redirect("console:switch")
    backlog = controls.backlog(off.shop_id)
    is_post = request.method == "POST"
    if is_post and seen.still_holds(request.POST.get("shown", ""), off, backlog):
        controls.turn_on(member=request.member, everywhere=everywhere)
        messages.info(request, _("The switch is on."))
        return redirect("console:switch")
    context = {
        "stop": _stops([off])[0],
        "backlog": backlog,
        "shown": seen.token_for(off, backlog),
        "has_changed": is_post,
        "awaits_after_restore": off.held_until == UNTIL_AFTER_RESTORE,
        "other_is_off": bool(_find_off(request, not everywhere)),
        "open_exceptions": request.shop.exceptions.filter(resolved_at=None).count(),
    }
    return render(request, "console/switch/on.html", context, status=409 if is_post else 200)


def _find_off(request: ConsoleRequest, everywhere: bool) -> Switch | None:
    return switches_off(request.shop.id).filter(shop__isnull=everywhere).select_related("note").first()


def _stops(switches: list[Switch]) -> list[dict[str, Any]]:
    """Whoever stopped the installation may not be a member of this shop, so every shop's members are named."""
    actors = [Actor(each.changed_by_kind, each.changed_by_id) for each in switches]
    names = ActorNames(*Shop.objects.values_list("id", flat=True))
    by_the_desk = {"worker", "processor"}
    return [
        {"switch": each, "who": _("Refund Desk, by itself") if actor.kind in by_the_desk else names.of(actor)}
        for each, actor in zip(switches, actors, strict=True)
    ]


def _show(request: ConsoleRequest, form: OffForm, status: int = 200) -> HttpResponse:
    member, off = request.member, list(switches_off(request.shop.id).select_related("note").order_by("changed_at"))
    may_stop = member.has_role(Role.SUPERVISOR, Role.ADMIN)
    flying = in_flight(request.shop.id).select_related("order", "account", "proposal")
    context = {
        "form": form,
        "stops": _stops(off),
        "may_stop_shop": may_stop and not any(each.shop_id for each in off),
        "may_stop_all": may_stop and member.runs_installation and all(each.shop_id for each in off),
        "page": page_of(request, flying, ("created_at", "id")),
        "in_other_shops": in_flight(None).exclude(shop=request.shop).count() if member.runs_installation else 0,
    }
    return render(request, "console/switch/switch.html", context, status=status)
