"""Slack, as a place to hear of refunds and to decide on them."""
