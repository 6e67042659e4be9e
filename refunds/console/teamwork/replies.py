"""The pages on which a team keeps its saved replies."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from approvals.models import APPROVERS
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.refusals import form_status, refusals_shown_on
from refunds.console.teamwork.forms import SavedReplyForm
from refunds.teamwork import saved_replies


@console_view(*APPROVERS)
def replies(request: ConsoleRequest, saved_reply_id: int | None = None) -> HttpResponse:
    """The list, with a form for a new one or for the one that is named."""
    reply = None if saved_reply_id is None else saved_replies.find(request.shop, saved_reply_id)
    initial = {"title": reply.title, "text": reply.text} if reply else None
    form = SavedReplyForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        with refusals_shown_on(form, title_taken="title"):
            saved = saved_replies.save_reply(member=request.member, reply_id=saved_reply_id, **form.cleaned_data)
            messages.info(request, _("“{title}” is saved.").format(title=saved.title))
            return redirect("console:saved_replies")
    context = {"form": form, "reply": reply, "replies": saved_replies.replies_of(request.shop)}
    return render(request, "console/teamwork/replies.html", context, status=form_status(form))


@console_view(*APPROVERS)
@require_POST
def remove(request: ConsoleRequest, saved_reply_id: int) -> HttpResponse:
    saved_replies.remove_reply(member=request.member, reply_id=saved_reply_id)
    messages.info(request, _("The saved reply is removed."))
    return redirect("console:saved_replies")
