"""Opens the drill's shop: its account at the sandbox, its keys and its staff."""

import secrets
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from approvals.admin import membership
from approvals.models import Role
from ledger.accounts import configuring, probing, switch
from ledger.core.actors import Actor, ActorKind
from ledger.core.money import plain_amount
from ledger.db import history
from ledger.models import Account, Shop
from refunds.access.callers import keys, managing
from refunds.access.callers.models import Kind
from refunds.local import stand_ins
from refunds.local.drill import shop_books
from refunds.local.drill.callers import KeyHolder, SignedIn, hidden_value
from refunds.local.drill.calling import patiently
from refunds.local.drill.scenarios import CAPPED_CURRENCY, REFUND_CAP_MINOR
from refunds.local.drill.setting import Setting
from refunds.orders.syncing import running
from refunds.sandbox.client import SandboxClient
from refunds.sandbox.shop_client import ShopClient

DRILL = Actor(ActorKind.OPERATOR, "drill")
# The limiter still runs, but is never what holds the drill up.
REQUESTS_PER_SECOND = 2000


@dataclass(frozen=True)
class OpenShop:
    setting: Setting
    sandbox: SandboxClient
    site: ShopClient | None
    account: Account
    system: KeyHolder
    agent: KeyHolder
    staff: list[SignedIn]
    # A supervisor and admin.
    manager: SignedIn

    def set_caps(self, *, count_per_day: int | None = None, per_day_minor: int | None = None) -> None:
        """The cap on one refund always stands. A day's total is capped only in the currency kept for that."""
        page = f"/settings/accounts/{self.account.id}/caps/"
        fields = {
            f"per_refund_minor_{currency}": plain_amount(REFUND_CAP_MINOR, currency)
            for currency in (*self.setting.profile.currencies, CAPPED_CURRENCY)
        }
        if per_day_minor:
            fields[f"per_day_minor_{CAPPED_CURRENCY}"] = plain_amount(per_day_minor, CAPPED_CURRENCY)
        seen = hidden_value(self.manager.read(page), "seen")
        self.manager.submit(page, {**fields, "count_per_day": count_per_day, "seen": seen})

    def is_switched_on(self) -> bool:
        return patiently(lambda: switch.is_on(self.account.shop_id))


def open_shop(setting: Setting, url: str) -> OpenShop:
    """`url` is where all requests and webhooks go."""
    password = secrets.token_urlsafe()
    sandbox = SandboxClient(settings.SANDBOX_URL, settings.SANDBOX_API_KEY, setting.dialect)
    with transaction.atomic():
        # A burst of unknown outcomes is the drill's purpose, so it must not turn the switch off.
        shop = membership.open_shop(slug="drill", name="Drill", actor=DRILL, unknown_burst_limit=None)
        account = _connect(shop, setting, sandbox, url)
        system, agent = (KeyHolder(url, _issue_key(shop, kind)) for kind in (Kind.INTEGRATION, Kind.AGENT))
        staff = [stand_ins.hire(shop, name, password, Role.STAFF, actor=DRILL) for name in ("first", "second")]
        manager = stand_ins.hire(shop, "manager", password, Role.SUPERVISOR, Role.ADMIN, actor=DRILL)
    site = _connect_the_site(shop, setting) if setting.profile.pays_at else None
    if setting.profile.needs_probe:
        payment, currency = setting.profile.probe_payment, setting.profile.currencies[0]
        sandbox.add_payment(payment, 10_000, currency)
        probing.probe(account, payment=payment, currency=currency, actor=DRILL)
    *at_the_queue, in_charge = (SignedIn(url, each.user.email, password) for each in (*staff, manager))
    opened = OpenShop(setting, sandbox, site, account, system, agent, at_the_queue, in_charge)
    opened.set_caps()
    return opened


def _connect(shop: Shop, setting: Setting, sandbox: SandboxClient, url: str) -> Account:
    secret = (
        f"whsec_{secrets.token_hex(16)}"
        if setting.dialect == "stripe"
        else secrets.token_hex(setting.profile.secret_bytes)
    )
    account = configuring.add_account(
        shop=shop,
        name=setting.dialect,
        processor=setting.dialect,
        actor=DRILL,
        key=setting.profile.key_format.format(sandbox.api_key),
        options=setting.profile.account_options,
        base_url=sandbox.url,
        webhook_secrets=[secret],
    )
    history.change(account, actor=DRILL, reason="Set up", requests_per_second=REQUESTS_PER_SECOND)
    sandbox.set_switches(setting.undocumented, **setting.profile.switches)
    sandbox.set_webhook(f"{url}/webhooks/{account.webhook_id}", secret)
    return account


def _connect_the_site(shop: Shop, setting: Setting) -> ShopClient:
    site = ShopClient(settings.SANDBOX_URL, settings.SANDBOX_API_KEY)
    site.set_switches(setting.undocumented)
    connection: dict[str, Any] = {
        "key": ":".join(site.secrets.values()),
        "options": shop_books.OPTIONS,
        "base_url": site.url,
    }
    account = configuring.add_account(shop=shop, name="site", processor=setting.processor, actor=DRILL, **connection)
    history.change(account, actor=DRILL, reason="Set up", requests_per_second=REQUESTS_PER_SECOND)
    running.start_backfill(account=account, since=timezone.localdate(), keep_up=True, actor=DRILL)
    return site


def _issue_key(shop: Shop, kind: Kind) -> str:
    caller = managing.add_caller(shop=shop, kind=kind, name=f"Drill {kind}", actor=DRILL)
    return keys.issue_key(caller=caller, actor=DRILL).secret
