from django.urls import URLPattern, URLResolver, include, path

from ledger.models import MANUAL
from refunds.console.history.page import history
from refunds.console.settings import (
    account_checks,
    accounts,
    alerts,
    callers,
    caps,
    channels,
    joining,
    members,
    policy,
    shop,
    webhooks,
)
from refunds.console.settings.overview import overview
from refunds.console.settings.preferences import link_chat, preferences, unlink_chat
from refunds.console.settings.retention import retention
from refunds.console.settings.trial import trial
from refunds.console.settings.wording import wording

_webhook = [
    path("", webhooks.webhook, name="settings_webhook"),
    path("on/", webhooks.turn, {"is_on": True}, name="settings_webhook_on"),
    path("off/", webhooks.turn, {"is_on": False}, name="settings_webhook_off"),
    path("test/", webhooks.send_test, name="settings_test_webhook"),
    path("secret/", webhooks.rotate_secret, name="settings_rotate_secret"),
    path("remove/", webhooks.remove_webhook, name="settings_remove_webhook"),
    path("deliveries/<int:delivery_id>/", webhooks.redeliver, name="settings_redeliver"),
]

_settings: list[URLPattern | URLResolver] = [
    path("", overview, name="settings"),
    path("trial/", trial, name="settings_trial"),
    path("shop/", shop.shop, name="settings_shop"),
    path("members/", members.members, name="settings_members"),
    path("members/invite/", members.invite, name="settings_invite"),
    path("members/<int:member_id>/", members.member, name="settings_member"),
    path("members/<int:member_id>/remove/", members.remove_member, name="settings_remove_member"),
    path("members/<int:member_id>/reset/", members.reset_factors, name="settings_reset_factors"),
    path("invitations/<int:invitation_id>/revoke/", members.revoke_invitation, name="settings_revoke_invitation"),
    path("limits/", policy.limits, name="settings_limits"),
    path("limits/<str:currency>/", policy.limit, name="settings_limit"),
    path("policy/", policy.policy, name="settings_policy"),
    path("retention/", retention, name="settings_retention"),
    path("solo/", policy.solo, name="settings_solo"),
    path("accounts/", accounts.accounts, name="settings_accounts"),
    path("accounts/manual/", accounts.add_account, {"processor": MANUAL}, name="settings_add_manual"),
    path("accounts/<int:account_id>/", accounts.account, name="settings_account"),
    path("accounts/<int:account_id>/caps/", caps.caps, name="settings_caps"),
    path("accounts/<int:account_id>/check/", account_checks.check_key, name="settings_check_key"),
    path("accounts/<int:account_id>/probe/", account_checks.probe, name="settings_probe"),
    path("accounts/<slug:processor>/", accounts.add_account, name="settings_connect"),
    path("agents/", callers.callers, name="settings_callers"),
    path("agents/new/", callers.add_caller, name="settings_add_caller"),
    path("agents/<int:caller_id>/", callers.caller, name="settings_caller"),
    path("agents/<int:caller_id>/pause/", callers.set_paused, {"is_paused": True}, name="settings_pause"),
    path("agents/<int:caller_id>/resume/", callers.set_paused, {"is_paused": False}, name="settings_resume"),
    path("keys/<int:key_id>/replace/", callers.rotate_key, name="settings_rotate_key"),
    path("keys/<int:key_id>/revoke/", callers.revoke_key, name="settings_revoke_key"),
    path("webhooks/", webhooks.webhooks, name="settings_webhooks"),
    path("webhooks/new/", webhooks.add_webhook, name="settings_add_webhook"),
    path("webhooks/<uuid:endpoint_id>/", include(_webhook)),
    path("channels/", channels.channels, name="settings_channels"),
    path("channels/<int:connection_id>/", channels.channel, name="settings_channel"),
    path("channels/<int:connection_id>/test/", channels.send_test, name="settings_test_channel"),
    path("channels/<int:connection_id>/disconnect/", channels.disconnect, name="settings_disconnect"),
    path("channels/<int:connection_id>/links/<int:link_id>/", channels.remove_link, name="settings_remove_link"),
    path("channels/<slug:kind>/", channels.add_channel, name="settings_add_channel"),
    path("wording/", wording, name="settings_wording"),
    path("alerts/", alerts.alerts, name="settings_alerts"),
    path("alerts/test/", alerts.send_test, name="settings_test_alert"),
]

urlpatterns = [
    path("settings/", include(_settings)),
    path("history/", history, name="history"),
    path("preferences/", preferences, name="preferences"),
    path("preferences/chats/<int:connection_id>/link/", link_chat, name="link_chat"),
    path("preferences/chats/<int:connection_id>/unlink/", unlink_chat, name="unlink_chat"),
    path("invitations/<str:token>/", joining.invitation, name="invitation"),
]
