import json
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connection

from refunds.compliance.audit.own_keys import refuse_under_wrong_keys
from refunds.local.own_database import require_empty_or_the_demos
from refunds.local.seeding import channels
from refunds.local.seeding.shop import prepare_shop
from refunds.local.seeding.shopify import follow_the_sandbox
from refunds.notices import events


class Command(BaseCommand):
    help = "Make the demo's shop and print its sign-ins and keys. `demo` runs this for you."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--empty", action="store_true", help="Add no orders, limits or caps.")
        parser.add_argument("--stripe-url", help="Another server in place of the sandbox.")

    def handle(self, *, empty: bool, stripe_url: str | None, **options: Any) -> None:
        if not settings.SANDBOX_URL:
            raise CommandError("This desk has no sandbox, so it is not a demo. Nothing was added.")
        connection.ensure_connection()
        require_empty_or_the_demos(connection.connection)
        refuse_under_wrong_keys()
        demo = prepare_shop(stripe_url=stripe_url)
        if not empty and not demo.shop.orders.exists():
            from refunds.local.seeding.trade import fill  # It loads the drafter, which an empty desk can do without.

            fill(demo)
            if demo.sandbox:
                while events.due_events().exists():
                    events.read_events()
                channels.open_channels(demo)
        if demo.sandbox:
            demo.sandbox.set_webhook(demo.details["stripe_webhook_url"], demo.details["stripe_webhook_secret"])
            follow_the_sandbox(demo.shop)
            channels.follow_the_sandbox(demo)
        self.stdout.write(json.dumps(demo.details))
