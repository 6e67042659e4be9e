"""How a reply that staff write on a case would reach its customer, and what it starts with."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from refunds.cases import intake, lookup, replies
from refunds.cases.models import Case, Remark
from refunds.channels.contract import CONNECTORS, Helpdesk, Replies
from refunds.channels.models import Post, Ticket
from refunds.channels.telling import is_said, reaches_only_the_customer
from refunds.notices.endpoints import endpoints_of
from refunds.notices.models import Topic


@dataclass(frozen=True)
class Way:
    sentence: str
    # The ledger's wording, unless it has been sent or would reach someone else.
    facts: str
    warning: str = ""


def helpdesk_of(case: Case) -> tuple[Helpdesk, Ticket] | None:
    """Without its secrets, so only for what it knows without asking."""
    ticket = Ticket.objects.filter(case=case, connection__removed_at=None).select_related("connection").first()
    if ticket is None:
        return None
    ticket.case, helpdesk = case, CONNECTORS[ticket.connection.kind](ticket.connection, {})
    assert isinstance(helpdesk, Helpdesk)
    return helpdesk, ticket


def way_to_reply(case: Case) -> Way | None:
    if case.customer.erased_at:
        return None
    if found := helpdesk_of(case):
        helpdesk, ticket = found
        if helpdesk.option("replies") == Replies.OFF or not (readers := helpdesk.readers(ticket)):
            return None
        sentence = _("It goes to {readers}, through {helpdesk}.").format(
            readers=", ".join(readers), helpdesk=helpdesk.label
        )
        is_private = reaches_only_the_customer(case, readers)
    else:
        is_heard = endpoints_of(case.shop).filter(is_on=True, topics__contains=[Topic.CASE]).exists()
        if not is_heard or Ticket.objects.filter(case=case).exists():
            return None
        # That helpdesk will answer whoever wrote.
        sentence = _("It goes to your helpdesk by webhook.")
        is_private = not case.sender or reaches_only_the_customer(case, [case.sender])
    if not is_private:
        return Way(sentence, "", _("This is not only an order’s own address. Leave the details of orders out."))
    question = case.question.text if case.question else ""
    facts = replies.render(groups=case.reply_groups or lookup.groups_of(case), question=question, is_handed_over=False)
    sent = _replies_to_the_last_message(case)
    unsaid = [each for each in (case.where_the_money_goes(), facts) if each and not is_said(each, sent)]
    return Way(sentence, " ".join(unsaid))


def draft_again(case: Case) -> None:
    """Once staff have attached it, if its helpdesk's cases go to the built-in drafter."""
    if (found := helpdesk_of(case)) and found[0].option("drafter") == "built-in":
        intake.ask_for_a_draft(case)


def _replies_to_the_last_message(case: Case) -> list[str]:
    """Sent, or on their way. One that staff have just written has no post yet."""
    lost = [Post.State.OVERTAKEN, Post.State.UNKNOWN, Post.State.FAILED]
    own = Post.objects.filter(ticket__case=case, is_public=True, remark=None).exclude(state__in=lost)
    staffs = case.remarks.filter(kind=Remark.Kind.REPLY).exclude(post__state__in=lost)
    return [each.text for some in (own, staffs) for each in some.filter(created_at__gt=case.last_message_at)]
