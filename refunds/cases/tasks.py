from collections.abc import Iterator

from celery import shared_task

from refunds.cases import photos


def due() -> Iterator[tuple[str, str | int]]:
    if photos.due_photos().exists():
        yield fetch_photos.name, 0


@shared_task(name="cases.fetch_photos")
def fetch_photos(_: int = 0) -> None:
    photos.fetch_due_photos()
