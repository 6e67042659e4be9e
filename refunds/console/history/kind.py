"""How one kind of record appears on the history page. A column that is not listed is never read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import models

from refunds.console.history import values

Text = Any  # A string, or a lazy translation of one.


@dataclass(frozen=True)
class Column:
    label: Text
    # Given the value and the whole row. A mapping is shown entry by entry, so that only what changed appears.
    show: values.Show = values.plain
    # Where the readable value is, when the column is an id: "account__name".
    via: Any = None
    # Shown on a new record even when it is zero or off.
    zero_matters: bool = False
    # What a mapping's entries are called, so that a search finds them.
    entry_labels: Sequence[Text] = ()


@dataclass(frozen=True)
class Kind:
    key: str
    label: Text
    model: type[models.Model]
    columns: Mapping[str, Column]
    # The look-up from a row to its shop.
    shop: str = "shop"
    # A row with no shop belongs to the installation, and concerns every shop.
    may_be_shared: bool = False
    # Look-ups for what names the record. The first that is not empty is shown, and all are searched.
    names: tuple[Any, ...] = ()
    # Wraps the name, as in "order {name}".
    named: Text = "{name}"
    nameless: Text = ""
    # The look-up for the currency of its amounts.
    currency: str = ""
    # The name of the record's page, and the look-up for the id in its address.
    page: tuple[str, Any] | None = None

    @property
    def history(self) -> Any:
        return self.model.history  # type: ignore[attr-defined]

    def source(self, column: str) -> Any:
        return expression(self.columns[column].via or column)


def expression(look_up: Any) -> Any:
    """Wherever a kind takes a look-up, it also takes an expression."""
    return models.F(look_up) if isinstance(look_up, str) else look_up
