"""Mail as programs really write it, and as nobody should."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from refunds.connectors.mailbox import reading, senders
from tests.refunds.channels.scene import mail, picture

TEXT = "Die Tasse für 12 € ist kaputt."


def read(raw):
    return reading.thread_of(raw, size=len(raw), own_address="refunds@shop.example", authserv_id="mx.test")


def text_in(message):
    return read(message.as_bytes()).comments[0].written.text.strip()


@pytest.mark.parametrize("charset", ["utf-8", "windows-1252", "iso-8859-15", "utf-16"])
@pytest.mark.parametrize("transfer", ["base64", "quoted-printable"])
def test_any_charset_gives_the_same_text(charset, transfer):
    message = mail(subject=TEXT)
    message.set_content(TEXT.encode(charset), "text", "plain", cte=transfer, params={"charset": charset})
    assert (text_in(message), read(message.as_bytes()).subject) == (TEXT, TEXT)


def test_html_alone_gives_its_words_and_none_of_its_code():
    message = mail(In_Reply_To="<a@shop.example>")
    markup = "<style>p{}</style><p>Two <b>mugs</b><!-- x -->&nbsp;broke.<br>Thanks</p>"
    markup += "<script>x()</script><blockquote><p>How many?</p></blockquote>"
    message.set_content(markup, "html")
    assert text_in(message) == "Two mugs broke.\nThanks"


def test_text_on_both_sides_of_a_photo_is_kept():
    message = mail("Look:")
    message.add_attachment(picture(), "image", "jpeg", filename="a.jpg", disposition="inline")
    message.add_attachment("Please refund it.", disposition="inline")
    message.add_attachment(b"%PDF", "application", "pdf", filename="bill.pdf")
    written = read(message.as_bytes()).comments[0].written
    assert (written.text.split(), len(written.photos)) == (["Look:", "Please", "refund", "it."], 1)
    assert [each["name"] for each in written.attachments] == ["a.jpg", "bill.pdf"]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Ja\n\nAm 3.1. schrieb Shop <refunds@shop.example>:\n> Welche?\n", "Ja"),
        ("Yes\n\n________\nFrom: Shop <refunds@shop.example>\nSent: Monday\n\nWhich?", "Yes"),
        ("> Which?\nThe lamp\n> How many?\nTwo", "> Which?\nThe lamp\n> How many?\nTwo"),
        ("These are broken:\n> 2 lamps", "These are broken:"),
        ("> Only this", "> Only this"),
    ],
)
def test_only_a_quotation_at_the_end_is_dropped(text, kept):
    assert text_in(mail(text, In_Reply_To="<a@shop.example>")) == kept


@pytest.mark.parametrize(
    ("headers", "is_confirmed"),
    [
        ("AR: mx.test;\r\n dkim=pass header.d=example.com; dmarc=pass (p=REJECT) header.from=Example.com", True),
        (
            "AR: mx.test; spf=pass (dmarc=pass header.from=example.com); dmarc=fail header.from=example.com",
            False,
        ),
        ("AR: mx.test; dmarc=pass header.from=evil.example", False),
        ("AR: mx.evil; dmarc=pass header.from=example.com", False),
        ("AR: mx.test; none\r\nAR: mx.test; dmarc=pass header.from=example.com", False),
        ("AR: spf=pass smtp.mailfrom=x; dmarc=pass header.from=example.com", False),
        ("AR: mx.test; dmarc=pass header.from=example.com\r\nFrom: max@example.com", False),
    ],
)
def test_only_our_own_servers_topmost_word_confirms_a_sender(headers, is_confirmed):
    raw = f"{headers.replace('AR:', 'Authentication-Results:')}\r\nFrom: Tara <tara@example.com>\r\n\r\n".encode()
    assert senders.is_confirmed(reading.headers_of(raw), "mx.test") == is_confirmed


@pytest.mark.parametrize(
    ("kind", "action", "is_a_bounce"),
    [("multipart/report", "failed", True), ("multipart/report", "delayed", False), ("text/plain", "failed", False)],
)
def test_only_a_report_of_failure_is_a_bounce(kind, action, is_a_bounce):
    ours = "<RD-3f9a01c2b7d4@shop.example>"
    raw = f"Content-Type: {kind}\r\n\r\nAction: {action}\r\n\r\nMessage-Id:\r\n {ours}\r\n".encode()
    assert reading.bounced_in(raw) == (ours if is_a_bounce else "")


def test_a_name_that_looks_like_an_address_is_not_the_sender():
    assert read(b'From: "tara@example.com" <max@example.org>\r\n\r\nHi').sender == "max@example.org"


@pytest.mark.parametrize("sender", [b"(" * 3000, b"a:" * 1500], ids=["comments", "groups"])
def test_a_sender_that_is_nested_without_end_goes_to_staff(sender):
    thread = read(b"From: " + sender + b"\r\n\r\nHello")
    assert (thread.sender, thread.trouble.endswith("Read it in the mailbox.")) == ("", True)


def test_a_photo_with_damaged_metadata_does_not_spoil_its_mail():
    exif = Image.Exif()
    exif[0x0112], exif[0x011A] = 6, 72.0
    # The resolution, a fraction, now bears the tag of a whole number.
    damaged = picture(exif=exif).replace(b"\x01\x1a\x00\x05", b"\x01\x28\x00\x05")
    (message := mail(TEXT)).add_attachment(damaged, "image", "jpeg", filename="cup.jpg")
    written = read(message.as_bytes()).comments[0].written
    assert (written.text.strip(), [each.problem for each in written.photos]) == (TEXT, ["unreadable"])


def test_parts_within_parts_without_end_are_refused_unread():
    raw = b"From: a@example.com\r\n" + b"".join(
        b"Content-Type: multipart/mixed; boundary=%d\r\n\r\n--%d\r\n" % (n, n) for n in range(5000)
    )
    assert "too many lines or parts" in read(raw).trouble


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 1500), st.binary(max_size=4) | st.sampled_from([b"=?", b'"', b"(", b"\n", b"*=", b"\x00"])
        ),
        max_size=8,
    )
)
def test_a_damaged_mail_is_still_something_that_can_be_stored(damage):
    message = mail(
        TEXT, subject=TEXT, Message_ID="<a@b>", Authentication_Results="mx.test; dmarc=pass header.from=example.com"
    )
    message.add_alternative(f"<p>{TEXT}</p>", "html")
    message.add_attachment(picture((2, 2), "PNG"), "image", "png", filename="ä.png")
    for number, part in enumerate(each for each in message.walk() if each.is_multipart()):
        part.set_boundary(f"part{number}")
    raw = bytearray(message.as_bytes())
    for at, bytes_ in damage:
        raw[at % len(raw) : at % len(raw) + 1] = bytes_
    thread = read(bytes(raw))
    written = thread.comments[0].written
    stored = [thread.sender, thread.name, thread.subject, thread.mail_id, written.text, written.attachments]
    assert b"\\u0000" not in json.dumps(stored, ensure_ascii=False).encode()
