from django.urls import path

from refunds.console.books import close_pages

urlpatterns = [
    path("books/close/", close_pages.close, name="close"),
]
