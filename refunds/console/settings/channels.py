"""Helpdesks, mailboxes and chats. These pages call out, so they hold no lock and are not `settings_view`s."""

from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from approvals.models import Role
from ledger.db.rate_limits import take_slot
from ledger.db.revisions import believe
from ledger.errors import Conflict, Refusal
from refunds.channels import connecting, linking, receiving
from refunds.channels.contract import CONNECTORS, Chat, kinds_of
from refunds.channels.models import Connection
from refunds.common.addresses import sandbox_url_of
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.refusals import refusals_shown_on, refuse
from refunds.console.settings.account_forms import DeclaredForm
from refunds.console.settings.pages import act, ask_first, done, settings_view, show, url_of

PAGE = "settings_channel"
_LOG_LINES_SHOWN = 20
_OF_THE_LIMITS = dict.fromkeys(("unknown_currency", "invalid_amount"), "limits")


class NewConnectionForm(DeclaredForm):
    name = forms.CharField(
        label=gettext_lazy("Name"), max_length=50, help_text=gettext_lazy("Lower-case letters, digits and hyphens.")
    )


@settings_view
def channels(request: ConsoleRequest) -> HttpResponse:
    listed = [(each, CONNECTORS[each.kind].label) for each in connecting.connections().filter(shop=request.shop)]
    # A shop has one connection to each chat.
    taken = {each.kind for each, _label in listed} & set(kinds_of(Chat))
    kinds = sorted((kind, each.label) for kind, each in CONNECTORS.items() if kind not in taken)
    return show(request, "channels", listed=listed, kinds=kinds)


@console_view(Role.ADMIN)
def add_channel(request: ConsoleRequest, kind: str) -> HttpResponse:
    if kind not in CONNECTORS:
        raise Http404
    setup = CONNECTORS[kind].setup
    form = NewConnectionForm(request, (*setup.options, *setup.secrets))
    form.initial["name"] = kind
    if form.is_posted and form.is_valid():
        options, secrets = (
            {each.name: form.cleaned_data[each.name] for each in some} for some in (setup.options, setup.secrets)
        )
        # The demo's own key is good nowhere else.
        is_the_demos = settings.SANDBOX_URL and any(settings.SANDBOX_API_KEY in each for each in secrets.values())
        with refusals_shown_on(form, invalid_account_name="name", account_exists="name", **_OF_THE_LIMITS):
            added, found = connecting.connect(
                shop=request.shop,
                kind=kind,
                name=form.cleaned_data["name"],
                options=options,
                secrets=secrets,
                base_url=sandbox_url_of(kind) if is_the_demos else "",
                actor=request.member.actor,
            )
            return done(request, f"{found} {_('Now send a test.')}", PAGE, added.id)
    return show(request, "add_channel", form=form, **_about(request, kind))


@console_view(Role.ADMIN)
def channel(request: ConsoleRequest, connection_id: int) -> HttpResponse:
    found = _find(request, connection_id)
    believe(found)
    kind, setup = CONNECTORS[found.kind], CONNECTORS[found.kind].setup
    current = {each.name: kind(found, {}).option(each.name) for each in setup.options}
    options_form = DeclaredForm(request, setup.options, name="options", current=current)
    secrets_form = DeclaredForm(request, setup.secrets, name="secrets")
    for field in secrets_form.fields.values():
        field.required = False
    for form in (options_form, secrets_form):
        if form.is_posted and form.is_valid():
            with refusals_shown_on(form, **_OF_THE_LIMITS):
                said = connecting.change(found, actor=request.member.actor, **{form.form_name: form.cleaned_data})  # type: ignore[arg-type]
                return done(request, f"{_('Saved.')} {said}".strip(), PAGE, found.id)
    return show(
        request,
        "channel",
        connection=found,
        options_form=options_form,
        secrets_form=secrets_form,
        problems=[*found.problems, *filter(None, [receiving.problem_with_webhooks(found)])],
        heard_at=receiving.last_heard(found),
        waiting=found.tickets.exclude(due_at=None).count() + found.cards.exclude(due_at=None).count(),
        links=[each for each in linking.links_of(found) if linking.is_standing(each)]
        if issubclass(kind, Chat)
        else None,
        log=found.log.order_by("-id")[:_LOG_LINES_SHOWN],
        **_about(request, found.kind),
    )


@console_view(Role.ADMIN)
@require_POST
def send_test(request: ConsoleRequest, connection_id: int) -> HttpResponse:
    found = _find(request, connection_id)
    try:
        if take_slot(f"channel:{found.id}", interval=timedelta(seconds=20), depth=5) is None:
            raise Conflict("too_many_tries", _("That is a lot of tests. Wait a minute, then try again."))
        said = connecting.connector_for(found).send_test(request.user.email)
    except Refusal as refusal:
        return refuse(request, refusal, url_of(PAGE, found.id))
    return done(request, said, PAGE, found.id)


@settings_view
def disconnect(request: ConsoleRequest, connection_id: int) -> HttpResponse:
    found = _find(request, connection_id)
    if request.method == "POST":
        sentence = _("It is disconnected.")
        return act(
            request, lambda: connecting.disconnect(found, actor=request.member.actor), sentence, "settings_channels"
        )
    return ask_first(
        request,
        question=_("Disconnect {name}?").format(name=found.name),
        consequence=_(
            "Its secrets are forgotten, and nothing more is read or posted. Its cases stay, and those with a reply "
            "that was on its way come to the inbox."
        ),
        button=_("Disconnect"),
        back=url_of(PAGE, found.id),
    )


@settings_view
@require_POST
def remove_link(request: ConsoleRequest, connection_id: int, link_id: int) -> HttpResponse:
    found = get_object_or_404(linking.links_of(_find(request, connection_id)), pk=link_id)
    return act(
        request, lambda: linking.unlink(found, actor=request.member.actor), _("It is unlinked."), PAGE, connection_id
    )


def _find(request: ConsoleRequest, connection_id: int) -> Connection:
    return get_object_or_404(connecting.connections(), shop=request.shop, pk=connection_id)


def _about(request: ConsoleRequest, kind: str) -> dict[str, Any]:
    connector, url = CONNECTORS[kind], connecting.webhook_url(request.shop, kind)
    return {
        "label": connector.label,
        "steps": connector.setup.steps,
        "to_paste": connector.to_paste(url, request.shop.slug),
    }
