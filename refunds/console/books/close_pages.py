from django.http import HttpResponse
from django.shortcuts import render

from refunds.console.access import ConsoleRequest, console_view
from refunds.console.books.tabs import READERS


@console_view(*READERS)
def close(request: ConsoleRequest) -> HttpResponse:
    return render(request, "console/books/frame.html")
