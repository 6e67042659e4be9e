"""A photo is fetched with no credential and from no private address, and only a new drawing of it is kept."""

from io import BytesIO

import pytest
from PIL import Image

from refunds.cases import photos
from refunds.cases.models import Photo
from tests.refunds.channels.scene import picture
from tests.refunds.notices.servers import LOOPBACK


def serving(content, status=200, *headers):
    return [
        "\r\n".join([f"HTTP/1.1 {status} X", f"Content-Length: {len(content)}", *headers, "", ""]).encode(),
        content,
    ]


@pytest.fixture
def files(receiver, dns, settings):
    """One server under two names, of which the operator has allowed one."""
    dns |= {"files.test": [LOOPBACK], "intranet.test": [LOOPBACK]}
    settings.PRIVATE_DESTINATIONS = ["files.test"]
    receiver.at = lambda host, path: f"http://{host}.test:{receiver.port}/{path}"
    return receiver


def test_a_tickets_attachments_get_no_credential_and_lead_to_no_private_address(channels, world, files, client_for):
    answers = {
        "/moved": serving(b"", 302, "Location: /lamp"),
        "/lamp": serving(picture()),
        "/inwards": serving(b"", 302, f"Location: {files.at('intranet', 'secret')}"),
        "/script": serving(b'<svg xmlns="http://www.w3.org/2000/svg"><script>x()</script></svg>'),
        "/huge": serving(bytes(9 * 1024**2)),
    }
    files.answer = lambda request: answers[request.path]
    urls = [
        *(files.at("files", each) for each in ("moved", "inwards", "script", "huge")),
        files.at("intranet", "secret"),
    ]
    attached = [
        {"content_url": each, "file_name": "a.jpg", "content_type": "image/jpeg", "inline": True} for each in urls
    ]
    attached.append(attached[0] | {"malware_scan_result": "malware_found"})
    world.order()
    channels.connect("zendesk")
    case = channels.case(channels.ticket(about={"attachments": attached}))
    assert [each.problem for each in Photo.objects.all()] == [
        "",
        "not_allowed",
        "unreadable",
        "too_large",
        "not_allowed",
    ]
    assert sorted(each.path for each in files.requests) == sorted(answers)
    assert not any(name.lower() in ("authorization", "cookie") for each in files.requests for name in each.headers)
    shown = client_for(world.finance).get(f"/cases/{case.id}/photos/{Photo.objects.first().id}/")
    assert (shown["Content-Type"], Image.open(BytesIO(shown.content)).size) == ("image/jpeg", (60, 40))


def test_over_rest_only_what_is_called_a_photo_is_fetched_and_a_server_that_is_down_is_tried_again(
    channels, world, api, files
):
    world.order()
    files.answer = 503
    api.open_case(
        attachments=[
            {"url": files.at("files", "a"), "name": "a"},
            {"url": files.at("files", "b"), "name": "b", "is_photo": True},
        ]
    )
    channels.settle()
    files.answer = lambda request: serving(picture(format="WEBP"))
    channels.later(minutes=1)
    assert ([each.path for each in files.requests], bytes(Photo.objects.get().jpeg[:2])) == (["/b", "/b"], b"\xff\xd8")


def test_a_phones_photo_is_turned_upright_made_smaller_and_loses_where_it_was_taken():
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "SECRETPHONE"
    kept = photos.from_bytes("a", picture((8000, 6000), exif=exif, comment=b"SECRET") + b"<script>").jpeg
    assert (Image.open(BytesIO(kept)).size, b"SECRET" in kept, b"<script>" in kept) == ((1200, 1600), False, False)


def test_a_small_file_of_a_vast_picture_is_not_unpacked():
    Image.new("1", (6000, 6000)).save(content := BytesIO(), "PNG")
    assert photos.from_bytes("a", content.getvalue()).problem == "too_large"
