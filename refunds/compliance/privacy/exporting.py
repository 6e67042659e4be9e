"""Everything that the desk holds about one customer, as JSON that a person can read."""

import json
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from approvals.models import Role
from approvals.policy.authority import require_of_person
from ledger.core import signing
from ledger.core.actors import Actor
from ledger.models import Customer, Dispute, Note, Order, OutsideRefund
from refunds.cases.models import Photo
from refunds.channels.models import Post
from refunds.compliance.audit.models import Export
from refunds.compliance.audit.snapshot import one_snapshot
from refunds.notices.models import Delivery, Receipt


def export_customers(customers: Sequence[Customer], *, actor: Actor) -> bytes:
    """One person can be several of a shop's customers, such as a guest and an account."""
    for customer in customers:
        require_of_person(actor, customer.shop_id, Role.FINANCE, Role.ADMIN)
    with one_snapshot():
        data = {
            "exported_at": timezone.now(),
            "about_amounts": "Amounts are in the currency's minor units, such as cents.",
            "customers": [_customer(customer) for customer in customers],
        }
    for customer in customers:
        Export(shop=customer.shop, kind=Export.Kind.CUSTOMER, subject=str(customer.id), **actor.columns()).save()
    return json.dumps(signing.jsonable(data), ensure_ascii=False, indent=2).encode() + b"\n"


def _customer(customer: Customer) -> dict[str, Any]:
    return {
        "shop": customer.shop.name,
        **_rows(Customer.objects.filter(pk=customer.pk), "external_id email name locale created_at erased_at")[0],
        "orders": [_order(order) for order in customer.orders.order_by("placed_at")],
        "conversations": [
            {
                "external_id": case.external_id,
                "ticket_url": case.ticket_url,
                "sender": case.sender,
                "messages": _rows(case.messages.all(), "created_at text attachments external_id"),
                "photos": [
                    {"name": each.name, "jpeg_in_base64": b64encode(each.jpeg).decode()}
                    for each in Photo.objects.filter(message__case=case)
                ],
                "written_by_others": _rows(case.remarks.all(), "created_at kind text"),
                "posted_to_the_helpdesk": _rows(
                    Post.objects.filter(ticket__case=case), "created_at is_public state text"
                ),
                "sent_to_the_helpdesk": _rows(
                    Delivery.objects.filter(case_id=case.id).order_by("id"), "sent_at name body"
                ),
                "agent_runs": _rows(case.runs.all(), "created_at name model"),
            }
            for case in customer.cases.order_by("created_at")
        ],
        "notes_by_staff_and_agents": _rows(Note.objects.filter(customer=customer).order_by("id"), "created_at text"),
    }


def _order(order: Order) -> dict[str, Any]:
    refunds = order.proposals.annotate(state=F("operation__state"), reference=F("operation__reference"))
    elsewhere = OutsideRefund.objects.filter(payment__order=order)
    return {
        **_rows(
            Order.objects.filter(pk=order.pk), "number currency status placed_at shipped_at delivered_at shipping_minor"
        )[0],
        "lines": _rows(order.lines.all(), "ref name sku quantity total_minor tax_minor"),
        "payments": _rows(order.payments.all(), "label reference captured_minor refunded_minor elsewhere_minor"),
        "parcels": order.parcels,
        "returns": _rows(order.returns.all(), "ref quantities received_at"),
        "refunds": _rows(
            refunds.order_by("created_at"), "created_at reason amount_minor is_store_credit status state reference"
        ),
        "refunds_made_elsewhere": _rows(elsewhere, "made_at amount_minor currency reference is_live"),
        "refunds_reported_by_the_shop": _rows(order.shop_reports.all(), "created_at kind ref amount made_at"),
        "disputes": _rows(Dispute.objects.filter(payment__order=order), "created_at amount_minor status reference"),
        "receipts": _rows(Receipt.objects.filter(operation__order=order), "sent_at subject text"),
        "sent_to_the_helpdesk": _rows(Delivery.objects.filter(order_id=order.id).order_by("id"), "sent_at name body"),
    }


def _rows(rows: QuerySet[Any], columns: str) -> list[dict[str, Any]]:
    return list(rows.values(*columns.split()))
