"""A shop with the stand-ins for Zendesk and Slack, whose clocks move with the desk's."""

from datetime import timedelta
from email.message import EmailMessage
from email.utils import make_msgid
from io import BytesIO

from django.test import Client
from django.utils import timezone
from PIL import Image

from refunds.agent.drafters.drafting import draft_case
from refunds.cases.models import Case
from refunds.channels import connecting, linking
from refunds.channels.models import Connection
from refunds.sandbox.channel_clients import SlackClient, ZendeskClient
from refunds.sandbox.server.slack import CHANNEL
from tests.support.world import SET_UP

SIGNING_SECRET = "a-signing-secret-for-tests"
TARA = {"email": "tara@example.com", "name": "Tara Singh"}
COLLEAGUE = {"email": "sam@shop.example", "name": "Sam", "role": "agent"}
BROKEN = "The desk lamp from order 1001 arrived broken. Please refund it."


class Channels:
    def __init__(self, world, clock):
        self.world, self._clock, self._switches = world, clock, {}
        self.zendesk, self.slack = (
            each(world.sandbox.speaking("stripe").url, world.sandbox.api_key) for each in (ZendeskClient, SlackClient)
        )
        self._clients, self._ahead = {"zendesk": self.zendesk, "slack": self.slack}, 0
        for client in self._clients.values():
            client.reset()
            client.set_webhook(SIGNING_SECRET)

    def connect(self, kind, **options):
        usual, secret = {
            "zendesk": ({"subdomain": "shop", "replies": "automatic"}, "webhook_secret"),
            "slack": ({"channel": CHANNEL, "limits": "USD 150"}, "signing_secret"),
        }[kind]
        client = self._clients[kind]
        secrets = {**client.secrets, secret: SIGNING_SECRET}
        about = {"options": usual | options, "secrets": secrets, "base_url": client.url}
        return connecting.connect(shop=self.world.shop, kind=kind, name=kind, actor=SET_UP, **about)[0]

    def connection(self, kind):
        return Connection.objects.get(kind=kind)

    def switch(self, kind, **overrides):
        self._switches[kind] = overrides
        self._clients[kind].set_switches(seconds_ahead=self._ahead, **overrides)

    def post(self, kind, call):
        path, headers = f"/webhooks/{self.world.slug}/{kind}", call["headers"]
        return Client().generic("POST", path, call["body"], headers["Content-Type"], headers=headers)

    def deliver(self):
        """The webhooks that are waiting. Returns their answers."""
        return [self.post(kind, call) for kind, client in self._clients.items() for call in client.take_calls()]

    def settle(self):
        for _round in range(20):
            self.world.run_due_work()
            drafted = [draft_case(each) for each in Case.objects.exclude(due_at=None).values_list("id", flat=True)]
            if not (self.deliver() or drafted):
                return
        raise AssertionError("The desk and the helpdesk keep each other going.")

    def later(self, **period):
        self._clock.shift(timedelta(**period))
        self._ahead += timedelta(**period).total_seconds()
        for kind in self._clients:
            self.switch(kind, **self._switches.get(kind, {}))
        self.settle()

    def ticket(self, text=BROKEN, author=TARA, subject="", about=None, **fields):
        number = self.zendesk.open_ticket(author, subject, text, about, **{"tags": ["refund"], **fields})
        self.settle()
        return number

    def case(self, number):
        return Case.objects.get(ticket__reference=str(number))

    def ours(self, number, *, public):
        (ticket,) = (each for each in self.zendesk.tickets() if each["id"] == number)
        return [each for each in ticket["comments"] if each["author"]["role"] == "admin" and each["public"] == public]

    def notes(self, number):
        return [each["plain_body"] for each in self.ours(number, public=False)]

    def replies(self, number):
        return [each["plain_body"] for each in self.ours(number, public=True)]

    def link(self, member, user):
        code = linking.issue_code(self.connection("slack"), member, signed_in_at=timezone.now())
        return self.command(user, code)

    def command(self, user, code):
        self.slack.type_command(user, f"/refunds-shop {code}")
        return self.deliver()[-1].json()["text"]

    def cards(self):
        return self.slack.channel()["messages"]

    def click(self, user, action="approve", card=None):
        """Returns what only they were told."""
        self.slack.click(user, action, buttons_of(card or self.cards()[0])[-1]["value"])
        before = len(self.slack.channel()["ephemeral"])
        assert [each.status_code for each in self.deliver()] == [200]
        self.settle()
        return " ".join(each["text"] for each in self.slack.channel()["ephemeral"][before:] if each["user"] == user)

    def log(self, kind):
        return " ".join(self.connection(kind).log.values_list("text", flat=True))


def buttons_of(card):
    return [each for block in card["blocks"] for each in block.get("elements", ())]


def words_of(card):
    return "\n".join(each["text"]["text"] for each in card["blocks"] if "text" in each)


def mail(text=BROKEN, sender="Tara Singh <tara@example.com>", subject="My lamp", **headers):
    message = EmailMessage()
    usual = {
        "From": sender,
        "To": "refunds@shop.example",
        "Subject": subject,
        "Message_ID": make_msgid(domain="example.com"),
    }
    for name, value in (usual | headers).items():
        message[name.replace("_", "-")] = value
    message.set_content(text)
    return message


def picture(size=(60, 40), format="JPEG", **options):
    Image.new("RGB", size, "teal").save(content := BytesIO(), format, **options)
    return content.getvalue()


def link_to_slack(world):
    """For tests that need only the rows."""
    connection = Channels(world, clock=None).connect("slack")
    code = linking.issue_code(connection, world.staff, signed_in_at=timezone.now())
    return linking.link(connection, code, workspace="T0SANDBOX", user_reference="USTAFF").chat_links.get()


def pay(desk, order):
    desk.world.approve(proposal := order.proposals.get())
    desk.world.execute(proposal)
    desk.settle()
