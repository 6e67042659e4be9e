from django.urls import include, path

from refunds.config.health import health

urlpatterns = [
    path("health", health),
    path("", include("refunds.api.urls")),
    path("accounts/", include("refunds.console.sign_in")),
    path("accounts/", include("refunds.identity.urls")),
    path("", include("refunds.console.urls")),
]

handler400 = "refunds.console.error_pages.bad_request"
handler403 = "refunds.console.error_pages.forbidden"
handler404 = "refunds.console.error_pages.not_found"
handler429 = "refunds.console.error_pages.too_many_requests"
handler500 = "refunds.console.error_pages.server_error"
