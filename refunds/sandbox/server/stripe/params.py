"""Reads Stripe's form-encoded parameters, and refuses what Stripe would refuse."""

import hashlib
import json
import re
from urllib.parse import parse_qsl

from refunds.sandbox.server.books import MAX_AMOUNT, Books, Page
from refunds.sandbox.server.messages import RefundRequest
from refunds.sandbox.server.stripe.errors import StripeError, no_such
from refunds.sandbox.server.stripe.objects import CHARGE_PREFIXES, payment_ids

MAX_PARAMETERS = 200
MAX_ID_LENGTH = 255
LATEST_TIME = 2**40
REASONS = ("duplicate", "fraudulent", "requested_by_customer")

_EXPAND = r"expand\[\d*\]"
_METADATA = r"metadata\[([^\[\]]+)\]"
CREATE = re.compile(rf"payment_intent|charge|amount|reason|{_METADATA}|{_EXPAND}")
LIST = re.compile(rf"payment_intent|charge|created(\[[gl]te?\])?|limit|starting_after|ending_before|{_EXPAND}")
RETRIEVE = re.compile(_EXPAND)


class Params:
    def __init__(self, encoded: bytes, books: Books) -> None:
        try:
            self._pairs = parse_qsl(
                encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_PARAMETERS
            )
        except ValueError:
            raise StripeError(f"Send at most {MAX_PARAMETERS} parameters, form-encoded in UTF-8.") from None
        self._values = dict(self._pairs)
        self._books = books

    def allow_only(self, names: re.Pattern[str]) -> None:
        for name in self._values:
            if not names.fullmatch(name):
                raise StripeError(f"Received unknown parameter: {name[:100]}", "parameter_unknown", name[:100])

    def payment(self) -> str | None:
        """The books' reference for the payment that is named, by either of its ids."""
        references = {self._reference(param) for param in ("payment_intent", "charge") if param in self._values}
        if len(references) > 1:
            raise StripeError("The charge does not belong to the payment intent.", param="charge")
        return references.pop() if references else None

    def expands(self, allowed: str | None) -> bool:
        paths = [value for name, value in self._pairs if name.startswith("expand[")]
        for path in paths:
            if path != allowed:
                raise StripeError(f"This property cannot be expanded ({path[:100]}).", param="expand")
        return bool(paths)

    def refund_request(self, key: str | None) -> RefundRequest:
        self.allow_only(CREATE)
        if key is not None and len(key) > MAX_ID_LENGTH:
            raise StripeError(f"An idempotency key can have at most {MAX_ID_LENGTH} characters.")
        if (payment := self.payment()) is None:
            raise StripeError("One of payment_intent or charge is required.", "parameter_missing", "payment_intent")
        reason = self._values.get("reason")
        if reason is not None and reason not in REASONS:
            raise StripeError(f"Invalid reason: must be one of {', '.join(REASONS)}.", param="reason")
        metadata = self._metadata()
        return RefundRequest(
            payment=payment,
            amount=self._integer("amount", 1, MAX_AMOUNT),
            currency_hint=metadata.get("currency", "").lower() or None,
            reason=reason,
            metadata=metadata,
            key=key,
            fingerprint=hashlib.sha256(json.dumps(sorted(self._values.items())).encode()).hexdigest(),
        )

    def page(self, id_prefix: str, names: re.Pattern[str] = LIST) -> Page:
        self.allow_only(names)
        after, before = self._values.get("starting_after"), self._values.get("ending_before")
        if after is not None and before is not None:
            raise StripeError("Give starting_after or ending_before, not both.", "parameters_exclusive")
        return Page(
            limit=self._integer("limit", 1, 100) or 10,
            payment=self.payment(),
            created_from=max(self._times({"created": 0, "created[gte]": 0, "created[gt]": 1}), default=0),
            created_to=min(self._times({"created": 0, "created[lte]": 0, "created[lt]": -1}), default=LATEST_TIME),
            older_than=after and after.removeprefix(id_prefix),
            newer_than=before and before.removeprefix(id_prefix),
        )

    def _reference(self, param: str) -> str:
        identifier = self._values[param]
        if not 0 < len(identifier) <= MAX_ID_LENGTH or identifier.startswith(CHARGE_PREFIXES) != (param == "charge"):
            raise no_such(param, identifier, param)
        known = self._books.reference_with_token(identifier.partition("_")[2])
        return known if known and payment_ids(known)[param] == identifier else identifier

    def _times(self, offsets: dict[str, int]) -> list[int]:
        given = ((self._integer(name, 0, LATEST_TIME), offset) for name, offset in offsets.items())
        return [at + offset for at, offset in given if at is not None]

    def _integer(self, name: str, lowest: int, highest: int) -> int | None:
        if (text := self._values.get(name)) is None:
            return None
        if not re.fullmatch(r"[0-9]{1,18}", text) or not lowest <= int(text) <= highest:
            raise StripeError(
                f"Invalid {name}: must be an integer from {lowest} to {highest}.", "parameter_invalid_integer", name
            )
        return int(text)

    def _metadata(self) -> dict[str, str]:
        metadata = {
            match[1]: value for name, value in self._values.items() if value and (match := re.match(_METADATA, name))
        }
        if len(metadata) > 50 or any(len(name) > 40 or len(value) > 500 for name, value in metadata.items()):
            raise StripeError(
                "Metadata can have 50 keys of up to 40 characters, with values of up to 500.", param="metadata"
            )
        return metadata
