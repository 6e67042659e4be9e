"""Keeping one ticket and its case in step: read it, take in what is new, then make at most one post."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.core.actors import WORKER
from ledger.core.timings import pace
from ledger.db.rate_limits import take_slot
from refunds.cases import inbox, intake
from refunds.cases.lookup import lock_case
from refunds.cases.models import Case
from refunds.channels import taking_in
from refunds.channels.connecting import log
from refunds.channels.contract import Declined, Down, Helpdesk, Outdated, Replies, Thread, Unanswered
from refunds.channels.models import Connection, Post, Ticket
from refunds.channels.telling import News, Telling, framed, is_said

# A robot that answers every reply, and does not say that it is one, is then left to staff.
REPLIES_AT_ONCE = 10
_TIME_TO_EARN_A_REPLY = timedelta(hours=3)


def follow(helpdesk: Helpdesk, ticket: Ticket) -> timedelta | None:
    """Says how soon to come back, if at all. Only one worker at a time serves a connection."""
    thread = helpdesk.read(ticket.reference)
    if thread and ticket.case and not set(thread.readers) <= set(ticket.readers):
        _hold_back_replies_of_staff(ticket, thread)
    if thread and (ticket.case or (thread.is_chosen and not thread.is_solved)):
        taking_in.take(helpdesk, ticket, thread)
    if ticket.case is None:
        return None
    _look_for_earlier_posts(ticket, thread)
    # A post that got no answer may still be on its way.
    if unanswered := ticket.posts.filter(state=Post.State.TRIED, tried_at__gt=timezone.now() - pace().lease).first():
        assert unanswered.tried_at is not None
        return unanswered.tried_at + pace().lease - timezone.now()
    post = _next_post(helpdesk, ticket)
    if post is None:
        return None
    send = helpdesk.post_reply if post.is_public else helpdesk.post_note
    try:
        send(ticket, post, thread.version if thread else "")
    except Unanswered:
        if thread is None:
            _give_up(ticket, post, Post.State.UNKNOWN, _("The server did not say whether it took the reply."))
        raise
    except Declined as refusal:
        _give_up(ticket, post, Post.State.FAILED, refusal.message)
    except Down as refusal:
        _set(post, state=Post.State.WAITING, problem=refusal.message)
        raise
    except Outdated:
        _set(post, state=Post.State.WAITING)
        return timedelta(seconds=1)
    else:
        _close(ticket, post, Post.State.SENT)
    return timedelta(0)


@transaction.atomic
def note_bounce(connection: Connection, mail_id: str) -> None:
    """The ticket stays told, since the same reply would only bounce again. A person finds another way."""
    posts = Post.objects.filter(ticket__connection=connection, ticket__mail_ids__contains=[mail_id])
    for post in posts.filter(state__in=[Post.State.SENT, Post.State.UNKNOWN]).select_related("ticket__case"):
        if post.marker in mail_id:
            assert post.ticket.case is not None
            inbox.put_in(lock_case(post.ticket.case), actor=WORKER, reason="A reply bounced")
            _set(post, state=Post.State.FAILED, problem=_("It bounced. The notice in the mailbox says why."))


def _hold_back_replies_of_staff(ticket: Ticket, thread: Thread) -> None:
    """They wrote for the readers whom the case's page named, and may have given details of an order."""
    _look_for_earlier_posts(ticket, thread)
    for post in ticket.posts.filter(remark__isnull=False, state__in=[Post.State.WAITING, Post.State.TRIED]):
        state = Post.State.FAILED if post.state == Post.State.WAITING else Post.State.UNKNOWN
        _give_up(ticket, post, state, _("Someone has joined the ticket since the reply was written."))


def _look_for_earlier_posts(ticket: Ticket, thread: Thread | None) -> None:
    for post in ticket.posts.filter(state__in=[Post.State.WAITING, Post.State.TRIED, Post.State.OVERTAKEN]):
        if thread and post.marker in thread.markers:
            _close(ticket, post, Post.State.SENT)
        elif thread is None and post.state == Post.State.TRIED:
            _give_up(ticket, post, Post.State.UNKNOWN, _("The desk was interrupted while it sent the reply."))


@transaction.atomic
def _next_post(helpdesk: Helpdesk, ticket: Ticket) -> Post | None:
    """Recorded as tried before it is, so that a crash is taken for a lost answer."""
    assert ticket.case is not None
    case = ticket.case = lock_case(ticket.case)
    unsent = list(ticket.posts.filter(state__in=[Post.State.WAITING, Post.State.TRIED]))
    post = None
    if not case.customer.erased_at:
        intake.hold_off_erasure(case.customer_id)
        post = next((each for each in unsent if each.remark_id), None) or _own_post(helpdesk, ticket, case, unsent)
    for stale in unsent:
        if stale != post and (not stale.remark_id or case.customer.erased_at):
            _set(stale, state=Post.State.OVERTAKEN)
    if post:
        post.state, post.tried_at = Post.State.TRIED, timezone.now()
        post.save()
    return post


def _own_post(helpdesk: Helpdesk, ticket: Ticket, case: Case, unsent: list[Post]) -> Post | None:
    if case.is_drafting:
        return None  # Its outcome wakes the ticket.
    telling = Telling(helpdesk, ticket, case)
    if helpdesk.takes_notes and (news := telling.note()):
        return _post_of(ticket, news, unsent, is_public=False)
    if (news := telling.reply()) is None:
        return None
    by_staff = ticket.posts.filter(remark__isnull=False, created_at__gt=case.last_message_at)
    if not is_said(news.text, by_staff.values_list("text", flat=True)):
        post = _post_of(ticket, News(framed(case, news.text), news.tells), unsent, is_public=True)
        if not telling.why_not_automatic() and (post in unsent or _may_reply_again(case)):
            return post
        if helpdesk.option("replies") != Replies.OFF and not ticket.is_solved:
            inbox.put_in(case, actor=WORKER, reason="A reply is ready to send")
    _note_as_told(ticket, news.tells)
    return None


def _post_of(ticket: Ticket, news: News, unsent: list[Post], *, is_public: bool) -> Post:
    """The same news keeps its marker from one try to the next."""
    post = next((each for each in unsent if each.tells == news.tells), None)
    post = post or Post(ticket=ticket, is_public=is_public, tells=news.tells)
    post.text = news.text
    return post


def _may_reply_again(case: Case) -> bool:
    return take_slot(f"replies:{case.customer_id}", interval=_TIME_TO_EARN_A_REPLY, depth=REPLIES_AT_ONCE) is not None


@transaction.atomic
def _give_up(ticket: Ticket, post: Post, state: Post.State, why: str) -> None:
    """A second reply could read like a second refund, so only a person sends one."""
    assert ticket.case is not None
    if post.is_public:
        inbox.put_in(lock_case(ticket.case), actor=WORKER, reason="A reply may not have arrived")
    _close(ticket, post, state, why)
    log(ticket.connection, _("A post was given up. {why}").format(why=why))


@transaction.atomic
def _close(ticket: Ticket, post: Post, state: Post.State, problem: str = "") -> None:
    _set(post, state=state, problem=problem)
    _note_as_told(ticket, post.tells)


def _note_as_told(ticket: Ticket, tells: dict[str, str]) -> None:
    ticket.told |= tells
    ticket.save(update_fields=["told"])


def _set(post: Post, **values: str) -> None:
    """Only these columns, since its text may have been erased meanwhile."""
    Post.objects.filter(pk=post.pk).update(**values)
