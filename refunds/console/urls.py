from django.urls import include, path

from refunds.console import assets, shell

app_name = "console"

urlpatterns = [
    path("assets/<digest>/<name>", assets.serve, name="asset"),
    path("counts/", shell.counts, name="counts"),
    path("shop/", shell.change_shop, name="change_shop"),
    path("", include("refunds.console.queue_urls")),
    path("", include("refunds.console.supervisor_urls")),
    path("", include("refunds.console.records.urls")),
    path("", include("refunds.console.books.urls")),
    path("", include("refunds.console.statements.urls")),
    path("", include("refunds.console.demo.customer_urls")),
    path("", include("refunds.console.settings.urls")),
    path("", include("refunds.console.auditing.urls")),
]
