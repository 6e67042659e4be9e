"""Names for the actors in the records, which hold only ids. One query serves a page, however many it shows."""

from typing import Any

from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from ledger.core.actors import Actor, ActorKind
from ledger.db import sql

_EVERYONE = f"""
    SELECT '{ActorKind.PERSON}', u.id::text, COALESCE(NULLIF(u.name, ''), u.email)
    FROM approvals_member m JOIN approvals_user u ON u.id = m.user_id WHERE m.shop_id = ANY(%(shops)s)
    UNION ALL SELECT '{ActorKind.PROCESSOR}', id::text, name FROM ledger_account WHERE shop_id = ANY(%(shops)s)
    UNION ALL SELECT kinds.kind, id::text, name
    FROM api_caller, (VALUES ('{ActorKind.AGENT}'), ('{ActorKind.INTEGRATION}')) kinds (kind)
    WHERE shop_id = ANY(%(shops)s)
"""


class ActorNames:
    """Knows the people, callers and accounts of these shops. Anyone else is named by their kind."""

    def __init__(self, *shop_ids: int) -> None:
        self._shop_ids = shop_ids

    def of(self, actor: Actor) -> str:
        if actor.kind == ActorKind.WORKER:
            return _("Refund Desk")
        return self._names.get((actor.kind, actor.id)) or str(dict(ActorKind.choices).get(actor.kind, ""))

    @cached_property
    def _names(self) -> dict[tuple[str, str], str]:
        everyone = sql.run(_EVERYONE, {"shops": list(self._shop_ids)})
        return {(kind, key): name for kind, key, name in everyone}


def names_for(request: Any) -> ActorNames:
    if not hasattr(request, "actor_names"):
        request.actor_names = ActorNames(request.shop.id)
    names: ActorNames = request.actor_names
    return names
