from django import template

from approvals.proposals import second_charges

register = template.Library()
register.filter("doubt_about_second_charge", second_charges.why_in_doubt)
