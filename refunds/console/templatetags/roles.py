"""Roles by their labels."""

from django import template

from approvals.models import Role

register = template.Library()


@register.filter
def role_labels(roles: list[str]) -> str:
    return ", ".join(str(role.label) for role in Role if role in roles)
