import time
from collections.abc import Mapping
from datetime import date
from typing import Any

from django.core.management.base import CommandError, CommandParser

from ledger.core.money import format_money
from ledger.models import Account
from refunds.common.choosing import account_named, add_shop_argument, shop_named
from refunds.common.commands import OperatorCommand, operator
from refunds.orders.syncing import running
from refunds.orders.syncing.adopting import fetch_payment
from refunds.orders.syncing.fates import Fate
from refunds.orders.syncing.models import Feed, Run
from refunds.orders.syncing.previewing import preview
from refunds.orders.syncing.source import accounts_that_sync, explain

# Steps in a row that may fail before the command gives up. The run stays, and resumes.
MAX_FAILURES = 3
_WATCH_SECONDS = 0.5


class Command(OperatorCommand):
    help = "Make orders from a processor's payments. With no option, resume a sync or read what is new."

    def add_arguments(self, parser: CommandParser) -> None:
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help="Read back to this day.")
        what.add_argument("--payment", metavar="ID", help="Fetch this one payment.")
        what.add_argument("--stop", action="store_true", help="Stop syncing. The orders stay.")
        parser.add_argument("--keep-up", action="store_true", help="With --since: let the workers keep up to date.")
        parser.add_argument("--dry-run", action="store_true", help="With --since: only say what would be added.")
        parser.add_argument("--account", help="Needed when several can be synced.")
        add_shop_argument(parser)

    def handle(self, *, since: date | None, payment: str | None, keep_up: bool, dry_run: bool, **options: Any) -> None:
        if (keep_up or dry_run) and not since:
            raise CommandError("--keep-up and --dry-run go with --since.")
        shop = shop_named(options["shop"])
        accounts = shop.accounts.all() if options["account"] else accounts_that_sync(shop)
        account = account_named(accounts, options["account"])
        if payment:
            order, is_new = fetch_payment(shop=shop, payment_id=payment, actor=operator(), account=account)
            line = f"Order {order.number} {'was made from' if is_new else 'already has'} that payment."
            self.answer({"order": order.number, "created": int(is_new)}, line)
        elif options["stop"]:
            running.stop(account=account, actor=operator())
            self.answer({"keeps_up": False}, f"{account.name} is no longer synced.")
        elif since and dry_run:
            found = preview(account, since, on_page=lambda so_far: self.progress(f"Read {so_far.seen} payments."))
            self._report(found.counts, found.total_minor, dry_run=True)
        else:
            run = self._finish(account, self._start(account, since, keep_up))
            self._report(run.counts, run.total_minor, dry_run=False)

    def _start(self, account: Account, since: date | None, keep_up: bool) -> Run:
        if since:
            return running.start_backfill(account=account, since=since, keep_up=keep_up or None, actor=operator())
        feed = Feed.objects.filter(account=account).first()
        run = feed and running.run_to_advance(feed.id, asked=True)
        if not run:
            raise CommandError(f"{account.name} has never been synced. Say how far back to go, with --since.")
        return run

    def _finish(self, account: Account, run: Run) -> Run:
        failures = 0
        while run.is_running:
            if not running.advance(run) and run.is_running:
                failures = failures + 1 if run.problem else 0
                if failures == MAX_FAILURES:
                    raise CommandError(f"{explain(account, run.problem)} Run the same command again to resume.")
                # Either the processor is in trouble, or a worker has taken the run over.
                time.sleep(_WATCH_SECONDS * 2**failures)
            if run.is_running:
                run = Run.objects.filter(pk=run.pk).first() or self._start(account, None, keep_up=False)
            self.progress(f"Read {run.seen} payments, and made {run.counts.get(Fate.NEW, 0)} orders.")
        if run.state == Run.State.STOPPED:
            raise CommandError("Someone stopped this sync. The orders that it made stay.")
        return run

    def _report(self, counts: Mapping[str, int], total_minor: Mapping[str, int], *, dry_run: bool) -> None:
        new, linked, known, not_captured, set_aside = (counts.get(fate, 0) for fate in Fate)
        facts = {"payments": sum(counts.values()), "created": new, "known": known, "not_captured": not_captured}
        totals = " and ".join(format_money(total, currency) for currency, total in sorted(total_minor.items()))
        self.answer(
            facts | {"linked": linked, "set_aside": set_aside, "total_minor": dict(total_minor), "dry_run": dry_run},
            f"{'Orders that would be made' if dry_run else 'New orders'}: {new}" + (f", for {totals}." if new else "."),
            *([f"Linked to orders from files: {linked}."] if linked else []),
            f"Already on an order: {known}. Failed or not captured: {not_captured}. Set aside: {set_aside}.",
        )
