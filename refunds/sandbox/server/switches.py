"""What a processor's documentation leaves open, and which way the sandbox takes it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter, with_config

from refunds.sandbox.server.store import Store

Temper = Literal["kind", "harsh"]
Seconds = Annotated[float, Field(ge=0, le=10**9)]


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Switches:
    """The defaults are the kind readings."""

    # What a key holds after a server error: what really happened, the error, or nothing, so that a retry pays again.
    after_error: Literal["resolved", "stored", "forgotten"] = "resolved"
    conflicts_are_409: bool = True
    key_seconds: Seconds | None = None  # None keeps a key for the server's retention period.
    checks_receipts: bool = True
    list_lag_seconds: Seconds = 0
    bad_key_is_401: bool = True
    refuses_changed_parameters: bool = True
    repeats_references: bool = True
    announces_repair: bool = True
    names_disputes: bool = True
    approval_status: Literal[400, 402, 403] = 400
    shows_prevented_debit: bool = True
    lists_newest_first: bool = True
    filters_disputes: bool = True
    frees_failed_units: bool = True
    odd_cents_go_first: bool = False
    shipping_amount_has_tax: bool = False
    shows_customers: bool = True
    allows_discrepancies: bool = True
    replay_status: Literal[200, 201] = 201
    search_lag_seconds: Seconds = 0
    search_repeats_rows: bool = False
    links_to_capture: bool = True
    echoes_custom_id: bool = True
    orders_list_others_refunds: bool = True
    announces_others_refunds: bool = True
    credit_has_a_parent: bool = True

    # How a store is set up, which is neither kind nor harsh. The rate is in points a second.
    restore_rate: Annotated[int, Field(ge=1, le=10**6)] = 100
    scopes: tuple[str, ...] = (
        *("write_orders", "read_orders", "read_customers", "read_returns", "read_locations"),
        "read_shopify_payments_disputes",
    )
    is_frozen: bool = False
    # How a PayPal app is set up. Another serial revokes the tokens issued so far.
    shows_orders: bool = True
    features: tuple[Literal["refunds", "disputes", "search"], ...] = ("refunds", "disputes", "search")
    token_serial: int = 0


HARSH = Switches(
    after_error="forgotten",
    conflicts_are_409=False,
    key_seconds=1,
    checks_receipts=False,
    list_lag_seconds=2,
    bad_key_is_401=False,
    refuses_changed_parameters=False,
    repeats_references=False,
    announces_repair=False,
    names_disputes=False,
    approval_status=403,
    shows_prevented_debit=False,
    lists_newest_first=False,
    filters_disputes=False,
    frees_failed_units=False,
    odd_cents_go_first=True,
    shipping_amount_has_tax=True,
    shows_customers=False,
    allows_discrepancies=False,
    replay_status=200,
    search_lag_seconds=10,
    search_repeats_rows=True,
    links_to_capture=False,
    echoes_custom_id=False,
    orders_list_others_refunds=False,
    announces_others_refunds=False,
    credit_has_a_parent=False,
)


class Switchboard:
    """One dialect's switches. Those that it does not leave open stay as in `usual`."""

    def __init__(self, store: Store, usual: Switches, open_to_change: tuple[str, ...]) -> None:
        self._store = store
        self._usual = usual
        self._open = open_to_change

    def read(self) -> Switches:
        row = self._store.one("SELECT settings FROM switches")
        return replace(self._usual, **json.loads(row["settings"])) if row else self._usual

    def shown(self) -> dict[str, Any]:
        switches = self.read()
        return {name: getattr(switches, name) for name in self._open}

    def set(self, temper: Temper, overrides: Mapping[str, Any]) -> None:
        if unknown := sorted(overrides.keys() - self._open):
            raise ValueError(f"This dialect has no switch {unknown[0]}. It has: {', '.join(self._open) or 'none'}.")
        base = HARSH if temper == "harsh" else self._usual
        checked = TypeAdapter(Switches).validate_python(vars(base) | dict(overrides))
        self._store.run("DELETE FROM switches")
        self._store.insert("switches", settings=json.dumps({name: getattr(checked, name) for name in self._open}))
