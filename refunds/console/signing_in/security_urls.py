from allauth.mfa.base import views as base
from allauth.mfa.recovery_codes import views as recovery
from allauth.mfa.totp import views as app
from allauth.mfa.webauthn import views as passkey
from django.urls import include, path, reverse_lazy

from refunds.console.base.sending_twice import may_replace_the_session
from refunds.console.signing_in import provider
from refunds.console.signing_in.security_pages import freshly_confirmed, recovery_codes, security

_remove_passkey = passkey.RemoveWebAuthnView.as_view(success_url=reverse_lazy("mfa_index"))

_security = [
    path("", security, name="mfa_index"),
    path("confirm/", may_replace_the_session(base.reauthenticate), name="mfa_reauthenticate"),
    path(
        "confirm/passkey/", may_replace_the_session(passkey.reauthenticate_webauthn), name="mfa_reauthenticate_webauthn"
    ),
    path("app/", may_replace_the_session(freshly_confirmed(app.activate_totp)), name="mfa_activate_totp"),
    path("app/remove/", freshly_confirmed(app.deactivate_totp), name="mfa_deactivate_totp"),
    path("passkeys/", may_replace_the_session(freshly_confirmed(passkey.add_webauthn)), name="mfa_add_webauthn"),
    path("passkeys/<int:pk>/remove/", freshly_confirmed(_remove_passkey), name="mfa_remove_webauthn"),
    path("recovery-codes/", freshly_confirmed(recovery_codes), name="mfa_view_recovery_codes"),
    path(
        "recovery-codes/new/", freshly_confirmed(recovery.generate_recovery_codes), name="mfa_generate_recovery_codes"
    ),
]

urlpatterns = [
    path("login/second-factor/", may_replace_the_session(base.authenticate), name="mfa_authenticate"),
    path("security/", include(_security)),
    path("sso/", provider.start, {"provider_id": provider.ID}, name="openid_connect_login"),
    path("sso/callback/", provider.callback, {"provider_id": provider.ID}, name="openid_connect_callback"),
]
