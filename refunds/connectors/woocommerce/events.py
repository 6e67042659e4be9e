"""WooCommerce's webhooks. Only the body is signed, and it is used only to say which order to read."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping

from ledger.processors.contract import Hint
from ledger.processors.parsing import require_signed_body, text_at
from refunds.connectors.woocommerce.values import id_of


def hints_in(body: bytes, headers: Mapping[str, str], secrets: Iterable[str], mode: str) -> list[Hint]:
    # Saving a webhook sends this, unsigned, and shows an error unless it is answered with 200.
    if re.fullmatch(rb"webhook_id=[0-9]{1,20}", body):
        return []
    said = {name.lower(): value for name, value in headers.items()}
    require_signed_body(body, said.get("x-wc-webhook-signature", ""), secrets)
    try:
        order = id_of(json.loads(body))
    except (ValueError, LookupError, TypeError, RecursionError):
        order = ""
    # Its delivery id is no event's: two orders within one second share it.
    event_id = hashlib.sha256(body).hexdigest()
    return [Hint(event_id, text_at(said, "x-wc-webhook-topic")[:100], mode, order_reference=order)]
