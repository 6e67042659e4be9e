"""Zendesk, as a helpdesk."""
