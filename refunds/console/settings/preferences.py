"""A member's own name and locale, which hold in every shop that they belong to, and their account in its chat."""

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from approvals.models import APPROVERS, User
from ledger.errors import Refusal
from refunds.channels import linking
from refunds.channels.connecting import connections, connector_for
from refunds.channels.contract import CONNECTORS, Chat, kinds_of
from refunds.channels.models import Connection, Link
from refunds.common.fields import NameField
from refunds.console.base.access import ConsoleRequest, console_view, go, signed_in_at
from refunds.console.base.refusals import refuse
from refunds.console.settings import fields
from refunds.console.settings.editing import SettingsForm
from refunds.console.settings.pages import done, keep_to_show_once, take_shown_once, url_of


class PreferencesForm(SettingsForm):
    name = NameField(
        label=_("Name"),
        max_length=200,
        widget=forms.TextInput({"autocomplete": "name"}),
        help_text=_("Colleagues see it beside what you do."),
    )
    locale = forms.ChoiceField(
        label=_("Locale"),
        required=False,
        choices=lambda: [("", _("Same as the shop")), *fields.locales()],
        widget=fields.LongSelect,
        help_text=_("How amounts and dates are written for you."),
    )


@console_view()
def preferences(request: ConsoleRequest) -> HttpResponse:
    user = request.member.user
    form = PreferencesForm(request, current={"name": user.name, "locale": user.locale})
    # Only these columns: saving the whole row could undo a password change made meanwhile.
    if form.saves(lambda values: User.objects.filter(pk=user.pk).update(**values)):
        return done(request, _("Your preferences are saved."), "preferences")
    chats = [
        (each, CONNECTORS[each.kind].label, any(map(linking.is_standing, _own_links(request, each))))
        for each in (_chats(request) if request.member.has_role(*APPROVERS) else ())
    ]
    context = {"form": form, "now": timezone.now(), "chats": chats, "to_type": take_shown_once(request)}
    return render(request, "console/settings/preferences.html", context, status=400 if form.errors else 200)


@console_view(*APPROVERS)
@require_POST
def link_chat(request: ConsoleRequest, connection_id: int) -> HttpResponse:
    chat, page = get_object_or_404(_chats(request), pk=connection_id), url_of("preferences")
    try:
        code = linking.issue_code(chat, request.member, signed_in_at=signed_in_at(request))
        keep_to_show_once(request, connector_for(chat).how_to_link(code), on=page)
    except Refusal as refusal:
        return refuse(request, refusal, page)
    return go(request, page)


@console_view(*APPROVERS)
@require_POST
def unlink_chat(request: ConsoleRequest, connection_id: int) -> HttpResponse:
    for each in _own_links(request, get_object_or_404(_chats(request), pk=connection_id)):
        linking.unlink(each, actor=request.member.actor)
    return done(request, _("Your account is unlinked."), "preferences")


def _chats(request: ConsoleRequest) -> QuerySet[Connection]:
    return connections().filter(shop=request.shop, kind__in=kinds_of(Chat))


def _own_links(request: ConsoleRequest, chat: Connection) -> QuerySet[Link]:
    return linking.links_of(chat).filter(member=request.member)
