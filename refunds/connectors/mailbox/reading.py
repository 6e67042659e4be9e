"""From a mail's bytes to a thread of one comment. One that cannot be read still becomes a case, for a person."""

import hashlib
import re
from dataclasses import replace
from email import policy
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage, Message
from email.parser import BytesHeaderParser, BytesParser
from typing import Any

import lxml.html
from django.utils.translation import gettext as _
from lxml.etree import strip_elements

from refunds.cases import photos
from refunds.cases.inputs import MAX_ATTACHMENTS
from refunds.cases.intake import Written
from refunds.cases.models import Doubt
from refunds.channels.contract import Comment, Thread, locale_in, storable
from refunds.connectors.mailbox import senders
from refunds.notices.mail import one_line

# Gmail's 25 MB of attachments, as they travel.
MAX_BYTES = 36 * 1024 * 1024
MAX_HEADER_BYTES = 256 * 1024
MAX_PARTS = 200
MAX_LINES = 700_000
_MOST_TEXT_READ = 2_000_000

_REGISTRY = HeaderRegistry()
# Decoding a header takes time that grows faster than its length.
_POLICY = policy.default.clone(header_factory=lambda name, value: _REGISTRY(name, value[:1000]))
_MAIL_ID = re.compile(r"<[!-;=?-~]{1,250}>")
_FAILED = re.compile(rb"(?im)^Action:[ \t]{0,9}failed\b")
_REPLYS_ID = re.compile(rb"(?im)^Message-ID:\s{0,9}(<RD-[0-9a-f]{12}@[!-;=?-~]{1,250}>)")
_BREAKS = ("br", "p", "div", "li", "tr", "h1", "h2", "h3", "h4")
_FROM_LINE = re.compile(r"\W{0,3}(From|Von|De)\W{0,2}:")


def headers_of(raw: bytes) -> Message:
    return BytesHeaderParser().parsebytes(raw[:MAX_HEADER_BYTES])


def thread_of(raw: bytes, *, size: int, own_address: str, authserv_id: str) -> Thread:
    """Of a mail over `MAX_BYTES`, `raw` is only the beginning."""
    headers = headers_of(raw)
    sender, is_confirmed = senders.sender_of(headers), senders.is_confirmed(headers, authserv_id)
    answers = _MAIL_ID.findall(
        " ".join([*senders.values(headers, "In-Reply-To"), *senders.values(headers, "References")])
    )
    subject, name, written, trouble, content = "", "", Written(""), "", raw
    try:
        decoded = BytesHeaderParser(policy=_POLICY).parsebytes(raw[:MAX_HEADER_BYTES])
        subject = one_line(storable(str(decoded.get("Subject", ""))))[:300]
        name = one_line(storable(decoded["From"].addresses[0].display_name)) if sender else ""
        if not (trouble := _too_much(raw, size)):
            written, content = _written(BytesParser(policy=_POLICY).parsebytes(raw), own_address if answers else "")
    # The parsers raise errors of many kinds, and one that got out would hold up every later mail.
    except Exception:
        trouble = _("The desk cannot read this mail, which is malformed or in an unknown encoding.")
    if not sender:
        trouble = trouble or _("This mail does not have exactly one sender’s address, so it cannot be answered.")
    # Not its id alone, which anyone could use first, nor its bytes, to which a server adds when a mailbox moves.
    own_id = "".join(_MAIL_ID.findall(" ".join(senders.values(headers, "Message-ID")))[:1])
    known_by = repr([sender, own_id, senders.values(headers, "Date"), subject]).encode()
    reference = hashlib.sha256(known_by + content).hexdigest()
    written = replace(written, is_confirmed=is_confirmed, doubts=[] if is_confirmed else [Doubt.NOT_CONFIRMED])
    return Thread(
        reference=reference,
        sender=sender,
        name=name,
        locale=locale_in("".join(senders.values(headers, "Content-Language")[:1])),
        subject=subject,
        comments=[Comment(reference, written, sender)],
        trouble=trouble and f"{trouble} {_('Read it in the mailbox.')}",
        mail_id=own_id,
        answers=answers,
    )


def bounced_in(raw: bytes) -> str:
    """The id of the desk's reply that this reports as failed (RFC 3464), or "". A delay is no failure."""
    is_a_report = headers_of(raw).get_content_type() == "multipart/report"
    found = _REPLYS_ID.search(raw) if is_a_report and _FAILED.search(raw) else None
    return found[1].decode() if found else ""


def _too_much(raw: bytes, size: int) -> str:
    if size > MAX_BYTES:
        return _("This mail is over {limit} MB.").format(limit=MAX_BYTES // 1024**2)
    lines = raw.count(b"\n")
    # The parser tries each line against the boundary of every part that it is within.
    if (
        lines > MAX_LINES
        or len(re.findall(rb"(?im)^content-type:", raw)) > MAX_PARTS
        or raw.lower().count(b"boundary") > 40
    ):
        return _("This mail has too many lines or parts.")
    return ""


def _written(mail: Any, own_address: str) -> tuple[Written, bytes]:
    """With a digest of all that it holds."""
    body, digest = mail.get_body(("plain", "html")), hashlib.sha256()
    text = _text_of(body) if body is not None else ""
    names, pictures = [], list[Any]()
    for part in mail.walk():
        if part.is_multipart():
            continue
        digest.update(content := part.get_payload(decode=True) or b"")
        if part is body or (part.get_content_maintype() == "text" and not part.get_filename()):
            # Apple Mail splits the text around a photo.
            if part is not body and part.get_content_type() == "text/plain" and mail.get_content_subtype() == "mixed":
                text += f"\n{_text_of(part)}"
            continue
        name = one_line(storable(part.get_filename(""))) or part.get_content_type()
        names.append({"url": "", "name": storable(name)[:300]})
        if part.get_content_type() in photos.CONTENT_TYPES and len(pictures) < photos.MAX_PHOTOS:
            pictures.append(photos.from_bytes(names[-1]["name"], content))
    text = _without_quotation(text, own_address) if own_address else text
    return Written(text, names[:MAX_ATTACHMENTS], pictures), digest.digest()


def _text_of(part: EmailMessage) -> str:
    content: Any = part.get_payload(decode=True)
    text = storable(content[:_MOST_TEXT_READ].decode(part.get_content_charset("utf-8"), "replace"))
    if part.get_content_subtype() != "html" or not text.strip():
        return text.replace("\r\n", "\n")
    page = lxml.html.document_fromstring(text.encode(), lxml.html.HTMLParser(encoding="utf-8"))
    strip_elements(page, "head", "script", "style", with_tail=False)
    pieces, depth = [], 0
    for event, element in lxml.etree.iterwalk(page, ("start", "end", "comment")):
        depth += (element.tag == "blockquote") * (1 if event == "start" else -1)
        if element.tag in (*_BREAKS, "blockquote"):
            pieces.append("\n> " if depth else "\n")
        pieces.append(re.sub(r"\s+", " ", (element.text if event == "start" else element.tail) or ""))
    return "\n".join(filter(None, (line.strip() for line in "".join(pieces).split("\n"))))


def _without_quotation(text: str, own_address: str) -> str:
    """A drafter would read our own question as theirs. Answers between quoted lines are kept, with those lines."""
    lines = text.rstrip().split("\n")
    ours = (at for at, line in enumerate(lines) if _FROM_LINE.match(line) and own_address.lower() in line.lower())
    end = next(ours, len(lines))
    quoted_until = end
    while end and (lines[end - 1].startswith(">") or not lines[end - 1].strip(" _-")):
        end -= 1
    # The line that says who wrote it, which a mail program may have wrapped.
    if end < quoted_until and end and lines[end - 1].rstrip().endswith(":"):
        end -= next((back for back in (1, 2) if end >= back and own_address.lower() in lines[end - back].lower()), 0)
    return "\n".join(lines[:end]).strip() or text
