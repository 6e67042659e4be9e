from django import template
from django.template import Context

from refunds.console.books.tabs import Tab, tabs_for

register = template.Library()


@register.simple_tag(takes_context=True)
def books_tabs(context: Context) -> list[Tab]:
    return tabs_for(context["request"])
