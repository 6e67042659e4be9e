"""What `connect` does for a helpdesk or a chat."""

from typing import Any

from ledger.errors import Conflict
from ledger.models import Shop
from refunds.channels import connecting
from refunds.channels.contract import CONNECTORS
from refunds.common.commands import operator
from refunds.operating import asking


def is_meant(shop: Shop, given: dict[str, Any]) -> bool:
    if given["channel"] or given["processor"] or shop.accounts.filter(name=given["name"]).exists():
        return bool(given["channel"])
    return connecting.connections().filter(shop=shop, name=given["name"]).exists()


def run(shop: Shop, given: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The facts, and the same in sentences."""
    connection = connecting.connections().filter(shop=shop, name=given["name"]).first()
    kind = connection.kind if connection else given["channel"]
    if given["channel"] not in (None, kind):
        raise Conflict("account_exists", "That connection is to {kind}. Choose another name.", kind=kind)
    setup = CONNECTORS[kind].setup
    is_asking = connection is None or given["new_key"] or given["new_webhook_secret"]
    values: dict[str, Any] = {
        "options": asking.options_from(setup.options, given["option"], connection.options if connection else None),
        "secrets": asking.secrets_from(
            given["secrets_from"], known=setup.secrets, wanted=setup.secrets if is_asking else ()
        ),
        "actor": operator(),
    }
    url = given["url"] and given["url"].rstrip("/")
    if connection:
        found = connecting.change(connection, base_url=url, **values)
        connection.refresh_from_db()
    else:
        connection, found = connecting.connect(shop=shop, kind=kind, name=given["name"], base_url=url or "", **values)
    is_tested = given["send_test"] is not None
    tested = (
        connecting.connector_for(connection).send_test(given["send_test"] or shop.support_email) if is_tested else ""
    )
    webhook_url = connecting.webhook_url(shop, kind)
    to_paste = CONNECTORS[kind].to_paste(webhook_url, shop.slug)
    facts = {"ok": True, "connection": connection.name, "kind": kind, "webhook_url": webhook_url if to_paste else None}
    lines = [found or "Saved.", *(f"{label}: {value}" for label, value in to_paste.items()), tested]
    return facts | {"check": found or None, "test": tested or None}, [each for each in lines if each]
