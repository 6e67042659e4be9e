from django.urls import include, path

from refunds.console.books import close_pages, row_pages, sync_pages

urlpatterns = [
    path("books/close/", close_pages.close, name="close"),
    path("books/close/rows/", row_pages.rows, name="close_rows"),
    path("books/close/export/", close_pages.export, name="close_export"),
    path("books/close/sign-off/", close_pages.sign_off, name="sign_off"),
    path("books/owed/", row_pages.owed, name="owed"),
    path("books/sync/", sync_pages.syncs, name="syncs"),
    path("books/sync/fetch/", sync_pages.fetch, name="fetch_payment"),
    path("books/sync/<int:account_id>/", sync_pages.start, name="start_sync"),
    path("books/sync/<int:account_id>/progress/", sync_pages.progress, name="sync_progress"),
    path("books/sync/<int:account_id>/stop/", sync_pages.stop, name="stop_sync"),
    path("", include("refunds.console.importing.urls")),
]
