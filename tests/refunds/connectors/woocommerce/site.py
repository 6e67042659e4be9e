"""A shop whose orders are in the stand-in for WooCommerce, and were paid at Stripe's."""

from datetime import date

from ledger.accounts import configuring
from ledger.db import history
from ledger.models import Order
from ledger.settlement import lookups
from refunds.orders.syncing import running
from refunds.orders.syncing.adopting import fetch_payment
from refunds.orders.write_back.models import WriteBack
from refunds.sandbox.shop_client import ShopClient
from tests.support.world import SET_UP, World

MUGS = {"id": 1, "name": "Mug", "sku": "MUG", "quantity": 3, "total": "50.00", "taxes": {1: "7.50", 2: "2.50"}}
LAMP = {"id": 2, "name": "Lamp", "total": "34.00"}
POST = {"id": 3, "kind": "shipping_lines", "name": "Post", "total": "5.00", "taxes": {1: "1.00"}}
# A gateway that pays at Stripe, and has no plugin that books refunds.
TERMINAL = "terminal"
OPTIONS = {"gateways": f"{TERMINAL}=stripe", "bookkeepers": f"{TERMINAL}=desk"}


def shop_client(sandbox):
    client = ShopClient(sandbox.url, sandbox.api_key)
    client.reset()
    return client


def connect(shop, site, options=OPTIONS):
    connection = {"key": ":".join(site.secrets.values()), "base_url": site.url, "options": options}
    account = configuring.add_account(shop=shop, name="site", processor="woocommerce", actor=SET_UP, **connection)
    history.change(account, actor=SET_UP, reason="Set up", requests_per_second=None)
    return account


def sold(id=1001, **fields):
    """For 100.00, unless the fields say otherwise."""
    usual = {"items": [MUGS, LAMP, POST], "transaction_id": f"ch_{id}", "email": "ada@example.com", "name": "Ada King"}
    return {"id": id, **usual, **fields}


class Site(World):
    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.site = shop_client(sandbox)
        self.account = connect(self.shop, self.site)

    def sell(self, id=1001, **fields):
        self.sandbox.add_payment(f"ch_{id}", 10000, "usd")
        self.site.put_orders(sold(id, **fields))

    def order(self, id=1001, **fields):
        self.sell(id, **fields)
        return self.fetch(id)

    def fetch(self, number=1001):
        return fetch_payment(shop=self.shop, payment_id=f"#{number}", actor=SET_UP)[0]

    def request(self, order, amount=None, lines=None, **fields):
        return super().request(order, amount, {"1": 1} if lines is None else lines, **fields)

    def read_again(self, order):
        lookups.read_order(Order.objects.get(pk=order.pk))
        return Order.objects.get(pk=order.pk)

    def sync(self, since=date(2020, 1, 1), keep_up=False):
        run = running.start_backfill(account=self.account, since=since, keep_up=keep_up, actor=SET_UP)
        while running.advance(run):
            pass
        return run

    def told(self, order, amount=None, **fields):
        """Refund, and let the write-back do what it can at once."""
        proposal = self.refunded(order, amount, **fields)
        self.run_due_work()
        return proposal

    def record(self, id=1001):
        return self.site.records(id)[0]

    def rows(self, id=1001):
        """What the shop's own books show."""
        return [str(each.amount) for each in self.record(id).rows]

    def counted(self, order):
        """What the desk takes to have gone back, after a fresh read."""
        return sum(each.paid_back_minor for each in self.read_again(order).payments.all())

    def standing(self, proposal):
        return WriteBack.objects.get(operation=proposal.operation_id).standing

    def kinds(self):
        return sorted(each.kind for each in self.exceptions() if each.kind != "several_refunds")

    def check(self, order):
        """As "Check status" does, and then whatever follows."""
        lookups.read_payment(self.payment(order))
        self.run_due_work()
