"""The shop's recalls, and drafting a new one."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from approvals.models import APPROVERS, Role
from approvals.policy import authority
from approvals.recalls import drafting
from refunds.console.base.access import ConsoleRequest, console_view, go
from refunds.console.base.paging import page_of
from refunds.console.base.refusals import form_status, refusals_shown_on
from refunds.console.recalls.forms import FIELD_BY_CODE, RecallForm
from refunds.recalls import reading, uploads
from refunds.recalls.models import ListUpload


@console_view()
@require_safe
def recalls(request: ConsoleRequest) -> HttpResponse:
    page = page_of(request, request.shop.recalls.select_related("title"), ("-created_at", "-id"))
    return render(request, "console/recalls/list.html", {"page": page})


@console_view(Role.SUPERVISOR)
@require_http_methods(["GET", "HEAD", "POST"])
def new(request: ConsoleRequest) -> HttpResponse:
    form = RecallForm(request.POST, request.FILES) if request.method == "POST" else RecallForm()
    if form.is_valid():
        with refusals_shown_on(form, **FIELD_BY_CODE):
            return go(request, _start(request, form))
    return _show_form(request, form)


@console_view(Role.SUPERVISOR)
@require_safe
def uploaded_list(request: ConsoleRequest, list_id: UUID) -> HttpResponse:
    upload = get_object_or_404(ListUpload.objects.filter(member__shop=request.shop).defer("content"), pk=list_id)
    if upload.recall_id:
        return go(request, reverse("console:recall", args=[upload.recall_id]))
    if upload.state == ListUpload.State.READING:
        return render(
            request, "console/recalls/reading.html" + ("#progress" if request.htmx else ""), {"upload": upload}
        )
    if request.htmx:
        return go(request, request.path)
    form = RecallForm.filled_with(uploads.choice_of(upload), upload.options)
    form.add_error("file", upload.problem)
    return _show_form(request, form, status=200)


def _start(request: ConsoleRequest, form: RecallForm) -> str:
    """Gives the page to go on to."""
    member, file, pasted = request.member, form.cleaned_data["file"], form.cleaned_data["numbers"]
    if file:
        options = form.options(time_zone=request.shop.time_zone)
        upload = uploads.start(member=member, choice=form.choice(), content=file.read(), options=options)
        return reverse("console:recall_list", args=[upload.id])
    numbers = reading.numbers_in_text(pasted) if pasted else None
    return reverse("console:recall", args=[drafting.draft(member=member, choice=form.choice(), numbers=numbers).id])


def _show_form(request: ConsoleRequest, form: RecallForm, status: int | None = None) -> HttpResponse:
    others = request.shop.members.filter(roles__overlap=APPROVERS, user__is_active=True).exclude(pk=request.member.pk)
    lacks_approvers = others.count() < 2 and not authority.seems_solo(request.shop.policy)
    context = {"form": form, "most": drafting.MAX_ORDERS, "lacks_approvers": lacks_approvers}
    return render(request, "console/recalls/new.html", context, status=status or form_status(form))
