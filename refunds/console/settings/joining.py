"""The page behind an invitation's link. Opening it changes nothing, since mail scanners open links too."""

from allauth.account.utils import perform_login
from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from approvals.models import Member
from ledger.errors import NotFound
from refunds.access.invitations import inviting
from refunds.common.fields import NameField
from refunds.console.base.access import choose_shop
from refunds.console.base.refusals import refusals_shown_on
from refunds.console.base.sending_twice import may_replace_the_session
from refunds.console.settings.fields import SecretField


class NewUserForm(forms.Form):
    name = NameField(label=_("Your name"), max_length=200, widget=forms.TextInput({"autocomplete": "name"}))
    password = SecretField(
        label=_("Password"), strip=False, help_text=_("At least 12 characters. A few unrelated words work well.")
    )
    again = SecretField(label=_("Password, again"), strip=False)

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.cleaned_data.get("password", self.cleaned_data["again"]):
            raise forms.ValidationError(_("The two passwords differ."), code="mismatch")


@may_replace_the_session
def invitation(request: HttpRequest, token: str) -> HttpResponse:
    try:
        return _answer(request, token)
    except NotFound as refusal:
        return render(request, "console/settings/join.html", {"gone": refusal.message}, status=404)


def _answer(request: HttpRequest, token: str) -> HttpResponse:
    offer, form, user = inviting.find(token), None, request.user
    is_posted = request.method == "POST"
    if user.is_authenticated:
        step = "accept" if user.email.lower() == offer.email else "sign_out"
        if is_posted and step == "accept":
            _welcome(request, inviting.accept_as(token=token, user=user))
            return redirect("/")
    elif inviting.has_a_sign_in(offer):
        step = "sign_in"
    else:
        step, form = "register", NewUserForm(request.POST if is_posted else None)
        if form.is_valid():
            name, password = form.cleaned_data["name"], form.cleaned_data["password"]
            with refusals_shown_on(form, weak_password="password"):
                member = inviting.accept_as_new_user(token=token, name=name, password=password)
                response: HttpResponse = perform_login(request, member.user, redirect_url="/")
                _welcome(request, member)
                return response
    context = {"offer": offer, "step": step, "form": form}
    return render(request, "console/settings/join.html", context, status=400 if is_posted else 200)


def _welcome(request: HttpRequest, member: Member) -> None:
    choose_shop(request, member.shop)
    messages.success(request, _("Welcome to {shop}.").format(shop=member.shop.name))
