from django.urls import path

from refunds.console.importing import pages

urlpatterns = [
    path("books/import/", pages.upload, name="import_orders"),
    path("books/import/template.csv", pages.template, name="order_template"),
    path("books/import/<uuid:import_id>/", pages.order_import, name="order_import"),
]
