"""Agents and the shop's own systems, with their keys."""

from typing import Any

from django import forms
from django.db.models import Count, Max, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from refunds.api import callers as registry
from refunds.api import keys
from refunds.api.models import Caller, Key, Kind
from refunds.console.access import ConsoleRequest
from refunds.console.settings.editing import SettingsForm
from refunds.console.settings.fields import NameField
from refunds.console.settings.pages import (
    act,
    ask_first,
    done,
    keep_to_show_once,
    settings_view,
    show,
    take_shown_once,
    url_of,
)

SECTION = "settings_callers"
PURPOSES = {
    Kind.AGENT: _("Drafts refunds, and sees only the customer of the case that it was handed."),
    Kind.INTEGRATION: _("Your shop or helpdesk. Sends orders and opens cases. Never give this key to an agent."),
    Kind.ROBOT: _("Pays approved hand-offs in a processor’s own console."),
}


class CallerForm(SettingsForm):
    name = NameField(label=_("Name"), max_length=100, help_text=_("Staff see it beside what it does."))
    calls_per_minute = forms.IntegerField(
        label=_("Rate limit, in calls a minute"),
        required=False,
        min_value=1,
        max_value=registry.MAX_CALLS_PER_MINUTE,
        help_text=_("Shared by all its keys. Empty for no limit."),
    )

    refusal_fields = {"invalid_name": "name", "name_taken": "name"}


class NewCallerForm(CallerForm):
    kind = forms.ChoiceField(label=_("Kind"), choices=Kind.choices, widget=forms.RadioSelect)


@settings_view
def callers(request: ConsoleRequest) -> HttpResponse:
    listed = request.shop.callers.annotate(
        key_count=Count("keys", filter=Q(keys__revoked_at=None)), last_used_at=Max("keys__last_used_at")
    )
    return show(request, "callers", SECTION, callers=listed.order_by("name"))


@settings_view
def add_caller(request: ConsoleRequest) -> HttpResponse:
    def add(values: dict[str, Any]) -> Caller:
        return _issue(request, registry.add_caller(shop=request.shop, actor=request.member.actor, **values))

    form = NewCallerForm(request)
    form.initial = {"kind": request.GET.get("kind", Kind.AGENT.value)}
    if form.saves(add):
        return done(request, _("{name} is added.").format(name=form.result.name), "settings_caller", form.result.id)
    purposes = [(kind.value, kind.label, purpose) for kind, purpose in PURPOSES.items()]
    return show(request, "add_caller", SECTION, form=form, purposes=purposes)


@settings_view
def caller(request: ConsoleRequest, caller_id: int) -> HttpResponse:
    found = get_object_or_404(request.shop.callers, pk=caller_id)
    form = CallerForm(request, current={"name": found.name, "calls_per_minute": found.calls_per_minute})
    form.fields["name"].disabled = found.is_built_in
    if form.saves(lambda values: registry.update_caller(caller=found, actor=request.member.actor, **values)):
        return done(request, _("{name} is saved.").format(name=form.result.name), "settings_caller", found.id)
    context = {"keys": found.keys.order_by("-revoked_at", "-id"), "purpose": PURPOSES[Kind(found.kind)]}
    return show(request, "caller", SECTION, caller=found, form=form, secret=take_shown_once(request), **context)


@settings_view
@require_POST
def set_paused(request: ConsoleRequest, caller_id: int, is_paused: bool) -> HttpResponse:
    found = get_object_or_404(request.shop.callers, pk=caller_id)
    registry.set_paused(caller=found, is_paused=is_paused, actor=request.member.actor)
    sentence = _("{name} is paused. What it proposed stays in the queue.") if is_paused else _("{name} can work again.")
    return done(request, sentence.format(name=found.name), "settings_caller", found.id)


@settings_view
@require_POST
def issue_key(request: ConsoleRequest, caller_id: int) -> HttpResponse:
    found = get_object_or_404(request.shop.callers, pk=caller_id)
    sentence = _("The new key works now. Earlier keys work until you revoke them.")
    return act(request, lambda: _issue(request, found), sentence, "settings_caller", found.id)


@settings_view
def revoke_key(request: ConsoleRequest, key_id: int) -> HttpResponse:
    key = get_object_or_404(Key, pk=key_id, caller__shop=request.shop)
    if request.method != "POST":
        return ask_first(
            request,
            SECTION,
            question=_("Revoke the key {hint}?").format(hint=key.hint),
            consequence=_("Every call that {name} makes with it is refused from now on. This cannot be undone.").format(
                name=key.caller.name
            ),
            button=_("Revoke the key"),
            back=url_of("settings_caller", key.caller_id),
        )
    keys.revoke_key(key=key, actor=request.member.actor)
    return done(request, _("The key is revoked."), "settings_caller", key.caller_id)


def _issue(request: ConsoleRequest, holder: Caller) -> Caller:
    issued = keys.issue_key(caller=holder, actor=request.member.actor)
    keep_to_show_once(request, issued.secret, on=url_of("settings_caller", holder.id))
    return holder
