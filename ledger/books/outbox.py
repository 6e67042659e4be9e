"""Events for the layers above, which the ledger cannot call."""

from collections.abc import Iterable

from ledger.models import Event


def announce(name: str, *, shop_id: int | None, subject_id: object) -> None:
    Event.objects.create(name=name, shop_id=shop_id, subject_id=str(subject_id))


def announce_all(name: str, *, shop_id: int, subject_ids: Iterable[object]) -> None:
    Event.objects.bulk_create(Event(name=name, shop_id=shop_id, subject_id=str(each)) for each in subject_ids)
