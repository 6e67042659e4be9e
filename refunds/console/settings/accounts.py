"""Processor accounts. A processor's address is never set here, so no admin can have its key sent somewhere else."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _

from approvals.models import Role
from ledger.accounts import configuring as books
from ledger.accounts import connecting, probing
from ledger.db.revisions import believe
from ledger.errors import Refusal
from ledger.models import MANUAL, Account, Mode
from ledger.processors.contract import Credentials
from ledger.processors.registry import ADAPTERS, adapter_class, guarantees_of
from refunds.common.addresses import sandbox_url_of, webhook_url
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.settings.account_forms import DeclaredForm, NewAccountForm
from refunds.console.settings.caps import caps_by_currency
from refunds.console.settings.editing import SettingsForm
from refunds.console.settings.pages import done, settings_view, show, taking_turns
from refunds.orders.syncing import routing
from refunds.orders.syncing.health import health_of
from refunds.orders.syncing.source import keeps_orders


@settings_view
def accounts(request: ConsoleRequest) -> HttpResponse:
    listed = [
        {"account": each, "processor": guarantees_of(each).label, "pays": guarantees_of(each).takes_payments}
        for each in request.shop.accounts.select_related("caps").order_by("name")
    ]
    processors = [(name, adapter.guarantees.label) for name, adapter in ADAPTERS.items()]
    return show(request, "accounts", listed=listed, processors=processors)


@settings_view
def add_account(request: ConsoleRequest, processor: str) -> HttpResponse:
    if processor != MANUAL and processor not in ADAPTERS:
        raise Http404
    adapter = ADAPTERS.get(processor)

    def add(values: dict[str, Any]) -> Account:
        about = {"name": values["name"]}
        if adapter:
            options = {each.name: values[each.name] for each in adapter.setup.options}
            about |= {"key": adapter.setup.join_key(values), "options": options}
            # The demo's own key is good nowhere else.
            if settings.SANDBOX_URL and settings.SANDBOX_API_KEY in about["key"].split(":"):
                about["base_url"] = sandbox_url_of(processor)
        return books.add_account(shop=request.shop, processor=processor, actor=request.member.actor, **about)

    form = NewAccountForm(request, (*adapter.setup.key, *adapter.setup.options) if adapter else ())
    if not form.saves(add):
        described = {"processor": adapter.guarantees.label, "setup": adapter.setup} if adapter else {}
        return show(request, "add_account", form=form, **described)
    if processor == MANUAL:
        sentence = _("The account is added.")
    elif not guarantees_of(form.result).takes_payments:
        sentence = _("The shop is added.")
    elif form.result.mode == Mode.LIVE:
        sentence = _("This is a live account, so it moves real money. It starts under the pilot caps.")
    else:
        sentence = _("This is a test account, so it moves no real money.")
    if adapter:
        sentence += " " + _("Check the key now.")
    return done(request, sentence, "settings_account", form.result.id)


@console_view(Role.ADMIN)
def account(request: ConsoleRequest, account_id: int) -> HttpResponseBase:
    # The processor is asked first, since nothing may wait for it while the shop's settings are locked.
    return _account(request, account_id, _objection_to_new_key(request, account_id))


def _objection_to_new_key(request: ConsoleRequest, account_id: int) -> Refusal | None:
    found = get_object_or_404(request.shop.accounts, pk=account_id)
    if request.method != "POST" or found.is_manual:
        return None
    adapter = adapter_class(found.processor)
    form = DeclaredForm(request, adapter.setup.key, name="key")
    if form.is_posted and form.is_valid():
        try:
            believe(found)  # Or the key would go to an address that was set in the database.
            credentials = Credentials(adapter.setup.join_key(form.cleaned_data), found.base_url, options=found.options)
            connecting.check_same_account(found, adapter(credentials))
        except Refusal as refusal:
            return refusal
    return None


@taking_turns
def _account(request: ConsoleRequest, account_id: int, objection_to_key: Refusal | None) -> HttpResponse:
    found, actor = get_object_or_404(_for_this_request(request), pk=account_id), request.member.actor
    if found.is_manual:
        return show(request, "account", account=found)
    setup = adapter_class(found.processor).setup
    current = {each.name: ({"mode": found.mode} | found.options).get(each.name, "") for each in setup.options}
    key_form = DeclaredForm(request, setup.key, name="key")
    options_form = DeclaredForm(request, setup.options, name="options", current=current)
    secret_form = DeclaredForm(request, [setup.webhook_secret], name="secret")

    def replace_key(values: dict[str, Any]) -> None:
        if objection_to_key:
            raise objection_to_key
        books.set_credentials(found, key=setup.join_key(values), actor=actor)

    changes: list[tuple[SettingsForm, Callable[[dict[str, Any]], object], Any]] = [
        (key_form, replace_key, _("The key is replaced. Check it now.")),
        (
            options_form,
            lambda values: books.set_credentials(found, options=values, actor=actor),
            _("The details are saved. Check the key now."),
        ),
        (
            secret_form,
            lambda values: books.rotate_webhook_secret(found, values[setup.webhook_secret.name], actor=actor),
            _("The signing secret is saved."),
        ),
        (
            SettingsForm(request, name="drop"),
            lambda values: books.drop_earlier_webhook_secret(found, actor=actor),
            _("Only the newest signing secret is accepted now."),
        ),
        (
            rely_form := SettingsForm(request, name="rely"),
            lambda values: probing.rely_on_probe(found, actor=actor),
            _("This account now relies on the test account’s probe."),
        ),
    ]
    for form, save, sentence in changes:
        if form.saves(save):
            return done(request, sentence, "settings_account", found.id)
    guarantees = guarantees_of(found)
    would_gain = found.deduplication_failed_at or (
        guarantees.proven_resend_window and not found.deduplication_proven_at
    )
    return show(
        request,
        "account",
        account=found,
        processor=guarantees.label,
        can_look_up=guarantees.can_look_up,
        gateways=[] if guarantees.takes_payments else _gateways(found),
        caps=caps_by_currency(found),
        key_form=key_form,
        options_form=options_form,
        secret_form=secret_form,
        rely_form=rely_form,
        secret_count=len(books.webhook_secrets_of(found)),
        webhook_url=webhook_url(found),
        setup=setup,
        sync=health_of(found) if keeps_orders(found) else None,
        rows_problem=connecting.problem_with_rows(found),
        events=found.webhooks.order_by("-id")[:5],
        events_problem=connecting.problem_with_events(found),
        resends=connecting.what_follows_a_lost_reply(found),
        would_gain=would_gain,
        stand_in=probing.probed_stand_in(found) if would_gain and found.mode == Mode.LIVE else None,
    )


def _gateways(shop_account: Account) -> list[str]:
    try:
        return routing.describe(shop_account)
    except Refusal as refusal:
        return [refusal.message]


def _for_this_request(request: ConsoleRequest) -> QuerySet[Account]:
    # A save writes the whole row, and must not put back the times that a worker has just moved on.
    rows = request.shop.accounts.all()
    return rows.select_for_update(no_key=True) if request.method == "POST" else rows
