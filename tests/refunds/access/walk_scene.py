"""Two shops, everyone who might knock, and one of our records for each id in an address."""

from dataclasses import asdict, dataclass

from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from approvals.admin import membership
from approvals.recalls.drafting import Choice
from refunds.access.invitations import inviting
from refunds.cases.models import Message, Photo
from refunds.finance.statements.importing import AS_THE_FILE_SAYS
from refunds.finance.statements.models import CallLog, Statement, Upload
from refunds.notices import endpoints
from refunds.orders.imports import uploads
from refunds.orders.imports.layouts import plain
from refunds.recalls import uploads as recall_files
from refunds.teamwork.saved_replies import save_reply
from tests.approvals.recalls.scene import preview
from tests.refunds.channels.scene import link_to_slack
from tests.refunds.console import mishaps
from tests.support.api import Api, Keyed
from tests.support.world import SET_UP, World

ROLES = ["staff", "supervisor", "finance", "admin"]
KEYS = ["integration", "agent", "robot"]
# Parts of an address that name no record of a shop.
CONSTANTS = {"currency": "USD", "digest": "0", "name": "icon.svg", "uidb36": "1", "key": "wrong", "pk": 1}
CONSTANTS |= {"problem": "not-arrived", "processor": "stripe", "kind": "slack"}
# What another shop must never be shown.
OUR_WORDS = ["Tara Singh", "tara@example.com", "@shop.example", "pi_shop_", "GW-88123"]


@dataclass
class Scene:
    # The headers that each sends.
    knockers: dict[str, dict[str, str]]
    # By the name in the address. Where one name means different records, "the part before it/name" comes first.
    ids: dict[str, object]
    bodies: dict[str, dict]


def set_scene(world):
    api, other, order = Api(world), World(world.sandbox, "other"), world.order(lines=_lamps())
    other.order(number="9", customer={"id": "c1", "name": "Olu Bello"})
    case_id = api.open_case()
    endpoint, _secret = endpoints.add_endpoint(member=world.admin, url="https://helpdesk.invalid/hook", name="Helpdesk")
    invitation, token = inviting.invite(by=world.admin, email="noor@example.com", roles=["staff"])
    ids = {
        "proposal_id": api.propose(case_id, order).json()["id"],
        "refunds/proposal_id": world.refunded(world.order()).id,
        "order_id": order.id,
        "number": order.number,
        "customer_id": order.customer_id,
        "case_id": case_id,
        "subject_id": case_id,
        "saved_reply_id": save_reply(member=world.staff, title="Photo", text="Could you send a photo?").id,
        "exception_id": mishaps.made_elsewhere(world).exceptions.get().id,
        "operation_id": mishaps.hand_off(world).id,
        "hand_off_id": mishaps.claimed(world, for_robot=True).id,
        "member_id": world.staff2.id,
        "invitation_id": invitation.id,
        "token": token,
        "account_id": world.stripe.id,
        "webhook_id": world.stripe.webhook_id,
        "caller_id": api.agent.caller.id,
        "key_id": api.agent.key.id,
        "endpoint_id": endpoint.id,
        "delivery_id": endpoints.send_ping(member=world.admin, endpoint_id=endpoint.id).id,
        "payment_id": world.payment(order).id,
        "other_id": world.payment(order).id,
        **_files(world),
        **_channels(world, case_id),
    }
    bodies = {
        "order": world.order_data(order.number, lines=_lamps()),
        "case": {"customer_id": "c1", "message": "It broke."},
        "message": {"message": "Any news?"},
        "quote": api.request(order),
        "proposal": api.request(order, justification="Cracked."),
        "reply": {"outcome": "asked", "summary": "Which lamp?"},
        "proposal-id": {"proposal_id": ids["proposal_id"]},
        "confirmation": {"reference": "GW-R-1", "amount_minor": 1840, "currency": "USD"},
    }

    people = {role: getattr(world, role) for role in ROLES}
    people["other-member"] = membership.enrol(shop=other.shop, user=other.admin.user, roles=ROLES, actor=SET_UP)
    people["removed"] = membership.enrol(shop=world.shop, user=world.supervisor2.user, roles=[], actor=SET_UP)
    keys = {"integration": api.shop, "agent": api.agent, "robot": Keyed(world.shop, "robot", "Robot")}
    keys |= {f"other-{kind}": Keyed(other.shop, kind, kind) for kind in KEYS}
    knockers = {name: _signed_in(member) for name, member in people.items()}
    return Scene({"nobody": {}, **knockers, **{name: key.headers for name, key in keys.items()}}, ids, bodies)


def _channels(world, case_id):
    link = link_to_slack(world)
    photo = Photo.objects.create(message=Message.objects.get(case=case_id), name="a.jpg", jpeg=b"jpeg")
    return {"connection_id": link.connection_id, "link_id": link.id, "photo_id": photo.id, "shop_slug": world.slug}


def _files(world):
    """Mostly bare rows, since only who may open them is asked."""
    now, shop, file = timezone.now(), world.shop, {"file_name": "march.csv"}
    lamps = Choice("Lamps", ["Desk lamp"])
    brought = {"shop": shop, **file, **world.finance.actor.columns()}
    upload = {
        "account": world.manual,
        "content": b"",
        "options": asdict(AS_THE_FILE_SAYS),
        "user_id": world.finance.user_id,
        **file,
    }
    return {
        "import_id": uploads.start(
            member=world.finance, file=SimpleUploadedFile("orders.csv", plain.TEMPLATE.encode())
        ).id,
        "list_id": recall_files.start(member=world.supervisor, choice=lamps, content=b"", options=AS_THE_FILE_SAYS).id,
        "recall_id": preview(world, items=lamps.items, numbers=[world.order().number]).id,
        "upload_id": Upload.objects.create(**upload).id,
        "statement_id": Statement.objects.create(
            account=world.manual, layout="stripe_balance", first_at=now, last_at=now, **brought
        ).id,
        "log_id": CallLog.objects.create(line_count=0, **brought).id,
    }


def _lamps():
    return [{"id": "a", "name": "Desk lamp", "quantity": 2, "total_minor": 10000}]


def _signed_in(member):
    client, name = Client(), settings.SESSION_COOKIE_NAME
    client.force_login(member.user)
    return {"Cookie": f"{name}={client.cookies[name].value}"}
