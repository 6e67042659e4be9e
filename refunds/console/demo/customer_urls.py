from django.conf import settings
from django.urls import URLPattern, path

from refunds.console.demo import customer_pages

urlpatterns: list[URLPattern] = []

if settings.SANDBOX_URL:
    urlpatterns += [
        path("demo/customer/", customer_pages.write, name="demo_customer"),
        path("demo/customer/<uuid:case_id>/", customer_pages.conversation, name="demo_case"),
    ]
