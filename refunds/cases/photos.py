"""Customers' photos. Only a picture that the desk has drawn again is kept, so no script or location comes with it."""

from collections.abc import Sequence
from io import BytesIO
from urllib.parse import urljoin

from django.db.models import QuerySet
from django.utils import timezone
from PIL import Image, ImageOps

from ledger.core.card_numbers import without_card_numbers
from ledger.db.due_work import begin_try, drain, enqueue
from refunds.cases.models import Message, Photo
from refunds.common.outbound import client

MAX_PHOTOS = 10
FORMATS = ("JPEG", "PNG", "WEBP", "GIF")
CONTENT_TYPES = {f"image/{each.lower()}" for each in FORMATS}
# As decoded. A JPEG is scaled down on the way, so any phone's passes.
MAX_PIXELS = 25_000_000
LONGEST_SIDE = 1600
MAX_REDIRECTS = 3
MAX_TRIES = 6
_TIMEOUT_SECONDS = 20


def to_fetch(name: str, url: str) -> Photo:
    return Photo(name=name, url=url, due_at=timezone.now())


def from_bytes(name: str, content: bytes) -> Photo:
    try:
        with Image.open(BytesIO(content), formats=FORMATS) as image:
            image.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
            if image.width * image.height > MAX_PIXELS:
                return Photo(name=name, problem=Photo.Problem.TOO_LARGE)
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except Image.DecompressionBombError:
        return Photo(name=name, problem=Photo.Problem.TOO_LARGE)
    # Pillow raises errors of many kinds for a damaged picture.
    except Exception:
        return Photo(name=name, problem=Photo.Problem.UNREADABLE)
    # A new canvas has none of the original's metadata.
    canvas = Image.new("RGB", upright.size, "white")
    canvas.paste(upright, mask=upright)
    canvas.save(jpeg := BytesIO(), "JPEG", quality=82)
    return Photo(name=name, jpeg=jpeg.getvalue())


def keep(message: Message, photos: Sequence[Photo]) -> None:
    for photo in photos:
        photo.message, photo.name = message, without_card_numbers(photo.name)
    Photo.objects.bulk_create(photos[:MAX_PHOTOS])
    if any(each.due_at for each in photos):
        enqueue("cases.fetch_photos")


def due_photos() -> QuerySet[Photo]:
    return Photo.objects.defer("jpeg").filter(due_at__lte=timezone.now())


def fetch_due_photos() -> None:
    drain("photos", lambda: due_photos().order_by("due_at").first(), _fetch)


def _fetch(photo: Photo) -> None:
    # If an erasure deletes the row meanwhile, nothing is stored.
    row, tries = Photo.objects.filter(pk=photo.pk), photo.attempt_count + 1
    begin_try(row, number=tries)
    fetched = _download(photo) if tries <= MAX_TRIES else Photo(problem=Photo.Problem.UNAVAILABLE)
    if fetched:
        row.update(jpeg=fetched.jpeg, problem=fetched.problem, url="", due_at=None)


def _download(photo: Photo) -> Photo | None:
    """None if a later try may do better. No credential is sent, and every hop meets the address policy."""
    url = photo.url
    for _hop in range(MAX_REDIRECTS + 1):
        try:
            reply = client.fetch("GET", url, headers={"Accept": "image/*"}, timeout_seconds=_TIMEOUT_SECONDS)
            if reply.status in (301, 302, 303, 307, 308):
                url = urljoin(url, reply.headers.get("location", ""))
                continue
        except client.RequestFailed as failure:
            lasting = {
                client.Cause.NOT_ALLOWED: Photo.Problem.NOT_ALLOWED,
                client.Cause.TOO_LARGE: Photo.Problem.TOO_LARGE,
            }
            return Photo(problem=lasting[failure.cause]) if failure.cause in lasting else None
        except ValueError:
            break
        if reply.status == 200:
            return from_bytes(photo.name, reply.body)
        if reply.status == 429 or reply.status >= 500:
            return None
        break
    return Photo(problem=Photo.Problem.UNAVAILABLE)
