"""WooCommerce's webhooks. Only the body is signed, and it is used only to say which order to read."""

import hashlib
import hmac
import json
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping

from django.utils.translation import gettext as _

from ledger.errors import Invalid
from ledger.processors.contract import Hint
from ledger.processors.parsing import is_same_signature, text_at
from refunds.connectors.woocommerce.values import id_of


def hints_in(body: bytes, headers: Mapping[str, str], secrets: Iterable[str], mode: str) -> list[Hint]:
    # Saving a webhook sends this, unsigned, and shows an error unless it is answered with 200.
    if re.fullmatch(rb"webhook_id=[0-9]{1,20}", body):
        return []
    said = {name.lower(): value for name, value in headers.items()}
    signatures = (b64encode(hmac.digest(each.encode(), body, "sha256")).decode() for each in secrets)
    if not any(is_same_signature(each, said.get("x-wc-webhook-signature", "")) for each in signatures):
        raise Invalid("invalid_signature", _("The signature does not match."))
    try:
        order = id_of(json.loads(body))
    except (ValueError, LookupError, TypeError, RecursionError):
        order = ""
    # Its delivery id is no event's: two orders within one second share it.
    event_id = hashlib.sha256(body).hexdigest()
    return [Hint(event_id, text_at(said, "x-wc-webhook-topic")[:100], mode, order_reference=order)]
