"""Processor accounts. A processor's address is never set here, so no admin can have its key sent somewhere else."""

from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _

from ledger import accounts as books
from ledger.encryption import decrypt
from ledger.models import MANUAL, Account, Mode
from ledger.processors.registry import guarantees_of
from refunds.api.addresses import webhook_url
from refunds.console.access import ConsoleRequest
from refunds.console.settings.caps import caps_by_currency
from refunds.console.settings.editing import SettingsForm
from refunds.console.settings.fields import SecretField
from refunds.console.settings.pages import done, settings_view, show

SECTION = "settings_accounts"
STRIPE_EVENTS = (
    *("refund.created", "refund.updated", "refund.failed", "charge.refunded"),
    *("charge.dispute.created", "charge.dispute.updated", "charge.dispute.closed"),
)


class ManualAccountForm(SettingsForm):
    name = forms.CharField(
        label=_("Name"),
        max_length=50,
        help_text=_("Your orders name the account by this. Lower-case letters, digits and hyphens. It cannot change."),
    )

    refusal_fields = {"invalid_account_name": "name", "account_exists": "name", "invalid_key": "key"}


class StripeAccountForm(ManualAccountForm):
    key = SecretField(
        label=_("Secret key"),
        help_text=_("It starts with rk_ or sk_, and says whether the account is live or for tests."),
    )


class KeyForm(SettingsForm):
    key = SecretField(
        label=_("New secret key"),
        help_text=_("It must belong to the same Stripe account. The desk stops using the old one at once."),
    )

    refusal_fields = {"invalid_key": "key", "wrong_mode": "key"}


class WebhookSecretForm(SettingsForm):
    secret = SecretField(
        label=_("Signing secret"),
        validators=[RegexValidator(r"\Awhsec_[!-~]+\Z", _("A Stripe signing secret starts with whsec_."))],
        help_text=_("From the endpoint’s page at Stripe. The one before it works until you drop it."),
    )


@settings_view
def accounts(request: ConsoleRequest) -> HttpResponse:
    listed = [
        {"account": each, "processor": guarantees_of(each).label}
        for each in request.shop.accounts.select_related("caps").order_by("name")
    ]
    return show(request, "accounts", SECTION, listed=listed)


@settings_view
def add_account(request: ConsoleRequest, processor: str) -> HttpResponse:
    def add(values: dict[str, Any]) -> Account:
        return books.add_account(shop=request.shop, processor=processor, actor=request.member.actor, **values)

    form = ManualAccountForm(request) if processor == MANUAL else StripeAccountForm(request)
    if not form.saves(add):
        return show(request, "add_account", SECTION, form=form, is_manual=processor == MANUAL)
    if processor == MANUAL:
        sentence = _("The account is added.")
    elif form.result.mode == Mode.LIVE:
        sentence = _("That is a live key, so this account moves real money. It starts under the pilot caps.")
    else:
        sentence = _("That is a test key, so this account moves no real money.")
    return done(request, sentence, "settings_account", form.result.id)


@settings_view
def account(request: ConsoleRequest, account_id: int) -> HttpResponse:
    found = get_object_or_404(_for_this_request(request), pk=account_id)
    if found.is_manual:
        return show(request, "account", SECTION, account=found)
    secrets = decrypt(found.encrypted_webhook_secrets).split()

    def replace(**credentials: Any) -> None:
        books.set_credentials(found, actor=request.member.actor, **credentials)

    def add_secret(values: dict[str, Any]) -> None:
        earlier = [each for each in secrets if each != values["secret"]]
        replace(webhook_secrets=[values["secret"], *earlier[:1]])

    key_form, secret_form = KeyForm(request, name="key"), WebhookSecretForm(request, name="secret")
    if key_form.saves(lambda values: replace(key=values["key"])):
        return done(request, _("The key is replaced."), "settings_account", found.id)
    if secret_form.saves(add_secret):
        return done(request, _("The signing secret is saved."), "settings_account", found.id)
    if SettingsForm(request, name="drop").saves(lambda values: replace(webhook_secrets=secrets[:1])):
        return done(request, _("Only the newest signing secret is accepted now."), "settings_account", found.id)
    return show(
        request,
        "account",
        SECTION,
        account=found,
        caps=caps_by_currency(found),
        key_form=key_form,
        secret_form=secret_form,
        secret_count=len(secrets),
        webhook_url=webhook_url(found),
        wanted_events=STRIPE_EVENTS,
        events=found.webhooks.order_by("-id")[:5],
    )


def _for_this_request(request: ConsoleRequest) -> QuerySet[Account]:
    # A save writes the whole row, and must not put back the times that a worker has just moved on.
    rows = request.shop.accounts.all()
    return rows.select_for_update(no_key=True) if request.method == "POST" else rows
