from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import transaction

from ledger.accounts import configuring, connecting, probing
from ledger.db.revisions import believe
from ledger.errors import Conflict, Invalid
from ledger.models import MANUAL, Account, Mode, Shop
from ledger.processors.contract import Credentials
from ledger.processors.registry import ADAPTERS, adapter_class, guarantees_of, shops_with_books
from ledger.processors.setup import Setup
from refunds.channels.contract import Chat, Helpdesk, kinds_of
from refunds.common.addresses import webhook_url
from refunds.common.choosing import add_shop_argument, shop_named
from refunds.common.commands import OperatorCommand, operator
from refunds.operating import asking, connect_channel
from refunds.orders.syncing import routing


class Command(OperatorCommand):
    help = (
        "Add a processor account, a shop, a helpdesk or a chat, or check one. "
        "Secrets are asked for or read from a file, since a command's arguments can be seen by others."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("name", help="The account's name, as orders give it.")
        kind = parser.add_mutually_exclusive_group().add_argument
        kind("--processor", choices=[*ADAPTERS, MANUAL], help="Needed for a new account.")
        kind(
            "--store", dest="processor", choices=shops_with_books(), help="Or a shop whose gateways take its payments."
        )
        kind("--helpdesk", dest="channel", choices=kinds_of(Helpdesk), help="Or where customers write.")
        kind("--chat", dest="channel", choices=kinds_of(Chat), help="Or where staff hear of refunds.")
        add("--option", action="append", default=[], metavar="NAME=VALUE", help="A detail beside the key.")
        add("--url", help="A server in place of the processor's own, such as the sandbox.")
        add("--secrets-from", metavar="FILE", help='JSON such as {"key": "…", "webhook_secret": "…"}. - is stdin.')
        add("--new-key", action="store_true", help="Ask for a key to replace the saved one.")
        add("--new-webhook-secret", action="store_true", help="Ask for a signing secret. The one before still works.")
        add("--drop-earlier-secret", action="store_true", help="Accept only the newest signing secret.")
        add("--probe", metavar="PAYMENT", help="Make two small refunds of this test payment, and send each twice.")
        add("--currency", help="The probe payment's, where the processor cannot say. By default the shop's.")
        add("--rely-on-probe", action="store_true", help="For a live account: accept a test account's probe.")
        add(
            "--send-test",
            metavar="ADDRESS",
            nargs="?",
            const="",
            help="For a helpdesk or chat. A mailbox needs the address.",
        )
        add_shop_argument(parser)

    def handle(self, **given: Any) -> None:
        shop = shop_named(given["shop"])
        if connect_channel.is_meant(shop, given):
            facts, lines = connect_channel.run(shop, given)
            self.answer(facts, *lines)
            return
        account, key_advice = _connect(shop, given)
        if given["probe"]:
            self.progress("Probing. This can take a quarter of a minute.")
        report = _report(account, given, key_advice)
        self.answer(report, *_lines(report))
        if not report["ok"]:
            raise CommandError("The probe did not pass.")


def _connect(shop: Shop, given: dict[str, Any]) -> tuple[Account, str]:
    """Nothing is saved unless the processor accepts the key. With the account comes any advice about that key."""
    account = shop.accounts.filter(name=given["name"]).first()
    believe(account)  # Or a new key would go to an address that was set in the database.
    processor = account.processor if account else given["processor"]
    if not processor:
        names = ", ".join(shop.accounts.order_by("name").values_list("name", flat=True)) or "none"
        raise Invalid("no_account", "There is no such account. There are: {names}. --processor adds one.", names=names)
    if given["processor"] not in (None, processor):
        raise Conflict("account_exists", "That account is at {processor}. Choose another name.", processor=processor)
    if processor == MANUAL:
        return account or configuring.add_account(shop=shop, name=given["name"], processor=MANUAL, actor=operator()), ""

    adapter = adapter_class(processor)
    key, webhook_secret = _secrets(adapter.setup, given, is_new=account is None)
    saved = connecting.usable_adapter(account).credentials if account and not key else Credentials("")
    options = asking.options_from(adapter.setup.options, given["option"], account.options if account else None)
    if account:
        configuring.refuse_moved_options(account, options)
    url = (account.base_url if account else "") if given["url"] is None else given["url"]
    mode = adapter(Credentials(key or saved.key, configuring.clean_base_url(url, mode=Mode.TEST), (), options)).mode()
    # Before the key goes anywhere: a live one travels only over TLS.
    url = configuring.clean_base_url(url, mode=mode)
    if account and url not in ("", account.base_url) and not key:
        raise Invalid("key_needed", "A saved key is never sent to a new address. Give the key again, with --new-key.")
    candidate = adapter(Credentials(key or saved.key, url, (), options))
    key_advice = connecting.check_key(candidate)
    if account and key:
        connecting.check_same_account(account, candidate)

    with transaction.atomic():
        connection: dict[str, Any] = {"options": options, "base_url": url, "actor": operator()}
        if account is None:
            account = configuring.add_account(shop=shop, name=given["name"], processor=processor, key=key, **connection)
        else:
            account = shop.accounts.select_for_update(no_key=True).get(pk=account.pk)
            if key or (options, url) != (account.options, account.base_url):
                configuring.set_credentials(account, key=key or None, **connection)
        if webhook_secret:
            configuring.rotate_webhook_secret(account, webhook_secret, actor=operator())
        if given["drop_earlier_secret"]:
            configuring.drop_earlier_webhook_secret(account, actor=operator())
        if given["rely_on_probe"]:
            probing.rely_on_probe(account, actor=operator())
        connecting.usable_adapter(account)  # A new key is no use beside a signing secret that cannot be decrypted.
    return account, f"{key_advice} {connecting.subscribe(account, webhook_url(account))}".strip()


def _report(account: Account, given: dict[str, Any], key_advice: str) -> dict[str, Any]:
    checks = []
    if given["probe"]:
        currency = (given["currency"] or account.shop.currency).upper()
        checks = probing.probe(account, payment=given["probe"], currency=currency, actor=operator())
    # Resends rest on these two. Of the rest, what was not shown, such as a slow event, is no failure.
    is_ok = all(each.passed or (each.passed is None and each.name not in ("repeat", "together")) for each in checks)
    report = {"ok": is_ok, "account": account.name, "processor": account.processor, "mode": account.mode}
    if account.is_manual:
        return report
    last_event_at = connecting.last_event_at(account)
    return report | {
        "key_advice": key_advice or None,
        **({} if guarantees_of(account).takes_payments else {"gateways": routing.describe(account)}),
        "skipped_rows": connecting.problem_with_rows(account) or None,
        "webhook_url": webhook_url(account),
        "webhook_advice": str(adapter_class(account.processor).setup.webhook_advice) or None,
        "webhook_events": adapter_class(account.processor).setup.events,
        "webhook_secrets": len(configuring.webhook_secrets_of(account)),
        "webhook_problem": connecting.problem_with_events(account) or None,
        "last_event_at": last_event_at.isoformat(timespec="seconds") if last_event_at else None,
        "lost_replies": connecting.what_follows_a_lost_reply(account),
        "probe": [asdict(each) for each in checks],
    }


def _lines(report: dict[str, Any]) -> list[str]:
    if report["processor"] == MANUAL:
        return [f"{report['account']} is a manual account. Its refunds are paid by hand."]
    money = "real money" if report["mode"] == Mode.LIVE else "no real money"
    does = "pays nothing itself" if "gateways" in report else f"moves {money}"
    label = ADAPTERS[report["processor"]].guarantees.label
    last = f"The last arrived at {report['last_event_at']}." if report["last_event_at"] else "None has arrived yet."
    marks = {True: "passed", False: "FAILED", None: "not shown"}
    lines = [
        f"{label} accepts the key of {report['account']}. It is a {report['mode']} account, and {does}.",
        report["key_advice"],
        *report.get("gateways", ()),
        report["skipped_rows"],
        f"Webhook address: {report['webhook_url']}",
        f"Events to send: {', '.join(report['webhook_events'])}",
        report["webhook_advice"],
        f"Notifications: {report['webhook_problem'] or last}",
        *(f"Probe, {marks[each['passed']]}: {each['sentence']}" for each in report["probe"]),
        report["lost_replies"],
    ]
    if not report["webhook_secrets"]:
        lines.append(f"Next, add that address at {label} and run this again with --new-webhook-secret.")
    return [line for line in lines if line]


def _secrets(setup: Setup, given: dict[str, Any], *, is_new: bool) -> tuple[str, str]:
    """The key and the webhook's secret. Either is "" if it is to stay as it is."""
    wanted = [*(setup.key if is_new or given["new_key"] else ())]
    wanted += [setup.webhook_secret] if given["new_webhook_secret"] else []
    values = asking.secrets_from(given["secrets_from"], known=(*setup.key, setup.webhook_secret), wanted=wanted)
    has_key = any(each.name in values for each in setup.key)
    for each in [*wanted, *(setup.key if has_key else ())]:
        if not each.accepts(values.get(each.name, "")):
            raise Invalid("invalid_key", "{name}: {problem}", name=each.name, problem=str(each.problem))
    return setup.join_key(values) if has_key else "", values.get(setup.webhook_secret.name, "")
