from django.urls import path

from refunds.local.demo import channel_pages, customer_pages, dashboard, fault_pages

urlpatterns = [
    path("", fault_pages.faults, name="demo_faults"),
    path("refunds/<uuid:proposal_id>/", fault_pages.watch, name="demo_watch"),
    path("dashboard/", dashboard.dashboard, name="demo_dashboard"),
    path("statement/", dashboard.statement, name="demo_statement"),
    path("channels/", channel_pages.channels, name="demo_channels"),
    path("channels/click/", channel_pages.click, name="demo_click"),
    path("customer/", customer_pages.write, name="demo_customer"),
    path("customer/<uuid:case_id>/", customer_pages.conversation, name="demo_case"),
]
